use serde_json::Value;
use std::path::Path;
use steadfast_tests::hunt::{Hunted, Hunter, finish, specimen};
use steadfast_tests::hunter;

/// Pauses the planted tests of one family.
pub(crate) fn hunt_family(family: &str, flags: &str) -> Hunted {
    let hunter = hunter!();
    let words = format!("--only timing --test planted ::{family}:: {flags}");
    hunter.hunt(hunter.on_specimen("races", &words))
}

/// The one race of `racy`. On a busy machine a planted bug may also fail by chance.
#[track_caller]
pub(crate) fn race(hunted: &Hunted) -> &Value {
    let races = hunted.findings("racy").iter().filter(|finding| finding["kind"] == "timing");
    match races.collect::<Vec<_>>()[..] {
        [race] => race,
        _ => panic!("`racy` should have one race:\n{}", hunted.printed),
    }
}

/// Builds the specimen's probe, and gives its path.
pub(crate) fn probe(hunter: &Hunter) -> String {
    built(hunter, "probe")
}

/// Builds one of the specimen's test programs, and gives its path.
pub(crate) fn built(hunter: &Hunter, name: &str) -> String {
    let mut cargo = hunter.sandbox.command(env!("CARGO"));
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("races"));
    cargo.args(["test", "--test", name, "--no-run", "--message-format=json"]);
    let (code, printed) = finish(cargo.current_dir(specimen("races")));
    assert_eq!(code, Some(0), "{printed}");
    let mut messages = printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.find_map(|message| Some(message["executable"].as_str()?.into())).unwrap()
}

/// Runs `words` under the tracer with this plan. Gives the exit code, the output and the trace.
pub(crate) fn traced(
    hunter: &Hunter,
    plan: &Value,
    words: &[&str],
) -> (Option<i32>, String, Value) {
    let mut command = hunter.command("traced --trace trace.json --plan");
    let (code, printed) = finish(command.arg(plan.to_string()).arg("--").args(words));
    (code, printed, serde_json::from_str(&hunter.sandbox.read("trace.json")).unwrap())
}

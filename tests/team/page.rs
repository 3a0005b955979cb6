//! The page in real Chromium. `browser/check.js` holds what is done and seen there.

use crate::project::on_path;
use crate::sample::{HOSTILE, expect, flaky, merge, race, report, test, unconfirmed};
use serde_json::{Value, json};
use std::env;
use std::path::Path;
use std::time::Duration;
use steadfast::Sandbox;

fn in_browser(check: &str, tests: impl IntoIterator<Item = Value>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("team/browser");
    let chromium = on_path("chromium").filter(|_| folder.join("node_modules").is_dir());
    let Some((node, chromium)) = on_path("node").zip(chromium) else {
        let reason = "it needs node, Chromium and playwright-core, which .ci/page installs";
        assert!(env::var("STEADFAST_REQUIRE_BROWSER").as_deref() != Ok("1"), "{reason}");
        steadfast::skip!("{reason}");
    };
    let sandbox = Sandbox::new();
    expect(1, merge(&sandbox, &[report(tests)]).args(["--html", "page.html"]));
    let mut command = sandbox.command(node);
    command.arg(folder.join("check.js")).arg(chromium).arg(check);
    // Chromium binds a socket in TMPDIR, and a socket's path must be short.
    let short = sandbox.socket_path("chromium");
    command.env("TMPDIR", short.parent().unwrap());
    // Its helpers outlive it by a moment, and end with this tree.
    let browser = sandbox.spawn(command);
    let exit = browser.wait_timeout(Duration::from_secs(240));
    assert!(exit.is_some_and(|exit| exit.success()), "{}", browser.output());
}

#[steadfast::test(timeout = "5m")]
fn it_reads_well_by_keyboard_in_light_and_dark() {
    let long = |end: &str| "a_module_with_a_long_name::".repeat(5) + end;
    let in_the_west =
        json!({ "with": [{ "condition": "zone-west" }], "without": [], "limit_ms": 5000 });
    in_browser(
        "reading",
        [
            flaky("accepted", "01", json!({ "accepted": "known upstream" })),
            flaky(&long("reaps_a"), "02", json!({})),
            flaky(&long("reaps_b"), "03", json!({})),
            flaky(
                "noted",
                "04",
                json!({ "severity": "note", "trigger": "a note", "recipe": in_the_west }),
            ),
            race("writes job.pid", "05"),
            test("steady", "steady"),
            unconfirmed(&long("once")),
            test("unfinished", "incomplete"),
            test("wrong", "broken"),
        ],
    );
}

#[steadfast::test(timeout = "5m")]
fn hostile_text_stays_text_among_ten_thousand_tests() {
    let flaky = (0..300).map(|n| {
        flaky(&format!("f{n}"), &format!("f{n}"), json!({ "trigger": format!("z{n:03}") }))
    });
    let steady = (0..9_699).map(|n| test(&format!("module::t{n:04}"), "steady"));
    in_browser("crowded", flaky.chain(steady).chain([race(HOSTILE, "05")]));
}

//! Reports as the first release wrote them. Users keep theirs, so these files are never made anew:
//! when a change breaks these tests, the change is wrong.

use crate::project::{KINDS, checkout, tests};
use crate::sample::{assert_has, expect, merge, read};
use serde_json::Value;
use steadfast::{Repo, Sandbox};

const STORED: &str = include_str!("format-1.json");
const OF_A_COMMAND: &str = include_str!("format-1-command.json");

fn stored() -> Value {
    serde_json::from_str(STORED).unwrap()
}

/// The paths of whatever `old` has and `new` has not. A later release may add fields.
fn lost(old: &Value, new: &Value, path: &str) -> Vec<String> {
    match old {
        Value::Object(fields) => (fields.iter().filter(|(name, _)| *name != "replay"))
            .flat_map(|(name, value)| lost(value, &new[name], &format!("{path}/{name}")))
            .collect(),
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(at, value)| lost(value, &new[at], &format!("{path}/{at}")))
            .collect(),
        // A fraction may come back with another last digit.
        _ if old.is_f64() => match old.as_f64().zip(new.as_f64()) {
            Some((old, new)) if (old - new).abs() < 1e-9 => Vec::new(),
            _ => vec![path.to_owned()],
        },
        _ => Vec::from_iter((old != new).then(|| path.to_owned())),
    }
}

fn replay(repo: &Repo, status: i32, flags: &[&str]) -> String {
    let report = repo.sandbox().write("stored.json", STORED);
    expect(status, repo.command(env!("CARGO_BIN_EXE_xtask")).arg("replay").arg(report).args(flags))
}

#[test]
fn it_merges_with_nothing_lost_into_every_form() {
    let sandbox = Sandbox::new();
    expect(1, merge(&sandbox, &[stored()]).args(["--html=page.html", "--junit=junit.xml"]));
    assert_eq!(lost(&stored(), &read(&sandbox, "merged.json"), ""), [""; 0]);
    assert_has(&sandbox.read("page.html"), "sleeps_instead_of_joining");
    assert_has(&sandbox.read("junit.xml"), r#"failures="6""#);
}

#[test]
fn the_report_of_a_command_merges_and_replays() {
    let (sandbox, stored) = (Sandbox::new(), serde_json::from_str::<Value>(OF_A_COMMAND).unwrap());
    expect(1, &mut merge(&sandbox, std::slice::from_ref(&stored)));
    assert_eq!(lost(&stored, &read(&sandbox, "merged.json"), ""), [""; 0]);
    // A condition, and a pause.
    for id in ["245169be26", "8eb3711820"] {
        let mut replay = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
        replay.args(["replay", "part1.json", "--runs", "3", "--finding", id]);
        assert_has(&expect(1, &mut replay), "failed again");
    }
}

#[steadfast::test(timeout = "3m")]
fn a_finding_of_each_kind_fails_again_and_passes_once_fixed() {
    let (repo, stored) = (checkout(), stored());
    let findings = tests(&stored).flat_map(|test| test["findings"].as_array().unwrap());
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let mut findings: Vec<_> = findings.map(|it| (word(&it["kind"]), word(&it["id"]))).collect();
    findings.sort();
    let kinds: Vec<_> = findings.iter().map(|(kind, _)| kind).collect();
    assert_eq!(kinds, ["concurrency", "environment", "leak", "order", "random", "timing"]);
    for (kind, id) in &findings {
        // The die has four sides, and a pause has a clock to beat.
        let runs = match kind.as_str() {
            "random" => "100",
            "timing" => "10",
            _ => "1",
        };
        assert_has(&replay(&repo, 1, &["--finding", id, "--runs", runs]), "failed again");
    }

    let fixes = [
        ("!VERBOSE.load(SeqCst)", "true"),
        (r#"arg("60")"#, r#"arg("0")"#),
        (".status().unwrap().success()", ".spawn().is_ok()"),
        ("% 4, 0", "% 4, 4"),
        (r#""done"));"#, r#""done")).join().unwrap().unwrap();"#),
        ("create_dir(", "create_dir_all("),
    ];
    let fix = |text: String, (old, new): (&str, &str)| text.replace(old, new);
    repo.write(KINDS, fixes.into_iter().fold(repo.read(KINDS), fix));
    let printed = replay(&repo, 0, &["--runs", "1"]);
    assert_eq!(printed.matches("passed, in all of 1 run").count(), findings.len(), "{printed}");
}

//! Reports written out by hand, for what takes a report and needs no hunt.

use serde_json::{Value, json};
use std::process::{Command, Output};
use steadfast::Sandbox;

/// Text that would act in a page, in XML, in Markdown, in GitHub's log or in a shell.
pub(crate) const HOSTILE: &str = "</script><img src=x onerror=\"pwned=1\"><!-- ]]> &amp; \
    '$(touch pwned)' [a](b) 100%0A, \n\n::error::pwned\r\n# \x1b]0;\0\u{ffff}\u{202e}end";

const PLAN: [&str; 7] = ["baseline", "conditions", "company", "leaks", "reruns", "timing", "pairs"];

pub(crate) fn report(tests: impl IntoIterator<Item = Value>) -> Value {
    let condition = |name: &str, family: &str, not_tried: Option<&str>| json!({ "name": name, "family": family, "trigger": format!("with {name}"), "not_tried": not_tried });
    json!({
        "format": 1, "version": "0.1.0", "commit": "c0ffee", "seed": u64::MAX, "shard": null,
        "source": { "type": "cargo", "workspace": "/nowhere/app", "build_flags": [] },
        "whole_suite": true, "ending": "plan_done", "seconds": 12.5, "plan": PLAN, "not_tried": [],
        "conditions": [
            condition("sigchld-ignored", "signals", None),
            condition("zone-west", "locale", None),
            condition("zone-east", "locale", None),
            condition("locale-german", "locale", Some("it is not installed")),
        ],
        "tests": tests.into_iter().collect::<Vec<_>>(),
    })
}

pub(crate) fn test(name: &str, verdict: &str) -> Value {
    let tried = if matches!(verdict, "steady" | "flaky") { &PLAN[..] } else { &PLAN[..1] };
    let mut test = json!({
        "id": "00000000bb", "package": "app", "target_kind": "test", "target": "it", "name": name,
        "verdict": verdict, "runs": 40, "baseline_ms": 2.0, "tried": tried, "findings": [],
    });
    if verdict == "broken" {
        test["failures"] = json!([{ "message": "never right", "output": "all of it", "count": 9 }]);
    }
    test
}

/// A test that failed once, and never again.
pub(crate) fn unconfirmed(name: &str) -> Value {
    let mut test = test(name, "steady");
    test["failures"] = json!([{ "message": "wrong once", "output": "that one time", "count": 1 }]);
    test
}

/// A test that fails with SIGCHLD ignored. `overrides` replaces fields of its finding.
pub(crate) fn flaky(name: &str, id: &str, overrides: Value) -> Value {
    let mut finding = json!({
        "id": id, "kind": "environment", "severity": "error", "trigger": "`SIGCHLD` is ignored",
        "message": "no child processes", "location": { "file": "tests/it.rs", "line": 7 },
        "excerpts": [{ "file": "tests/it.rs", "line": 7, "excerpt": [[7, "assert!(child.wait().is_ok());"]] }],
        "output": "\x1b[31mthread panicked\x1b[0m", "first_failed_run": 1,
        "with_trigger": { "failed": 10, "runs": 10 }, "without_trigger": { "failed": 0, "runs": 10 },
        "fix": "Reset the signal.", "replay": "",
        "recipe": { "with": [{ "condition": "sigchld-ignored" }], "without": [], "limit_ms": 5000 },
    });
    for (field, value) in overrides.as_object().unwrap() {
        finding[field] = value.clone();
    }
    let mut test = test(name, "flaky");
    test["findings"] = json!([finding]);
    test
}

/// A race with `text` wherever a project's own words can stand.
pub(crate) fn race(text: &str, id: &str) -> Value {
    let step = |at_us: i64, length_us: u64, text: &str, mark: &str| json!({ "at_us": at_us, "length_us": length_us, "text": text, "mark": mark });
    let race = json!({
        "nature": "ordering_window", "reasons": [text], "meanwhile": text, "other_test": text,
        "smallest_pause_ms": 12, "other_sites": 1,
        "source": { "file": text, "line": 2, "excerpt": [[1, "before"], [2, text]] },
        "lanes": [
            { "name": text, "events": [step(-200, 9, text, "step"), step(0, 61_000, "paused", "pause")] },
            { "name": "reader", "events": [step(9_000, 9, "reads nothing", "wrong")] },
        ],
    });
    let finding = json!({
        "kind": "timing", "trigger": text, "message": text, "output": text, "fix": text,
        "shell": text, "location": { "file": text, "line": 3 }, "race": race,
        "recipe": { "with": ["traced"], "without": [], "limit_ms": 5000 },
    });
    flaky(text, id, finding)
}

/// `merge`, on these reports, into `merged.json`.
pub(crate) fn merge(sandbox: &Sandbox, reports: &[Value]) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
    command.arg("merge");
    for (number, report) in (1..).zip(reports) {
        let name = format!("part{number}.json");
        sandbox.write(&name, report.to_string());
        command.arg(name);
    }
    command.args(["--report", "merged.json"]);
    command
}

/// Everything that `command` printed, once it has ended with `code`.
#[track_caller]
pub(crate) fn expect(code: i32, command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert_eq!(status.code(), Some(code), "{command:?} printed:\n{printed}");
    printed
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub(crate) fn read(sandbox: &Sandbox, report: &str) -> Value {
    serde_json::from_str(&sandbox.read(report)).unwrap()
}

use crate::sample::{HOSTILE, assert_has, expect, flaky, merge, race, report, test, unconfirmed};
use serde_json::{Value, json};
use steadfast::Sandbox;

/// The commands that GitHub would obey, and the step summary.
fn on_github(sandbox: &Sandbox, report: Value, flags: &[&str]) -> (Vec<String>, String) {
    let summary = sandbox.write("summary.md", "earlier\n");
    let mut command = merge(sandbox, &[report]);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", summary);
    let log = expect(1, command.env("GITHUB_WORKSPACE", sandbox.path()).args(flags));
    let (mut obeyed, mut resume) = (Vec::new(), None);
    for line in log.split(['\n', '\r']).map(str::trim).filter(|line| line.starts_with("::")) {
        match (&resume, line.strip_prefix("::stop-commands::")) {
            (None, Some(token)) => resume = Some(format!("::{token}::")),
            (None, None) => obeyed.push(line.to_owned()),
            (Some(_), _) => resume = resume.filter(|token| token != line),
        }
    }
    assert_eq!(resume, None, "commands are still stopped");
    (obeyed, sandbox.read("summary.md"))
}

#[test]
fn a_finding_is_put_on_its_line_in_the_repository() {
    let sandbox = Sandbox::new();
    let mut report = report([
        flaky("a::flaky", "01", json!({})),
        flaky("accepted", "02", json!({ "accepted": "known" })),
        flaky("noted", "03", json!({ "severity": "note" })),
        test("wrong", "broken"),
    ]);
    report["source"]["workspace"] = json!(sandbox.write("rust/Cargo.toml", "").parent());
    let (commands, summary) = on_github(&sandbox, report, &[]);
    let [broken, error, note] = &commands[..] else { panic!("{commands:#?}") };
    assert_eq!(
        broken,
        "::error title=it wrong%3A always fails%2C with nothing done to it::never right"
    );
    assert_has(error, "::error file=rust/tests/it.rs,line=7,title=it a%3A%3Aflaky%3A environment");
    assert_has(error, "%0AReplay: cargo steadfast replay merged.json --finding 01");
    assert!(note.starts_with("::notice file="), "{note}");
    assert!(summary.starts_with("earlier\n\n## flake-hunt: 2 tests to fix\n"), "{summary}");
    assert_has(&summary, "<code>it a::flaky</code> failed 10 of 10 runs");
}

#[test]
fn a_shared_cause_is_one_error_and_an_unconfirmed_failure_a_warning() {
    let shared = (0..30).map(|n| flaky(&format!("t{n:02}"), &n.to_string(), json!({})));
    let report = report(shared.chain([unconfirmed("once")]));
    let (commands, summary) = on_github(&Sandbox::new(), report, &[]);
    let [error, warning] = &commands[..] else { panic!("{commands:#?}") };
    assert_has(error, "title=it t00 and 29 more tests");
    assert!(warning.starts_with("::warning title=it once") && warning.ends_with("::wrong once"));
    assert_has(&summary, "<b>environment</b> error, 30 tests");
    assert_has(&summary, "that one time");
}

#[test]
fn hostile_text_gives_no_command_and_no_markup() {
    let sandbox = Sandbox::new();
    let (commands, summary) = on_github(&sandbox, report([race(HOSTILE, "01")]), &[]);
    assert_eq!(commands.len(), 1, "{commands:#?}");
    assert_has(&commands[0], "100%250A");
    let blocks: Vec<_> = summary.lines().filter(|line| line.contains("pwned")).collect();
    assert!(matches!(blocks[..], [only] if only.starts_with("<details")), "{summary}");
    assert!(!summary.contains("<img") && !summary.contains("<!--"), "{summary}");
}

#[test]
fn a_flood_of_findings_stays_within_what_github_takes() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(9_000);
    let one = |n: String| flaky(&format!("t{n}"), &n, json!({ "trigger": n, "message": long }));
    let tests = (0..200).map(|n: u32| one(n.to_string()));
    let (commands, summary) = on_github(&sandbox, report(tests), &[]);
    assert_eq!(commands.len(), 10);
    assert_has(&commands[0], "--finding 0");
    assert!(commands[0].len() < 4096 + 200, "{}", commands[0].len());
    assert_has(&commands[9], "191 more");
    assert!(summary.len() < 1 << 20);
    assert_has(&summary, "more causes");
}

#[test]
fn nothing_is_written_on_request_or_elsewhere() {
    let sandbox = Sandbox::new();
    let report = report([race(HOSTILE, "01")]);
    let quiet = on_github(&sandbox, report.clone(), &["--no-annotations"]);
    assert_eq!(quiet, (Vec::new(), "earlier\n".to_owned()));
    assert!(!expect(1, &mut merge(&sandbox, &[report])).contains("::error file"));
}

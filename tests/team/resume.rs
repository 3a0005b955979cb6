//! What a kill or a full disk leaves behind.

use crate::project::{KINDS, SURE, checkout, findings, hunt, report, sure_findings, tests};
use crate::sample::{assert_has, expect, merge, report as sample, test};
use serde_json::Value;
use std::process::Command;
use std::time::Duration;
use steadfast::{Sandbox, Signal, Wait};

#[test]
fn a_killed_hunt_goes_on_with_what_it_had_confirmed() {
    let repo = checkout();
    let sandbox = repo.sandbox();
    // Once this file exists the test cannot fail, so only a saved finding can be in the report.
    let cured = sandbox.path().join("cured");
    let cure = format!("fn reaps_a_child() {{ if fs::exists({cured:?}).unwrap() {{ return; }}");
    repo.write(KINDS, repo.read(KINDS).replace("fn reaps_a_child() {", &cure));

    let hunter = sandbox.spawn(hunt(&repo, &format!("{SURE} --budget 1h")));
    let has_finding = || {
        let bytes = std::fs::read(sandbox.path().join("report.json")).ok()?;
        let saved: Value = serde_json::from_slice(&bytes).expect("a report is always whole");
        findings(&saved).iter().any(|it| it.starts_with("reaps_a_child")).then_some(())
    };
    Wait::until("a finding saved", has_finding).timeout(Duration::from_secs(50)).wait();
    hunter.signal(Signal::KILL);
    hunter.wait();
    assert_eq!(report(&repo)["ending"], "running");

    sandbox.write(&cured, "");
    expect(1, &mut hunt(&repo, &format!("{SURE} --resume")));
    let resumed = report(&repo);
    assert_eq!(findings(&resumed), sure_findings());
    assert!(tests(&resumed).all(|test| test["verdict"] != "incomplete"), "{resumed:#}");

    expect(1, &mut hunt(&repo, &format!("{SURE} --resume")));
    let runs = |report| tests(report).map(|test| &test["runs"]).collect::<Vec<_>>();
    assert_eq!(runs(&report(&repo)), runs(&resumed), "finished work was done again");

    // The finding still shows the line that failed, after the file has lost it.
    let failed = r#"assert!(Command::new("true").status().unwrap().success());"#;
    repo.write(KINDS, repo.read(KINDS).replace(failed, ""));
    let printed = expect(1, merge(sandbox, &[resumed]).arg("--html=page.html"));
    assert_has(&printed, &format!("--> {KINDS}:16\n"));
    assert_has(&sandbox.read("page.html"), "status().unwrap().success()");

    repo.commit("Change the code");
    assert_has(&expect(2, &mut hunt(&repo, &format!("{SURE} --resume"))), "another commit");
}

/// `command`, where no file can grow past 1 KiB: writes fail as they do on a full disk.
fn cramped(sandbox: &Sandbox, command: &Command) -> Command {
    let mut shell = sandbox.command("sh");
    shell.args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$@\"", "sh"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell
}

fn drafts(sandbox: &Sandbox) -> usize {
    let names = sandbox.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".steadfast")).count()
}

#[test]
fn a_full_disk_stops_a_hunt_and_leaves_the_earlier_report_whole() {
    let sandbox = Sandbox::new();
    let mut hunt = sandbox.command(env!("CARGO_BIN_EXE_xtask"));
    hunt.args(["flake-hunt", "--only", "signals", "--report", "report.json", "--", "true"]);
    expect(0, &mut hunt);
    let earlier = sandbox.read("report.json");
    let printed = expect(2, &mut cramped(&sandbox, &hunt));
    assert_has(&printed, "cannot write report.json");
    assert_has(&printed, "File too large");
    assert_eq!((sandbox.read("report.json"), drafts(&sandbox)), (earlier, 0));
}

#[test]
fn a_full_disk_leaves_the_earlier_page_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("page.html", "earlier");
    let mut merge = merge(&sandbox, &[sample([test("t", "steady")])]);
    std::os::unix::fs::symlink("/dev/null", sandbox.path().join("merged.json")).unwrap();
    let printed = expect(2, &mut cramped(&sandbox, merge.args(["--html", "page.html"])));
    assert_has(&printed, "cannot write page.html");
    assert_eq!((sandbox.read("page.html"), drafts(&sandbox)), ("earlier".into(), 0));
}

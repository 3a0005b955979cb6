//! What cannot be traced is said, and a killed hunt leaves nothing.

use crate::support::{HUNTER, assert_has, hunt_command, hunted, probe, sandbox, specimen};
use steadfast_fixtures::{Member, Signal, wait_for};

#[test]
fn a_test_that_fails_when_traced_is_not_tried() {
    let sandbox = sandbox();
    let arguments = ["--only", "timing,locale", "--test", "awkward", "refuses_a_tracer"];
    let hunted = hunted(&sandbox, &mut hunt_command(&sandbox, &specimen(), &arguments));
    let test = hunted.test("refuses_a_tracer");
    assert_eq!(hunted.code, Some(0), "{}", hunted.printed);
    assert_has(&test["not_tried"], "fails when traced with no pause");
    assert_has(&test["tried"], "conditions");
    assert!(hunted.printed.contains("fails when traced with no pause"), "{}", hunted.printed);
}

#[test]
fn a_machine_that_denies_ptrace_gets_the_remedy_and_the_other_conditions() {
    let sandbox = sandbox();
    let mut command = sandbox.command(probe(&sandbox));
    command.args(["without ptrace", HUNTER, "flake-hunt", "--report", "report.json"]);
    let hunted = hunted(&sandbox, command.args(["--only", "timing,locale", "--", "true"]));
    assert_eq!(hunted.code, Some(0), "{}", hunted.printed);
    assert_has(&hunted.report["tests"][0]["tried"], "conditions");
    for words in ["ptrace is denied", "ptrace_scope"] {
        assert_has(&hunted.report, words);
        assert!(hunted.printed.contains(words), "{}", hunted.printed);
    }
}

#[test]
fn a_killed_hunt_leaves_nothing_running_or_stopped() {
    let sandbox = sandbox();
    probe(&sandbox);
    let lingering = sandbox.barrier("the traced test lingers");
    let arguments = ["--only", "timing", "--test", "awkward", "lingers_when_traced"];
    let mut command = hunt_command(&sandbox, &specimen(), &arguments);
    let hunt = sandbox.spawn(command.env("LINGERING", lingering.path()));
    let pids = lingering.wait();
    let tree: Vec<Member> =
        pids.split(' ').filter_map(|pid| Member::of(pid.parse().unwrap())).collect();
    assert_eq!(tree.len(), 3);

    hunt.signal(Signal::KILL);
    wait_for("the test, its shell and the stopped child are gone", || {
        (!tree.iter().any(Member::is_alive)).then_some(())
    });
}

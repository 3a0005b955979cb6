//! What cannot be traced is said, and a killed hunt leaves nothing.

use crate::support::probe;
use steadfast_fixtures::{Member, Signal, wait_for};
use steadfast_tests::hunt::assert_has;
use steadfast_tests::hunter;

#[test]
fn a_test_that_fails_when_traced_is_not_tried() {
    let hunter = hunter!();
    let words = "--only timing,locale --test awkward refuses_a_tracer";
    let hunted = hunter.hunt(hunter.on_specimen("races", words));
    let test = hunted.test("refuses_a_tracer");
    assert_eq!(hunted.code, Some(0), "{}", hunted.printed);
    assert_has(&test["not_tried"], "fails when traced with no pause");
    assert_has(&test["tried"], "conditions");
    assert!(hunted.printed.contains("fails when traced with no pause"), "{}", hunted.printed);
}

#[test]
fn a_machine_that_denies_ptrace_gets_the_remedy_and_the_other_conditions() {
    let hunter = hunter!();
    let mut command = hunter.sandbox.command(probe(&hunter));
    command.args(["without ptrace", hunter.program, "flake-hunt", "--report", "report.json"]);
    let hunted = hunter.hunt(command.args(["--only", "timing,locale", "--", "true"]));
    assert_eq!(hunted.code, Some(0), "{}", hunted.printed);
    assert_has(&hunted.report["tests"][0]["tried"], "conditions");
    for words in ["ptrace is denied", "ptrace_scope"] {
        assert_has(&hunted.report, words);
        assert!(hunted.printed.contains(words), "{}", hunted.printed);
    }
}

#[test]
fn a_killed_hunt_leaves_nothing_running_or_stopped() {
    let hunter = hunter!();
    let command =
        || hunter.on_specimen("races", "--only timing --test awkward lingers_when_traced");
    // With nobody to tell, the test ends at once, and the build is done before any wait begins.
    hunter.hunt(command());
    let lingering = hunter.sandbox.barrier("the traced test lingers");
    let hunt = hunter.sandbox.spawn(command().env("LINGERING", lingering.path()));
    let pids = lingering.wait();
    let tree: Vec<Member> =
        pids.split(' ').filter_map(|pid| Member::of(pid.parse().unwrap())).collect();
    assert_eq!(tree.len(), 3);

    hunt.signal(Signal::KILL);
    wait_for("the test, its shell and the stopped child are gone", || {
        (!tree.iter().any(Member::is_alive)).then_some(())
    });
}

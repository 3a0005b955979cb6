//! The README's first command.

use steadfast_tests::hunt::assert_has;
use steadfast_tests::hunter;

#[test]
fn the_demo_has_the_three_incidents_and_one_steady_test() {
    let hunter = hunter!();
    let hunted = hunter.hunt(hunter.on_specimen("demo", ""));
    let triggers =
        |test: &str| hunted.findings(test).iter().map(|one| one["trigger"].clone()).collect();

    assert_eq!(hunted.finding("a_failed_check_closes_the_gate")["trigger"], "SIGCHLD is ignored");
    assert_has(&triggers("history_is_whole_after_a_shallow_checkout"), "GIT_DIR");
    assert_has(&triggers("history_is_whole_after_a_shallow_checkout"), "gc.pruneExpire=now");
    hunted.assert_verdict("subjects_are_first_lines", "steady");
    if hunted.printed.contains("ptrace") {
        return steadfast_tests::tools::skipped("the race needs ptrace");
    }
    assert_has(&triggers("the_job_drops_its_callers_lock"), "job.pid");
}

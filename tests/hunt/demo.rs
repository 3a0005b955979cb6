//! The README's demo. Its race is tested with the other races.

use steadfast_tests::hunt::assert_has;
use steadfast_tests::hunter;

#[test]
fn the_demo_has_the_self_reaping_child_and_the_vanished_commit() {
    let hunter = hunter!();
    let hunted = hunter.hunt(hunter.on_specimen("demo", "--only signals,git --skip the_job"));
    assert_eq!(hunted.finding("closes_the_gate")["trigger"], "SIGCHLD is ignored");
    let triggers = hunted.findings("shallow_checkout").iter().map(|one| one["trigger"].clone());
    let triggers = triggers.collect();
    assert_has(&triggers, "GIT_DIR");
    assert_has(&triggers, "gc.pruneExpire=now");
    hunted.assert_sound("subjects_are_first_lines");
}

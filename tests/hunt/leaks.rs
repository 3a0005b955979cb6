//! Processes that outlive their test.

use steadfast_tests::hunt::assert_has;
use steadfast_tests::hunter;

#[test]
fn a_leak_names_the_process_and_a_child_that_ends_is_none() {
    let hunter = hunter!();
    let hunted = hunter.hunt(hunter.on_specimen("hunt", "--test leaks --only leaks"));

    let daemon = hunted.finding("leaves_a_daemon");
    assert_eq!(daemon["kind"], "leak");
    assert_eq!(daemon["trigger"], "it passes, and leaves `sleep` running");
    assert_has(&daemon["message"], "sleep 600");

    let interrupted = hunted.finding("leaves_a_child_when_interrupted");
    assert_has(&interrupted["trigger"], "in mid-test leaves `sleep` running");
    assert_eq!(interrupted["without_trigger"]["failed"], 0);

    hunted.assert_sound("has_a_child_that_ends_with_it");
}

//! Tests that do not end.

use rstest::rstest;
use steadfast_fixtures::Process;

use crate::specimen::{Ran, Specimen, assert_has};

/// A process that holds the lock for which the specimen waits.
fn holder(specimen: &Specimen) -> Process {
    let mut sleep = specimen.sandbox.command("sleep");
    sleep.arg("1234");
    specimen.sandbox.lock_file("held.lock").spawn_holding(sleep)
}

#[rstest]
#[case("--timeout {}")]
#[case("STEADFAST_TIMEOUT={}")]
fn a_timeout_shows_the_tree_what_it_waits_for_and_who_has_the_lock(#[case] option: &str) {
    let specimen = Specimen::new("processes");
    let holder = holder(&specimen);
    // A timeout has no state to wait for: on a slow machine it may find the test still on its way
    // to the lock. So the limit doubles until the test is found at rest.
    for limit in (0..7).map(|doublings| format!("{}ms", 200 << doublings)) {
        let ran = specimen.run(&format!("without_a_limit {}", option.replace("{}", &limit)));
        let output = ran.output_of("stuck::without_a_limit");
        assert_has(output, &["timed out after"]);
        ran.assert_left_nothing();
        if output.contains("waiting for the lock") && output.contains("`cat`: reading fd 0") {
            return assert_has(output, &[&format!("held.lock, held by {} (sleep)", holder.pid())]);
        }
    }
    panic!("no timeout showed what the test and its child were blocked on");
}

#[test]
fn a_tests_own_limit_wins_and_is_scaled() {
    let ran = Specimen::new("processes")
        .run("with_its_own_limit --timeout 1h STEADFAST_TIMEOUT_SCALE=1.5");
    assert_has(ran.output_of("stuck::with_its_own_limit"), &["timed out after 300ms"]);
}

#[test]
fn with_no_timeout_a_slow_test_is_shown_and_left_to_finish() {
    let specimen = Specimen::new("processes");
    let holder = holder(&specimen);
    let runner = specimen.sandbox.spawn(specimen.command("without_a_limit --slow-after 50ms"));
    runner.wait_for_output("test stuck::without_a_limit has been running for over 50ms");
    runner.wait_for_output("without_a_limit --slow-after 50ms`");
    holder.stop();
    Ran::of(runner).assert_passed(1);
}

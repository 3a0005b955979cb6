//! Processes that a test leaves behind.

use rstest::rstest;

use crate::specimen::{Specimen, assert_has};

/// What the specimen's daemon says of itself, as the message must have it.
fn facts(specimen: &Specimen) -> [String; 4] {
    let daemon = specimen.sandbox.read("daemon");
    let (pid, address) = daemon.split_once(' ').unwrap();
    [
        "leaked 1 process".into(),
        format!("{pid} (sleep) `sleep 1234`"),
        "daemon.lock".into(),
        address.into(),
    ]
}

#[test]
fn a_detached_daemon_fails_its_test_and_is_named_and_ended() {
    let specimen = Specimen::new("processes");
    let ran = specimen.run("--test-threads 1 --exact leaves::a_daemon prints_its_pid");
    assert_eq!(ran.results(), [("leaves::a_daemon", "FAILED"), ("prints_its_pid", "ok")]);
    assert_has(ran.output_of("leaves::a_daemon"), &facts(&specimen).each_ref().map(String::as_str));
    ran.assert_left_nothing();
}

#[rstest]
#[case("an_allowed_daemon")]
#[case("leaves::a_daemon --allow-leaks")]
#[case("leaves::a_daemon STEADFAST_ALLOW_LEAKS=1")]
fn an_allowed_leak_is_a_warning_and_is_ended_too(#[case] words: &str) {
    let specimen = Specimen::new("processes");
    let ran = specimen.run(words);
    ran.assert_passed(1);
    assert!(ran.stderr.starts_with("warning: leaves::a"));
    assert_has(&ran.stderr, &facts(&specimen).each_ref().map(String::as_str));
    ran.assert_left_nothing();
}

#[test]
fn a_child_that_is_just_exiting_is_no_leak() {
    let ran = Specimen::new("processes").run("leaves:: --skip daemon");
    ran.assert_passed(6);
    assert_eq!(ran.stderr, "");
    ran.assert_left_nothing();
}

/// With this scale, the wait for it to go would outlast the test.
#[test]
fn a_long_sleep_is_a_leak_at_once() {
    let ran = Specimen::new("processes").run("STEADFAST_TIMEOUT_SCALE=10000 a_sleeping_daemon");
    assert_has(ran.output_of("leaves::a_sleeping_daemon"), &["leaked 1 process"]);
}

//! What is said of a failing run, given the same test's passing one.

use super::Failed;
use crate::model::{Mark, Recording};

const PASSED: &str = "
    test spawn server
    server start
    server create /tmp/job.pid
    server write /tmp/job.pid =5
    test read /tmp/job.pid =5
    test wait timer=50";

/// The passing run up to a pause after the file's creation, until line 60, and then `rest`.
fn check(rest: &str, check: impl FnOnce(&Failed)) {
    let start = "test spawn server\nserver start\nserver create /tmp/job.pid held=60";
    let (passed, failed) =
        (Recording::made_up(PASSED), Recording::made_up(&format!("{start}\n{rest}")));
    check(&Failed::new(&failed, &["test".into()], &passed).unwrap());
}

#[test]
fn an_empty_read_during_the_pause_is_the_wrong_step() {
    check("test read /tmp/job.pid =0\ntest look /tmp/after", |failed| {
        let summary = "Meanwhile the thread of `test` reads job.pid: 0 bytes.";
        assert_eq!(failed.summary().as_deref(), Some(summary));
        assert!(failed.early_look().is_some() && failed.expired().is_none() && !failed.is_alone());
        let lanes = failed.lanes();
        let marks =
            |lane: usize| lanes[lane].events.iter().map(|event| event.mark).collect::<Vec<_>>();
        assert_eq!(lanes[0].name, "`server`");
        assert_eq!(marks(0), [Mark::Step, Mark::Step, Mark::Pause]);
        assert_eq!(marks(1), [Mark::Wrong], "what follows is the test's way out");
    });
}

#[test]
fn a_wait_that_runs_out_only_under_the_pause_is_the_wrong_step() {
    check("test wait timer=50 until=54 =-110", |failed| {
        assert!(failed.expired().is_some() && failed.early_look().is_none());
        assert!(failed.summary().unwrap().ends_with("gives up after 50 ms."));
    });
}

#[test]
fn only_a_sleep_that_ends_within_the_pause_is_named() {
    check("test sleep timer=40 until=44", |failed| {
        assert!(failed.summary().unwrap().ends_with("sleeps 40 ms, and goes on."));
    });
    check("test sleep timer=400 until=404", |failed| assert!(failed.slept().is_none()));
}

#[test]
fn what_the_harness_does_during_the_pause_does_not_count() {
    check("main wait timer=10 until=14 =-110", |failed| {
        assert!(failed.is_alone());
        assert_eq!(failed.summary(), None);
    });
}

#[test]
fn a_wait_that_runs_out_explains_a_smallest_pause_of_about_its_length() {
    let script = "test spawn thread
        thread load@check count held=9
        test update@add count
        test wait timer=200 =-110 until=8";
    let (recording, tests) = (Recording::made_up(script), ["test".to_owned()]);
    let failed = Failed::new(&recording, &tests, &recording).unwrap();
    assert!(failed.clash().is_some());
    assert_eq!([5, 226].map(|smallest| failed.has_deadline_near(smallest)), [false, true]);
}

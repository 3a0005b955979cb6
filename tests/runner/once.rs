//! Set-up that the whole run shares.

use rstest::rstest;

use crate::specimen::{Specimen, assert_has};

#[rstest]
fn it_runs_once_in_each_run(#[values("", "--portable", "--in-process")] mode: &str) {
    let specimen = Specimen::new("unseen");
    for builds in ["x", "xx"] {
        specimen.run(&format!("set_up --test-threads 4 {mode}")).assert_passed(4);
        assert_eq!(specimen.sandbox.read("builds"), builds);
    }
}

#[test]
fn its_failure_fails_every_test_that_needs_it_and_is_not_repeated() {
    let specimen = Specimen::new("unseen");
    specimen.sandbox.write("broken", "");
    let ran = specimen.run("set_up --test-threads 1");
    assert_eq!((ran.named("FAILED").len(), &*specimen.sandbox.read("builds")), (4, "x"));
    let parts = ["has already failed, in set_up::forked: no compiler"];
    assert_has(ran.output_of("set_up::started_anew::_n_3_3"), &parts);
}

/// nextest's manual promises `NEXTEST=1`, and one `NEXTEST_RUN_ID` for all of an invocation.
#[test]
fn under_nextest_a_run_is_all_that_has_its_id_and_a_retry_tries_again() {
    let specimen = Specimen::new("unseen");
    let run = |variables: &str, id: &str, test: &str| {
        // The results stay beside the binary, so the id must be new each time.
        let id = format!("{}{id}", specimen.sandbox.path().display());
        let mut command = specimen.command(&format!("{variables} --exact set_up::{test}"));
        let passed = specimen.run_command(command.env("NEXTEST_RUN_ID", id)).exit.success();
        (passed, specimen.sandbox.read("builds").len())
    };
    let broken = specimen.sandbox.write("broken", "");
    assert_eq!(run("NEXTEST=1 NEXTEST_ATTEMPT=1", "a", "forked"), (false, 1));
    std::fs::remove_file(broken).unwrap();
    assert_eq!(run("NEXTEST=1 NEXTEST_ATTEMPT=1", "a", "started_anew::_n_1_1"), (false, 1));
    assert_eq!(run("NEXTEST=1 NEXTEST_ATTEMPT=2", "a", "forked"), (true, 2));
    assert_eq!(run("NEXTEST=1 NEXTEST_ATTEMPT=1", "a", "started_anew::_n_2_2"), (true, 2));
    assert_eq!(run("NEXTEST=1", "b", "forked"), (true, 3));
    // An id that was merely inherited names no run of ours.
    assert_eq!(run("", "b", "forked"), (true, 4));
}

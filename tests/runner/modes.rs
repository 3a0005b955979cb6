//! Running without forks: in the runner's own process, and as on other systems.

use rstest::rstest;
use steadfast_fixtures::{Signal, Spawn};

use crate::specimen::{Specimen, assert_has};

#[rstest]
#[case("--in-process", true)]
#[case("--force-run-in-process", true)]
#[case("STEADFAST_IN_PROCESS=1", true)]
#[case("--nocapture", false)]
fn a_switch_runs_tests_in_the_runners_own_process(#[case] switch: &str, #[case] same: bool) {
    let ran = Specimen::new("processes").run(&format!("prints_its_pid {switch}"));
    ran.assert_passed(1);
    assert_eq!(ran.stdout.contains(&format!("pid {}.", ran.process.pid())), same);
}

#[rstest]
fn every_mode_gives_the_same_results(#[values("--in-process", "--portable")] mode: &str) {
    let specimen = Specimen::new("classic");
    let words = "--skip many --format json --test-threads 1";
    let verdicts = |stdout: String| {
        let events = stdout.lines().filter_map(|line| line.parse::<serde_json::Value>().ok());
        events
            .map(|it| ["name", "event", "message"].map(|key| it[key].to_string()))
            .collect::<Vec<_>>()
    };
    let expected = verdicts(specimen.run(words).stdout);
    assert_eq!(verdicts(specimen.run(&format!("{words} {mode}")).stdout), expected);
}

#[test]
fn the_portable_mode_still_isolates_captures_and_times_out_and_says_what_it_lacks() {
    let specimen = Specimen::new("processes");
    let tests = "clean_process by_abort by_early_exit with_its_children with_its_own_limit skips";
    let command = specimen.command(&format!("STEADFAST_PORTABLE=1 {tests}"));
    let ran = specimen.run_command(Spawn::new(command).ignore(Signal::CHLD).ignore(Signal::HUP));
    assert_has(&ran.stderr, &["neither reported nor ended"]);
    assert_has(&ran.stdout, &["3 passed; 4 failed; 1 ignored"]);
    assert_has(ran.output_of("dies::by_abort"), &["last words", "SIGABRT"]);
    assert_has(ran.output_of("prints::with_its_children"), &["one\ntwo\nthree"]);
    assert_has(ran.output_of("stuck::with_its_own_limit"), &["timed out after"]);
    ran.assert_left_nothing();
}

#[test]
fn a_runner_that_has_a_thread_does_not_fork() {
    let ran = Specimen::new("trials").run("START_A_THREAD=1 declared");
    assert_has(&ran.stderr, &["a thread was started before the tests"]);
    ran.assert_passed(1);
}

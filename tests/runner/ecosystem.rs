//! Other testing crates under a process per test.

use std::collections::BTreeSet;

use rstest::rstest;

use crate::specimen::{Ran, Specimen, assert_has};

#[rstest]
fn every_generated_test_runs_once_and_can_fail(
    #[values("ecosystem", "ecosystem_own_main")] target: &str,
) {
    let ran = Specimen::new(target).run("--skip sandboxes");
    let passing = [
        "cases::case_1",
        "cases::case_3_panics",
        "forked",
        "logged::imported",
        "logged::on_tokio",
        "matrix::test_case_1_1_3_expects",
        "matrix::test_case_2_2_3_expects",
        "options_below_cases::case_1",
        "ours_above_tokio",
        "property_holds",
        "table::test_case_1_one",
        "table::test_case_3_empty",
        "table_of_results::test_case_1_number",
        "table_on_tokio::test_case_1_one",
        "tokio_cases::case_1",
        "tokio_cases_with_ours_last::case_1",
        "twice_marked_runs_once",
        "values::n_1_1",
        "values::n_2_2",
        "with_a_fixture",
    ];
    let failing = [
        "cases::case_2_fails",
        "forked_fails",
        "options_reach_cases::case_1_fails_by_timeout",
        "ours_below_tokio_fails",
        "property_fails",
        "table::test_case_2_fails",
        "table_of_results::test_case_2_fails",
        "tokio_cases::case_2_fails",
    ];
    assert_eq!(ran.named("ok"), passing);
    assert_eq!(ran.named("FAILED"), failing);
    assert_eq!(ran.named("ignored"), ["table::test_case_4_ignored"]);
    assert_has(ran.output_of("ours_below_tokio_fails"), &["it ran"]);
    assert_has(ran.output_of("property_fails"), &["minimal failing input"]);
}

/// rusty-fork starts the binary again, with those of its flags that it knows.
#[rstest]
fn rusty_fork_tests_run_under_any_flags(
    #[values("ecosystem", "ecosystem_own_main", "unseen")] target: &str,
) {
    for flags in ["", "--timeout 1m --allow-leaks", "--portable", "--no-capture", "--in-process"] {
        let specimen = Specimen::new(target);
        specimen.run(&format!("{flags} --exact forked")).assert_passed(1);
        let ran = specimen.run(&format!("{flags} --exact forked_fails"));
        assert_has(&format!("{}{}", ran.stdout, ran.stderr), &["it ran", "0 passed; 1 failed"]);
    }
}

#[test]
fn each_case_has_its_own_snapshot_and_cargo_is_never_asked() {
    let specimen = Specimen::new("snapshots");
    let cargo = specimen.sandbox.script("cargo", ": > \"$ASKED\"; exit 1");
    let asked = specimen.sandbox.path().join("asked");
    let mut command = specimen.command("INSTA_UPDATE=no --skip pending");
    specimen.run_command(command.env("CARGO", cargo).env("ASKED", &asked)).assert_passed(5);
    assert!(!asked.exists());
}

/// `cargo insta test --accept` takes the pending inline snapshots of the last run only.
#[test]
fn pending_inline_snapshots_belong_to_one_run() {
    for mode in ["", "--portable"] {
        let specimen = Specimen::new("snapshots");
        let mut command = specimen.command(&format!("INSTA_FORCE_PASS=1 pending {mode}"));
        command.env("INSTA_WORKSPACE_ROOT", specimen.sandbox.path());
        specimen.run_command(command).assert_passed(3);
        let pending = specimen.sandbox.read("tests/.snapshots.rs.pending-snap");
        let run = |line: &str| line.parse::<serde_json::Value>().unwrap()["run_id"].to_string();
        let runs: BTreeSet<_> = pending.lines().map(run).collect();
        assert_eq!((pending.lines().count(), runs.len()), (3, 1));
    }
}

#[test]
fn serial_tests_never_overlap() {
    Specimen::new("serial").run("--skip together --test-threads 20").assert_passed(21);
}

#[test]
fn serial_tests_never_overlap_with_a_runner_each_as_under_nextest() {
    let specimen = Specimen::new("serial");
    let listing = specimen.run("--list --format terse --skip together").stdout;
    let start = |line: &str| {
        let name = line.strip_suffix(": test").unwrap();
        specimen.sandbox.spawn(specimen.command(&format!("--exact {name} --nocapture")))
    };
    let runners: Vec<_> = listing.lines().map(start).collect();
    assert_eq!(runners.len(), 21);
    runners.into_iter().for_each(|runner| Ran::of(runner).assert_passed(1));
}

#[test]
fn trials_that_call_a_serial_helper_never_overlap() {
    Specimen::new("trials").run("CLAIMS=1 claims --test-threads 4").assert_passed(4);
}

#[test]
fn other_keys_and_parallel_tests_do_overlap() {
    Specimen::new("serial").run("together --test-threads 4").assert_passed(4);
}

//! One server for several tests.

use std::collections::BTreeSet;

use rstest::rstest;
use steadfast_fixtures::{Signal, Wait};

use crate::specimen::{Specimen, assert_has};

/// The specimen, with a server that is run by `script` and notes its starts and stops.
fn with_server(script: &str) -> Specimen {
    let specimen = Specimen::new("shared");
    let script =
        format!("echo starting; echo start >> life; trap 'echo stop >> life; exit' TERM; {script}");
    let launch = serde_json::json!({
        "command": ["sh", "-c", script, env!("CARGO_BIN_EXE_toy-server")],
        "base_url": "http://127.0.0.1:$PORT",
        "env": { "TOY_LISTEN": "127.0.0.1:$PORT" },
    });
    specimen.sandbox.write("launch.json", launch.to_string());
    specimen
}

const SERVE: &str = "\"$0\" & wait; sleep 1234 & wait";

#[rstest]
#[case("--test-threads 4", 1)]
#[case("--test-threads 1", 1)]
#[case("--in-process", 1)]
#[case("--portable --test-threads 1", 4)]
fn it_starts_once_is_no_leak_and_is_stopped_at_the_end(#[case] mode: &str, #[case] servers: usize) {
    let specimen = with_server(SERVE);
    let ran = specimen.run(mode);
    ran.assert_passed(5);
    ran.assert_left_nothing();
    let served: BTreeSet<_> =
        (1..=4).map(|n| specimen.sandbox.read(format!("served-{n}"))).collect();
    assert_eq!(served.len(), servers);
    assert_eq!(specimen.sandbox.read("life"), "start\nstop\n".repeat(servers));
}

#[test]
fn one_from_a_sandbox_is_shared_and_keeps_its_files_until_the_run_ends() {
    let specimen = Specimen::new("shared");
    let ran = specimen.run("--ignored --test-threads 2 from_a_sandbox");
    ran.assert_passed(3);
    ran.assert_left_nothing();
    let served = [5, 6, 7].map(|n| specimen.sandbox.read(format!("served-{n}")));
    assert!(served.iter().all(|directory| *directory == served[0]), "{served:?}");
    assert!(!std::path::Path::new(&served[0]).exists());
}

#[test]
fn it_is_not_started_unless_a_test_asks() {
    let specimen = with_server(SERVE);
    specimen.run("needs_none").assert_passed(1);
    assert!(!specimen.sandbox.path().join("life").exists());
}

#[test]
fn a_failed_start_is_tried_once_and_fails_each_of_its_users() {
    let specimen = with_server("echo no database; exit 3");
    let ran = specimen.run("");
    assert_eq!((ran.named("ok"), ran.named("FAILED").len()), (vec!["needs_none"], 4));
    assert_has(
        ran.output_of("uses_it_from_tokio"),
        &["the shared server did not start", "no database"],
    );
    assert_eq!(specimen.sandbox.read("life"), "start\n");
}

#[test]
fn its_death_fails_later_users_with_its_report() {
    let specimen = with_server("exec \"$0\"");
    let ran = specimen.run("--include-ignored --test-threads 1 kills_it n_1_1");
    assert_eq!(ran.results(), [("kills_it", "ok"), ("uses::n_1_1", "FAILED")]);
    assert_has(
        ran.output_of("uses::n_1_1"),
        &["the shared server has died", "SIGKILL", "starting"],
    );
    assert_has(&ran.stderr, &["warning: a shared server died during the run"]);
}

#[rstest]
fn it_does_not_outlive_a_runner_that_is_ended(#[values(Signal::INT, Signal::KILL)] signal: Signal) {
    let specimen = with_server(SERVE);
    let ready = specimen.sandbox.barrier("server ready");
    let mut command = specimen.command("--ignored hangs_with_it");
    let runner = specimen.sandbox.spawn(command.env("READY", ready.path()));
    let server = ready.wait().parse().unwrap();
    runner.signal_group(signal);
    Wait::gone(server).wait();
    Wait::until("an empty tree", || runner.members().is_empty().then_some(())).wait();
}

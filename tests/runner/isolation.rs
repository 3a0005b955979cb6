//! A process per test: what it starts with, how it may end, and what it prints.

use rstest::rstest;
use steadfast_fixtures::{Signal, Spawn};

use crate::specimen::{Specimen, assert_has};

#[test]
fn each_test_starts_clean_whatever_the_runner_and_earlier_tests_had() {
    let specimen = Specimen::new("processes");
    let hostile = Spawn::new(specimen.command("alone:: --test-threads 1"))
        .ignore(Signal::CHLD)
        .ignore(Signal::INT)
        .block(Signal::TERM)
        .block(Signal::USR1);
    specimen.run_command(hostile).assert_passed(6);
}

#[test]
fn a_crash_or_an_early_exit_fails_that_test_alone() {
    let ran = Specimen::new("processes").run("dies:: --test-threads 1");
    for (name, parts) in [
        ("by_abort", &["last words", "SIGABRT"][..]),
        ("by_segfault", &["SIGSEGV"]),
        ("by_early_exit", &["ended before the test did, with exit status: 0"]),
        ("by_overflow", &["SIGSEGV", "a stack overflow"]),
        ("by_its_exit_handler", &["the test returned, but", "exit status: 23"]),
        ("while_its_fork_returns", &["ended before the test did"]),
        ("with_its_parent", &["parent process was killed"]),
    ] {
        assert_has(ran.output_of(&format!("dies::{name}")), parts);
    }
    assert_eq!(
        (ran.named("ok"), ran.named("FAILED").len()),
        (vec!["dies::zero_harm_to_the_next"], 7)
    );
    ran.assert_left_nothing();
}

#[test]
fn tests_do_not_share_hash_seeds() {
    let ran = Specimen::new("processes").run("prints_a_hash --show-output --test-threads 1");
    assert_ne!(
        ran.output_of("prints_a_hash::_n_1_1").trim(),
        ran.output_of("prints_a_hash::_n_2_2").trim()
    );
}

/// With as many jobs as processors, each keeper is pinned to one.
#[test]
fn a_test_may_use_every_processor_that_the_runner_may() {
    let specimen = Specimen::new("processes");
    let cpus = steadfast_sys::inherit::cpus().unwrap();
    steadfast_sys::inherit::pin_thread(&cpus[..cpus.len().min(2)]).unwrap();
    let ran = specimen.run("prints_its_processors --show-output --test-threads 2");
    let unforked = specimen.run("prints_its_processors::_n_1 --in-process").stdout;
    for case in ["_n_1_1", "_n_2_2"] {
        let line = ran.output_of(&format!("prints_its_processors::{case}")).trim();
        assert!(line.starts_with("Cpus") && unforked.contains(&format!("{line}\n")), "{line}");
    }
}

/// Coverage counters are written by one.
#[test]
fn exit_handlers_run() {
    let specimen = Specimen::new("processes");
    specimen.run("has_an_exit_handler").assert_passed(1);
    assert!(specimen.sandbox.path().join("exited").exists());
}

/// Without `%m`, every fork appends to one file, and two at once leave it unreadable.
#[test]
fn coverage_profiles_that_do_not_merge_are_written_in_turn() {
    let words = "LLVM_PROFILE_FILE=%p.profraw exits_in_turn --test-threads 4";
    Specimen::new("processes").run(words).assert_passed(4);
}

/// With `%p`, as cargo-llvm-cov has it, each test that is started anew would leave a whole profile.
#[rstest]
#[case("a-%p-%2m.profraw", true)]
#[case("a-%p.profraw", false)]
fn coverage_profiles_are_shared_if_they_merge(#[case] name: &str, #[case] is_shared: bool) {
    let words = format!("LLVM_PROFILE_FILE={name} prints_its_profile --show-output");
    let ran = Specimen::new("unseen").run(&words);
    let [one, two] =
        [1, 2].map(|n| ran.output_of(&format!("prints_its_profile::_n_{n}_{n}")).trim());
    assert_eq!((one, !one.contains("%p")), (two, is_shared));
}

#[test]
fn the_output_of_a_test_and_its_children_is_captured_in_order() {
    let ran = Specimen::new("processes").run("with_its_children");
    let output = ran.output_of("prints::with_its_children");
    assert!(output.starts_with("one\ntwo\nthree \u{fffd} \u{1b} ]]> \nfour\nthread "), "{output}");
    assert_eq!(ran.stderr, "");
}

#[test]
fn a_short_backtrace_leaves_the_runner_out() {
    let ran = Specimen::new("processes").run("RUST_BACKTRACE=1 with_its_children");
    let output = ran.output_of("prints::with_its_children");
    assert!(output.contains("processes::prints::") && !output.contains("steadfast::"), "{output}");
}

#[test]
fn a_gibibyte_of_output_is_cut_to_its_ends() {
    let ran = Specimen::new("processes").run("a_gibibyte");
    let output = ran.output_of("prints::a_gibibyte");
    assert!(output.starts_with("first line\nxxx") && output.contains("last line"));
    assert!(output.contains("bytes of output left out") && output.len() < 10 << 20);
    let peaks = output.lines().filter_map(|line| line.strip_prefix("peak of the "));
    let kilobytes = peaks.map(|peak| peak.split(' ').nth(1).unwrap().parse::<u64>().unwrap());
    assert!((1..100_000).contains(&kilobytes.sum::<u64>()));
}

#[test]
fn a_test_can_skip_itself_and_leaves_no_sandbox() {
    let specimen = Specimen::new("processes");
    let tmp = specimen.sandbox.write("tmp/.keep", "").with_file_name("");
    let ran = specimen.run_command(specimen.command("--exact skips").env("TMPDIR", &tmp));
    assert_eq!(ran.results(), [("skips", "ignored, no GPU here")]);
    ran.assert_passed(0);
    assert_eq!(std::fs::read_dir(tmp).unwrap().count(), 1);
}

#[rstest]
fn a_test_that_returns_err_keeps_its_sandbox_and_one_that_passes_does_not(
    #[values("ecosystem", "ecosystem_own_main", "unseen")] target: &str,
    #[values("", "--portable")] mode: &str,
) {
    let specimen = Specimen::new(target);
    let tmp = specimen.sandbox.write("tmp/.keep", "").with_file_name("");
    let ran =
        specimen.run_command(specimen.command(&format!("sandboxes {mode}")).env("TMPDIR", &tmp));
    assert_eq!(ran.named("ok"), ["sandboxes::ok"]);
    let output = ran.output_of("sandboxes::err_fails");
    let kept = output.lines().find_map(|line| line.strip_prefix("sandbox kept: ")).unwrap();
    assert_has(output, &[&format!("{kept}/evidence is wrong")]);
    assert_eq!(std::fs::read_to_string(format!("{kept}/evidence")).unwrap(), "found");
    assert_eq!(std::fs::read_dir(tmp).unwrap().count(), 2);
}

#[test]
fn a_test_can_start_its_own_binary_as_a_helper() {
    Specimen::new("processes").run("starts_itself_as_a_helper").assert_passed(1);
}

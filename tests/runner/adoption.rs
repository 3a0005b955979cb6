//! An adopted target runs every test, and no slip on the way loses a test without a word.

use crate::specimen::{Specimen, assert_has};

#[test]
fn an_old_strict_library_runs_its_unit_tests() {
    let ran = Specimen::new("old").run("");
    assert_eq!(ran.named("ok"), ["tests::doubles", "tests::overflows"]);
    assert_eq!(ran.named("ignored, 2015 is too old"), ["tests::skips"]);
    ran.assert_passed(2);
    for target in ["old_own_main", "old_unseen"] {
        Specimen::new(target).run("--timeout 1m").assert_passed(1);
    }
}

/// What libtest finds in `vanishing/all.rs`, but for the two tests that have our attribute.
const BUILT_IN: [&str; 18] = [
    "by_a_meta",
    "by_system::chosen",
    "chosen",
    "fails_on_tokio",
    "from_a_macro",
    "in_a_wrapper",
    "logged::imported",
    "nested::by_an_alias",
    "nested::by_cfg_attr",
    "nested::imported::by_a_bare_name",
    "nested::in_full",
    "nested::inline::deep::in_a_file",
    "nested::through_paste",
    "on_tokio",
    "renamed::by_path",
    "tables::doubles::test_case_1_1_2_expects",
    "tables::doubles::test_case_2_wrong",
    "tables::on_both::case_1",
];
const OURS: [&str; 2] = ["decoys::registered", "derives_still_find_core"];

#[test]
fn every_test_runs_whatever_macro_made_it() {
    let failing = ["fails_on_tokio", "tables::doubles::test_case_2_wrong"];
    let mut passing = [&BUILT_IN[..], &OURS].concat();
    passing.retain(|name| !failing.contains(name) && !name.ends_with("in_a_file"));
    passing.sort_unstable();
    for mode in ["", "--portable"] {
        let ran = Specimen::new("any_macro").run(mode);
        assert_has(&ran.stdout, &["17 passed; 2 failed; 1 ignored"]);
        assert_eq!((ran.named("ok"), ran.named("FAILED")), (passing.clone(), failing.into()));
        assert_eq!(ran.exit.code(), Some(101));
    }
    let ran = Specimen::new("any_macro").run("--in-process");
    assert_has(&ran.stdout, &["17 passed; 2 failed; 1 ignored"]);
}

#[test]
fn a_root_that_is_configured_out_still_has_a_main() {
    Specimen::new("configured_out").run("").assert_passed(0);
}

#[test]
fn a_test_that_only_libtest_can_call_is_watched_like_the_others() {
    let specimen = Specimen::new("unseen");
    let ran = specimen.run("leaks exits_early skips has_both");
    assert_eq!(ran.named("FAILED"), ["exits_early", "has_both_attributes", "leaks"]);
    assert_eq!(ran.named("ignored, no GPU here"), ["skips"]);
    assert_has(ran.output_of("leaks"), &["leaked 1 process", "`sleep 1234`"]);
    assert_has(ran.output_of("exits_early"), &["ended before the test did"]);
    assert_has(ran.output_of("has_both_attributes"), &["timed out after"]);
    ran.assert_left_nothing();
    let ran = specimen.run("--ignored --timeout 100ms");
    assert_has(ran.output_of("hangs"), &["timed out after"]);
}

#[test]
fn with_no_libtest_every_vanished_test_fails_by_name_and_no_decoy_does() {
    let ran = Specimen::new("vanishing").run("");
    assert_eq!((ran.named("ok"), ran.named("FAILED")), (OURS.into(), BUILT_IN.into()));
    assert_eq!(ran.exit.code(), Some(101));
    let parts = ["foreign.rs:4", "Remove `harness = false`", "steadfast_shim as core;"];
    assert_has(ran.output_of("on_tokio"), &parts);
}

#[test]
fn a_vanished_test_fails_when_run_as_nextest_runs_it() {
    let specimen = Specimen::new("vanishing");
    assert_has(&specimen.run("--list --format terse").stdout, &["\non_tokio: test\n"]);
    assert_eq!(specimen.run("--exact on_tokio --nocapture").exit.code(), Some(101));
}

#[test]
fn the_shim_brings_back_the_same_tests_that_libtest_runs() {
    let ours = Specimen::new("shimmed").run("--test-threads 1");
    let libtest = Specimen::new("foreign_libtest").run("--test-threads 1");
    assert_eq!(ours.results(), libtest.results());
    assert_eq!((ours.named("ok").len(), ours.named("FAILED").len()), (5, 2));
}

#[test]
fn a_forgotten_macro_use_is_named() {
    let ran = Specimen::new("no_macro_use").run("");
    assert_eq!((ran.named("ok"), ran.named("FAILED")), (vec!["ours"], vec!["built_in"]));
    assert_has(ran.output_of("built_in"), &["add `#[macro_use] extern crate steadfast;`"]);
}

#[test]
fn a_forgotten_main_is_named() {
    let ran = Specimen::new("forgot_main").run("");
    assert_eq!(ran.exit.code(), Some(101));
    assert_has(&ran.stderr, &["Call `steadfast::main!();`"]);
}

#[test]
fn trials_made_at_run_time_are_tests_like_the_others() {
    let specimen = Specimen::new("trials");
    specimen.sandbox.write("data/good one.txt", "1");
    specimen.sandbox.write("data/-bad.txt", "x");
    assert_has(&specimen.run("--list").stdout, &["\ngood one.txt: test\n", "6 tests"]);
    for mode in ["", "--portable"] {
        let ran = specimen.run(mode);
        assert_eq!(ran.named("ok"), ["declared", "good one.txt", "option::panics"]);
        assert_eq!(ran.named("FAILED"), ["-bad.txt", "option::times_out"]);
        assert_eq!(ran.named("ignored, later"), ["option::ignored"]);
        assert_has(ran.output_of("-bad.txt"), &["InvalidDigit"]);
        assert_has(ran.output_of("option::times_out"), &["timed out after 100ms"]);
    }
}

#[test]
fn a_trial_needs_a_name_of_its_own_on_one_line() {
    for (name, message) in [("declared", "two tests are called"), ("a\nb", "use one line")] {
        let specimen = Specimen::new("trials");
        specimen.sandbox.write(format!("data/{name}"), "1");
        let ran = specimen.run("");
        assert_has(&ran.stderr, &[message]);
        assert_eq!(ran.exit.code(), Some(101));
    }
}

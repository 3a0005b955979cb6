//! Two lines adopt a target, and no slip on the way loses a test without a word.

use crate::specimen::{Specimen, assert_has};

#[test]
fn an_old_strict_library_runs_its_unit_tests() {
    let ran = Specimen::new("old").run("");
    assert_eq!(ran.named("ok"), ["tests::doubles", "tests::overflows"]);
    assert_eq!(ran.named("ignored, 2015 is too old"), ["tests::skips"]);
    ran.assert_passed(2);
}

#[test]
fn every_vanished_test_fails_by_name_and_no_decoy_does() {
    let ran = Specimen::new("vanishing").run("");
    let vanished = [
        "async_test!(from_a_macro)",
        "fails_on_tokio",
        "nested::by_an_alias",
        "nested::by_cfg_attr",
        "nested::imported::by_a_bare_name",
        "nested::in_full",
        "nested::inline::deep::in_a_file",
        "nested::pasted!(through_paste)",
        "on_tokio",
        "renamed::by_path",
        "tables::doubles",
        "tables::on_both",
    ];
    assert_eq!(ran.named("FAILED"), vanished);
    assert_eq!(ran.named("ok"), ["decoys::registered", "derives_still_find_core"]);
    assert_eq!(ran.exit.code(), Some(101));
    let fixes = ["add `#[steadfast::test]` above `#[tokio::test]`", "steadfast_shim as core;"];
    assert_has(ran.output_of("on_tokio"), &fixes);
    assert_has(ran.output_of("on_tokio"), &["foreign.rs:3"]);
    assert_has(ran.output_of("tables::doubles"), &["above `#[test_case]`"]);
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
    assert_has(ran.output_of("built_in"), &["Add `#[macro_use] extern crate steadfast;`"]);
}

#[test]
fn a_forgotten_harness_false_or_main_is_named() {
    for target in ["forgot_harness", "forgot_main"] {
        let ran = Specimen::new(target).run("forgotten");
        assert_eq!(ran.exit.code(), Some(101));
        let fixes = ["Set `harness = false`", "steadfast::main!();"];
        assert_has(ran.output_of("forgotten_cannot_run"), &fixes);
    }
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

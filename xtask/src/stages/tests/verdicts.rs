//! What is said of a test.

use super::condition;
use super::simulated::{Act, PASS, Simulation, fail_if};
use crate::hunt::Tier;
use crate::model::{Kind, Protection, Provocation, Severity, Verdict};
use std::time::Duration;

#[test]
fn a_test_that_always_fails_is_broken_however_small_the_budget() {
    let slow = Act { sleep: Duration::from_millis(500), ..PASS };
    let hunted = Simulation::of(100).budget(0.001).hunt(|it| match it.test {
        "t099" => fail_if(true, "always"),
        _ => slow.clone(),
    });
    assert_eq!((hunted.count(Verdict::Broken), hunted.count(Verdict::Incomplete)), (1, 99));
    assert_eq!(hunted.test("t099").failures[0].failure.message, "always");
}

#[test]
fn a_test_that_failed_one_plain_run_is_flaky_whenever_the_hunt_ends() {
    for budget in [0.001, 0.5, 2.0, 30.0] {
        let mut has_failed = false;
        let hunted = Simulation::of(10).budget(budget).hunt(|it| {
            fail_if(it.test == "t004" && !std::mem::replace(&mut has_failed, true), "once")
        });
        assert_eq!(hunted.test("t004").verdict, Verdict::Flaky, "with {budget} s");
        assert_eq!(hunted.finding("t004").kind, Kind::Random);
    }
}

#[test]
fn a_test_that_never_ends_is_not_steady_and_leaves_the_budget_to_the_others() {
    let hunted = Simulation::of(20).budget(30.0).hunt(|it| match it.test {
        "t002" => Act { sleep: Duration::from_secs(3600), ..PASS },
        _ => PASS,
    });
    assert_eq!(
        (hunted.test("t002").verdict, hunted.count(Verdict::Steady)),
        (Verdict::Incomplete, 19)
    );
}

#[test]
fn chance_is_blamed_on_nothing_else() {
    for seed in 0..8 {
        let mut simulation = Simulation::of(4);
        simulation.options.seed = seed;
        let hunted =
            simulation.hunt(|it| fail_if(it.test == "t001" && it.rng.f64() < 0.1, "bad luck"));
        assert_eq!(hunted.finding("t001").kind, Kind::Random, "seed {seed}");
    }
}

#[test]
fn two_copies_that_met_only_once_leave_no_warning() {
    let mut has_met = false;
    let hunted = Simulation::of(2).hunt(|it| {
        let meets = it.trial.has(&Provocation::Twin) && !std::mem::replace(&mut has_met, true);
        fail_if(meets, "the file is gone")
    });
    assert!(has_met);
    assert_eq!((hunted.count(Verdict::Steady), hunted.report.causes().len()), (2, 0));
}

#[test]
fn a_polluter_is_named_whichever_side_of_its_victim_it_sorts() {
    for polluter in ["t001", "t017"] {
        let hunted = Simulation::of(20)
            .hunt(|it| fail_if(it.test == "t009" && it.after.contains(&polluter), "dirty"));
        assert_eq!(
            hunted.finding("t009").trigger,
            format!("it runs after `{polluter}`, in the same process")
        );
        assert_eq!(hunted.count(Verdict::Steady), 19);
    }
}

#[test]
fn echild_and_an_overflow_are_notes_but_a_wrong_result_or_a_hang_is_an_error() {
    let hunted = Simulation::of(8).hunt(|it| match (it.test, it.under("sigchld-ignored")) {
        ("t004", true) => fail_if(true, "Os { code: 3, message: \"No such process\" }"),
        ("t005", true) => fail_if(true, "left: 0, right: 3"),
        ("t006", true) => Act { sleep: Duration::from_secs(3600), ..PASS },
        ("t007", _) => fail_if(it.under("small-stack"), "thread 'main' has overflowed its stack"),
        (_, ignored) => fail_if(ignored, "No child processes (os error 10)"),
    });
    let severities =
        ["t000", "t004", "t005", "t006", "t007"].map(|test| hunted.finding(test).severity);
    use Severity::{Error, Note};
    assert_eq!(severities, [Note, Note, Error, Error, Note]);
}

#[test]
fn a_wrong_result_that_many_tests_give_under_an_ignored_sigchld_is_a_note() {
    let hunted = Simulation::of(6).hunt(|it| fail_if(it.under("sigchld-ignored"), "Undetermined"));
    let severities = hunted.report.findings().map(|(_, it)| it.severity);
    assert_eq!(Vec::from_iter(severities), [Severity::Note; 6]);
}

#[test]
fn files_that_only_a_condition_makes_it_destroy_are_a_finding_that_names_them() {
    let hunted = Simulation::of(2).hunt(|it| match it.test {
        "t000" => Act { destroys: Some("expected.snap"), ..PASS },
        _ => Act { destroys: it.under("tmpdir-spaces").then_some("src/lib.rs"), ..PASS },
    });
    assert_eq!(hunted.test("t000").verdict, Verdict::Steady);
    assert_eq!(
        hunted.finding("t001").failure.message,
        "it would have deleted or overwritten src/lib.rs"
    );
}

#[test]
fn a_test_that_fails_only_for_its_protection_is_steady_and_is_spared_what_can_do_harm() {
    let hunted = Simulation::of(3).hunt(|it| {
        fail_if(it.test == "t001" && it.trial.protection != Some(Protection::None), "EXDEV")
    });
    assert_eq!(hunted.count(Verdict::Steady), 3);
    assert_eq!(hunted.test("t001").protection, Some(Protection::None));
    assert!(hunted.test("t001").failures.is_empty());
    let mut unprotected =
        hunted.runs.iter().filter(|(.., it)| it.protection == Some(Protection::None));
    assert!(
        !unprotected
            .any(|(.., it)| it.has(&condition("tmpdir-spaces")) || it.has(&Provocation::Twin))
    );
}

#[test]
fn with_no_protection_tests_overlap_no_more_than_under_cargo() {
    let simulation = Simulation { protections: vec![Protection::None], ..Simulation::of(5) };
    let hunted = simulation.hunt(|_| PASS);
    assert_eq!((hunted.count(Verdict::Steady), hunted.most_at_once), (5, 1));
    let forces = |it: &Provocation| matches!(it, Provocation::Threads(2..) | Provocation::Twin);
    assert!(!hunted.runs.iter().any(|(.., trial)| trial.provocations.iter().any(forces)));
}

#[test]
fn a_test_that_needs_one_of_another_tier_is_not_broken() {
    let mut simulation = Simulation::of(80);
    simulation.tier = |test| if test >= "t070" { Tier::Required } else { Tier::InEditedFile };
    let hunted = simulation
        .budget(30.0)
        .hunt(|it| fail_if(it.test == "t075" && !it.after.contains(&"t003"), "no table"));
    assert_eq!(hunted.finding("t075").trigger, "it runs without `t003`, which it needs");
}

#[test]
fn what_only_makes_tmpdir_longer_is_not_blamed_beside_its_length() {
    let hunted = Simulation::of(1).hunt(|it| {
        let is_long =
            it.under("tmpdir-long") || it.under("tmpdir-spaces") && it.under("tmpdir-non-ascii");
        fail_if(is_long, "path must be shorter than SUN_LEN")
    });
    let triggers: Vec<_> = hunted.report.findings().map(|(_, it)| &it.trigger).collect();
    assert_eq!(triggers, ["TMPDIR is a long path (150 bytes)"]);
}

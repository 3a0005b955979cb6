//! Where the time goes.

use super::condition;
use super::simulated::{Act, PASS, Simulation, fail_if};
use crate::hunt::Tier;
use crate::model::{Ending, Fault, FaultKind, Provocation, Severity, Trial, Uses, Verdict};
use std::time::Duration;

const ECHILD: &str = "Os { code: 10, message: \"No child processes\" }";

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

#[test]
fn every_test_is_through_the_plan_before_any_is_searched_deeper() {
    let hunted = Simulation::of(40).hunt(|_| PASS);
    assert_eq!((hunted.count(Verdict::Steady), hunted.report.ending), (40, Ending::PlanDone));
    let is_twin = |trial: &Trial| trial.has(&Provocation::Twin);
    assert!(!hunted.in_plan().any(|(_, trial)| is_twin(trial)));
    assert!(hunted.runs.iter().any(|(_, _, trial)| is_twin(trial)));
    assert!(hunted.in_plan().count() <= 40 * 8, "{}", hunted.in_plan().count());
}

#[test]
fn the_plan_has_seeds_only_for_a_light_test_that_draws() {
    let draws = Uses { random: true, ..Uses::NOTHING };
    let hunted = Simulation::of(4).hunt(|it| match it.test {
        "t000" => Act { uses: draws.clone(), ..PASS },
        "t001" => Act { uses: draws.clone(), cpu: seconds(0.025), ..PASS },
        "t002" => Act { uses: Uses::ANYTHING, ..PASS },
        _ => Act { uses: Uses::NOTHING, ..PASS },
    });
    let seeded_by = |end: Duration| {
        let runs = hunted.runs.iter().filter(|(at, _, trial)| {
            *at < end && trial.provocations.iter().any(|it| matches!(it, Provocation::Random(_)))
        });
        runs.map(|(_, test, _)| test.as_str()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(seeded_by(hunted.plan_done.unwrap()), ["t000"].into());
    assert_eq!(seeded_by(Duration::MAX), ["t000", "t001", "t002"].into());
}

#[test]
fn a_cause_that_fails_every_test_is_confirmed_once_and_hides_nothing() {
    let hunted = Simulation::of(100).hunt(|it| match it.test {
        _ if it.under("sigchld-ignored") => fail_if(true, ECHILD),
        "t090" => fail_if(it.under("one-cpu"), "one worker"),
        _ => PASS,
    });
    assert_eq!((hunted.count(Verdict::Steady), hunted.count(Verdict::Flaky)), (99, 1));
    let notes = hunted.report.findings().filter(|(_, it)| it.severity == Severity::Note);
    assert_eq!(notes.filter(|(_, it)| it.trigger == "SIGCHLD is ignored").count(), 100);
    assert!(hunted.test("t090").findings.iter().any(|it| it.trigger == "there is one CPU"));
    let under_it = hunted.in_plan().filter(|(_, trial)| trial.has(&condition("sigchld-ignored")));
    assert!(under_it.count() < 250);
}

#[test]
fn one_run_serves_several_stages_and_its_failure_goes_to_the_right_one() {
    let faults = vec![Fault::everywhere(FaultKind::ShortWrites)];
    let has_fault = |trial: &Trial| trial.has(&Provocation::Fault(faults[0].clone().into()));
    let hunted = Simulation::of(20).hunt(|it| {
        let fails = match it.test {
            "t005" => it.under("zone-east") || it.under("zone-half-hour") || it.under("zone-utc"),
            "t006" => has_fault(it.trial) && it.trial.provocations.len() > 2,
            _ => false,
        };
        Act { uses: Uses { faults: faults.clone(), ..Uses::ANYTHING }, ..fail_if(fails, "no") }
    });
    let own = hunted.in_plan().filter(|(test, _)| *test == "t010");
    let mut for_others = own.filter(|(_, it)| has_fault(it) || it.has(&Provocation::Leftovers));
    assert!(for_others.any(|(_, it)| it.provocations.len() > 2));
    assert!(!hunted.runs.iter().any(|(.., it)| has_fault(it) && it.has(&Provocation::Leftovers)));
    assert!(hunted.finding("t005").trigger.contains("time zone"));
    // Neither part fails it alone, so nothing is blamed, but the failure is not lost.
    let unexplained = hunted.test("t006");
    assert_eq!((unexplained.findings.len(), unexplained.failures.len()), (0, 1));
}

#[test]
fn what_a_recording_rules_out_is_not_run_and_is_listed() {
    let hunted = Simulation::of(20).hunt(|_| Act { uses: Uses::NOTHING, ..PASS });
    assert_eq!(hunted.count(Verdict::Steady), 20);
    let is_needless = |it: &Provocation| [condition("proxy"), Provocation::Leftovers].contains(it);
    assert!(!hunted.in_plan().any(|(_, trial)| trial.provocations.iter().any(is_needless)));
    assert!(hunted.test("t003").ruled_out.contains(&"network".to_owned()));
}

#[test]
fn tests_that_sleep_overlap_well_beyond_the_cores_and_those_that_compute_do_not() {
    let sleepy = Simulation::of(60).budget(60.0).hunt(|_| Act { sleep: seconds(1.0), ..PASS });
    assert_eq!(sleepy.count(Verdict::Steady), 60);
    assert!(sleepy.most_at_once > 20);
    assert_eq!(Simulation::of(10).hunt(|_| Act { cpu: seconds(0.1), ..PASS }).most_at_once, 2);
}

#[test]
fn a_lead_does_not_wait_for_another_tests_long_sleep() {
    let hunted = Simulation::of(6).budget(100.0).hunt(|it| match it.test {
        "t001" => fail_if(it.under("proxy"), "proxied"),
        "t004" | "t005" => Act { sleep: seconds(30.0), ..PASS },
        _ => PASS,
    });
    let by_itself = |(_, test, it): &&(_, String, Trial)| {
        test == "t001" && it.provocations == [condition("proxy")]
    };
    assert!(hunted.runs.iter().find(by_itself).unwrap().0 < seconds(20.0));
    assert!(hunted.finding("t001").trigger.contains("proxy"));
}

#[test]
fn one_job_means_that_nothing_overlaps() {
    let mut simulation = Simulation::of(3);
    simulation.options.jobs = 1;
    assert_eq!(simulation.hunt(|_| Act { sleep: seconds(0.1), ..PASS }).most_at_once, 1);
}

#[test]
fn a_short_budget_is_kept_and_says_about_how_much_is_needed() {
    let costly = |_: super::simulated::Call| Act { cpu: seconds(0.03), ..PASS };
    let needed = Simulation::of(100).budget(40.0).hunt(costly).plan_done.unwrap().as_secs_f64();
    let short = Simulation::of(100).budget(needed * 0.6).hunt(costly);
    assert!(short.took < seconds(needed * 0.6 * 1.01));
    let incomplete = short.count(Verdict::Incomplete);
    assert!((1..100).contains(&incomplete), "after 60% of {needed} s: {:?}", short.test("t000"));
    let said = short.report.seconds_needed.unwrap();
    assert!((0.75..1.33).contains(&(said / needed)), "{said} s for {needed} s");
}

#[test]
fn from_a_third_of_the_way_the_estimate_is_within_a_third() {
    let hunted = Simulation::of(300).budget(40.0).hunt(|_| PASS);
    let done = hunted.plan_done.unwrap();
    for (at, estimate) in hunted.estimates.iter().filter(|(at, _)| *at > done / 3) {
        assert!(estimate.abs_diff(done) < done / 3, "{estimate:?} at {at:?} for {done:?}");
    }
}

#[test]
fn endless_leads_of_one_stage_leave_the_others_their_share() {
    let hunted = Simulation::of(200).budget(20.0).hunt(|it| {
        let has_conditions = it.trial.provocations.len() > 10;
        fail_if(has_conditions && it.overlaps && it.rng.bool(), "never again")
    });
    let tried = |stage| hunted.report.tests.iter().filter(|it| it.tried.contains(&stage)).count();
    assert_eq!(tried(crate::model::StageId::Timing), 200);
    assert!(hunted.count(Verdict::Incomplete) > 0);
}

#[test]
fn an_edited_test_has_had_everything_before_another_has_a_run_of_its_own() {
    let mut simulation = Simulation::of(30).budget(30.0);
    simulation.tier = |test| if test == "t020" { Tier::Required } else { Tier::InAffectedPackage };
    let hunted = simulation.hunt(|_| PASS);
    let twin = hunted.runs.iter().position(|(_, _, trial)| trial.has(&Provocation::Twin)).unwrap();
    let mut before = hunted.runs[..twin].iter();
    assert!(before.all(|(_, test, trial)| test == "t020" || trial.record));
    assert!(hunted.test("t003").optional && !hunted.test("t020").optional);
}

#[test]
fn short_hunts_that_resume_add_up_to_a_whole_one() {
    let (mut earlier, mut incomplete) = (None, vec![]);
    while incomplete.last() != Some(&0) {
        assert!(incomplete.len() < 12, "{incomplete:?}");
        let hunted = Simulation { earlier, ..Simulation::of(300).budget(5.0) }.hunt(|_| PASS);
        incomplete.push(hunted.count(Verdict::Incomplete));
        earlier = Some(hunted.report);
    }
    assert!(incomplete.len() > 2);
}

#[test]
fn a_finished_hunt_is_resumed_with_no_run_unless_its_binary_has_changed() {
    let earlier = Some(Simulation::of(3).hunt(|_| PASS).report);
    let same = Simulation { earlier: earlier.clone(), ..Simulation::of(3) }.hunt(|_| PASS);
    assert_eq!((same.runs.len(), same.count(Verdict::Steady)), (0, 3));
    let edited = Simulation { earlier, build: "second", ..Simulation::of(3) };
    assert_eq!(edited.hunt(|_| fail_if(true, "edited")).count(Verdict::Broken), 3);
}

#[test]
fn tests_whose_processes_collide_end_up_one_at_a_time_and_steady() {
    let hunted = Simulation::of(30).budget(60.0).hunt(|it| fail_if(it.overlaps, "Text file busy"));
    assert_eq!(hunted.count(Verdict::Steady), 30);
    assert_eq!(hunted.report.findings().count(), 0);
}

#[test]
fn tests_that_share_a_costly_setup_meet_their_conditions_in_one_process() {
    let hunted = Simulation::of(20).budget(300.0).hunt(|it| {
        let cpu = seconds(if it.after.is_empty() { 1.0 } else { 0.001 });
        Act { cpu, ..fail_if(it.test == "t007" && it.under("proxy"), "proxied") }
    });
    assert!(hunted.finding("t007").trigger.contains("proxy"));
    let own =
        hunted.in_plan().filter(|(test, trial)| *test == "t008" && trial.has(&condition("proxy")));
    assert_eq!(own.count(), 0);
    assert!(hunted.test("t008").not_tried.iter().any(|it| it.reason.contains("costly set-up")));
}

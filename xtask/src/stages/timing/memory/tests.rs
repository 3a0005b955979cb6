use super::*;
use crate::model::Until;

/// Each run's pauses, as `Side point occurrence`, the best run first.
fn ranked(script: &str, has_failed: bool) -> Vec<String> {
    let recording = Recording::made_up(script);
    described(rank::scored_runs(&TestRun::new(&recording, "test"), has_failed))
}

fn described(runs: Vec<ScoredRun>) -> Vec<String> {
    let site = |pause: &Pause| {
        let site = pause.site().unwrap();
        format!("{:?} {} {}", site.side, site.call.target, site.call.occurrence)
    };
    runs.iter().map(|run| run.pauses.iter().map(site).collect::<Vec<_>>().join(", ")).collect()
}

#[test]
fn the_moment_after_a_publish_comes_first() {
    let script = "test spawn thread
        thread load@private
        thread send@reply channel
        thread update@count counter
        thread exit
        test receive@answer channel
        test load@assert counter";
    assert_eq!(ranked(script, false)[0], "Before count 1");
}

#[test]
fn the_gap_between_a_check_and_its_act_comes_first() {
    let script = "test spawn thread1
        test spawn thread2
        thread1 store@private
        thread1 load@check total
        thread1 store@act total
        thread2 update@add total
        test join@join";
    assert_eq!(ranked(script, false)[0], "Before act 1");
}

#[test]
fn so_does_the_gap_between_a_check_and_a_wait() {
    let script = "test spawn thread
        test lock@gate gate
        test load@check flag
        test wait@wait condvar
        thread store@set flag
        thread notify@notify condvar";
    assert_eq!(ranked(script, false)[0], "Before wait 1");
}

#[test]
fn a_task_that_a_sleep_stands_for_comes_before_any_access() {
    let script = "test spawn thread
        test sleep timer=100 until=7
        thread send@reply channel
        thread update@count counter
        thread poll@task
        thread exit
        test receive@answer channel
        test load@assert counter";
    assert_eq!(ranked(script, false)[..2], ["Before task 1", "Before count 1"]);
}

#[test]
fn a_loop_gives_its_first_round_then_its_last_and_only_a_few_more() {
    let round = "thread load@check total\nthread store@act total\n";
    let script = format!("test spawn thread\n{}test update@add total", round.repeat(9));
    let mut acts = ranked(&script, false);
    acts.retain(|run| run.starts_with("Before act"));
    assert_eq!(acts, [1, 9, 2, 3].map(|number| format!("Before act {number}")));
}

#[test]
fn a_window_that_was_met_in_a_failing_run_comes_first() {
    let script = "test spawn thread
        thread load@check total
        thread store@act total
        thread load@first low
        test store@raise low
        test store@raise high
        thread load@second high
        test update@add total
        test join@join";
    let place =
        |has_failed| ranked(script, has_failed).iter().position(|it| it == "Before second 1");
    assert!(place(true).unwrap() < place(false).unwrap());
}

#[test]
fn so_does_one_that_only_closed_after_the_test_had_failed_in_it() {
    let script = "test spawn thread
        thread store@publish flag
        test load@look flag
        test load@assert rows
        thread store@fill rows";
    assert_eq!(ranked(script, true)[0], "Before fill 1");
    // In a run that passed, nobody is left to overtake it.
    assert!(!ranked(script, false).iter().any(|run| run.contains("fill")));
}

#[test]
fn a_reader_that_came_too_early_is_kept_back_for_the_window() {
    let script = "test spawn thread
        test load@look flag
        thread store@publish flag
        thread store@fill rows
        test load@assert rows";
    assert!(ranked(script, false).contains(&"Before fill 1, Before look 1".to_owned()));
}

#[test]
fn a_wait_that_only_a_pause_brings_about_is_paired_with_that_pause() {
    let usual =
        Recording::made_up("test spawn thread\nthread store@set flag\ntest load@check flag");
    let paused = Recording::made_up(
        "test spawn thread
         thread load@begin held=6
         test load@check flag
         test wait@wait condvar
         thread store@set flag",
    );
    let run = TestRun::new(&paused, "test");
    let pause = run.pause(&paused.steps[1], crate::model::Side::After, 300, Until::Idle);
    assert_eq!(described(rank::opened_by(&pause, &run, &usual)), ["Before wait 1, After begin 1"]);
}

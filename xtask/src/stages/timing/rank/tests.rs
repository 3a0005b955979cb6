//! Each known shape of a race must come first, and its sound twin must not look like one.

use super::*;
use crate::model::{Actor, Recording};

/// Where the middle band of scores begins.
const PART_OF_A_SHAPE: u32 = 40;

/// Each run's score, with its first pause as `TASK before|after ACT TARGET`.
fn ranked(script: &str) -> Vec<(u32, String, Pause)> {
    let recording = Recording::made_up(script);
    let describe = |ScoredRun { score, mut pauses }: ScoredRun| {
        let pause = pauses.remove(0);
        let words = pause.site().map_or("everywhere".into(), |site| {
            let Actor { program, branch, .. } = &site.call.actor;
            let who = [program.as_str(), branch, "test"].into_iter().find(|who| !who.is_empty());
            format!("{} {:?} {:?} {}", who.unwrap(), site.side, site.call.act, site.call.target)
        });
        (score, words.trim().to_lowercase(), pause)
    };
    scored_runs(&TestRun::new(&recording, "test")).into_iter().map(describe).collect()
}

#[track_caller]
fn assert_first(script: &str, site: &str) -> Pause {
    let mut ranked = ranked(script);
    let shown: Vec<_> = ranked.iter().map(|(score, site, _)| format!("{score} {site}")).collect();
    assert!(ranked[0].1 == site && ranked[0].0 >= score::WHOLE_SHAPE, "{shown:#?}");
    ranked.remove(0).2
}

#[track_caller]
fn assert_none_above(script: &str, most: u32) {
    let best = ranked(script).into_iter().next().map(|(score, site, _)| (score, site));
    assert!(best.as_ref().is_none_or(|(score, _)| *score <= most), "{best:?}");
}

const FILE_BEFORE_CONTENT: &str = "
    test spawn server
    server start
    test look /tmp/job.pid =-2
    test sleep timer=5 until=7
    server create /tmp/job.pid
    server write /tmp/job.pid =5
    server close /tmp/job.pid
    test look /tmp/job.pid
    test read /tmp/job.pid =5";

#[test]
fn a_file_that_is_polled_for_is_paused_between_its_creation_and_its_content() {
    let pause = assert_first(FILE_BEFORE_CONTENT, "server after create job.pid");
    assert_eq!(pause.moment, "after it creates job.pid, before it writes job.pid");
    assert_eq!((pause.who.as_str(), pause.until), ("`server`", Until::Idle));
}

#[test]
fn the_same_file_is_no_window_when_the_test_waits_for_the_writer() {
    let script = "
        test spawn server
        test reap until=8
        server start
        server create /tmp/job.pid
        server write /tmp/job.pid =5
        server close /tmp/job.pid
        server exit
        test read /tmp/job.pid =5";
    let ranked = ranked(script);
    let mut of_server = ranked.iter().filter(|(_, site, _)| site.starts_with("server"));
    assert!(of_server.all(|(score, ..)| *score < 20), "{ranked:#?}");
    assert_none_above(script, PART_OF_A_SHAPE - 1);
}

#[test]
fn a_pause_outlasts_two_rounds_of_a_poll_within_its_bounds() {
    for (timer, millis) in [(5, SHORTEST_MILLIS), (400, 900), (4000, LONGEST_MILLIS)] {
        let script = FILE_BEFORE_CONTENT.replace("timer=5", &format!("timer={timer}"));
        assert_eq!(assert_first(&script, "server after create job.pid").millis, millis);
    }
}

#[test]
fn a_thread_that_the_test_only_sleeps_for_is_paused_as_it_starts() {
    let script = "
        test spawn thread
        test sleep timer=100 until=102
        thread start
        thread exit";
    assert_first(script, "thread 1 after start");
    let joined = script.replace("sleep timer=100 until=102", "wait until=5");
    assert_none_above(&joined, PART_OF_A_SHAPE - 1);
}

#[test]
fn a_message_in_two_writes_is_paused_between_them() {
    let script = "
        test spawn server
        server start
        server write pipe =3
        server write pipe =4
        test read pipe =7
        test reap until=9
        server exit";
    let pause = assert_first(script, "server after write <pipe>");
    assert_eq!(pause.site().unwrap().call.occurrence, 1);
}

#[test]
fn a_write_that_nobody_reads_is_put_off_until_the_peer_has_gone() {
    let script = "
        test spawn child
        test write pipe =5
        child start
        child exit
        test reap";
    assert_first(script, "test before write <pipe>");
    let is_read = script.replace("child exit", "child read pipe =5\nchild exit");
    assert_none_above(&is_read, score::WHOLE_SHAPE - 1);
}

#[test]
fn a_released_port_is_taken_before_it_is_bound_again() {
    let script = "test bind port\ntest close port\ntest bind port";
    let pause = assert_first(script, "test before bind <port>");
    assert!(pause.take_port);
    assert_eq!(pause.site().unwrap().call.occurrence, 2);
    assert_none_above("test bind port\ntest listen port\ntest close port", 0);
}

#[test]
fn a_second_is_let_pass_between_two_reads_of_the_wall_clock() {
    let pause = assert_first("test clock wall\ntest clock wall", "test before clock <wall clock>");
    assert_eq!(pause.site().unwrap().call.occurrence, 2);
    assert!(pause.millis > 1000 && pause.until == Until::Elapsed);
}

#[test]
fn a_child_is_paused_before_it_traps_the_signal_that_it_will_get() {
    let script = "
        test spawn server
        server start
        server look /etc/config
        server trap SIGTERM
        server poll until=7
        test kill SIGTERM
        server exit";
    assert_first(script, "server after look config");
}

#[test]
fn a_test_with_one_task_and_no_clock_gets_no_pause() {
    assert_none_above("test create /tmp/a\ntest write /tmp/a =1\ntest read /tmp/a =1", 0);
}

#[test]
fn a_loop_gets_a_few_pauses_and_each_ranks_below_the_last() {
    let writes = "server write pipe =1\ntest read pipe =1\n".repeat(30);
    let ranked = ranked(&format!("test spawn server\nserver start\n{writes}"));
    let singles = ranked.iter().filter(|(score, site, _)| {
        site == "server after write <pipe>" && *score >= PART_OF_A_SHAPE
    });
    let scores: Vec<u32> = singles.map(|(score, ..)| *score).collect();
    assert_eq!(scores.len(), REPEATS as usize, "{scores:?}");
    assert!(scores.is_sorted_by(|a, b| a > b), "{scores:?}");
}

#[test]
fn a_fork_is_caught_while_another_thread_writes_the_program_that_it_will_run() {
    let script = "
        test spawn thread
        thread start
        test create /tmp/tool
        test close /tmp/tool
        thread spawn other
        other start
        test spawn tool
        tool exec /tmp/tool";
    let pause = assert_first(script, "other after start");
    assert!(pause.moment.ends_with("has tool open for writing"), "{}", pause.moment);
}

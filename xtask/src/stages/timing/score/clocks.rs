//! The scores of pauses that let time pass, and need no other task.

use super::{bonus, is_housekeeping};
use crate::model::{Act, Step};
use crate::stages::timing::test_run::TestRun;
use crate::tracer::target;

/// Two clock reads across a second or an expiry.
///
/// A second read of the wall clock is the whole shape, best in the test's own code. Of the steady
/// clock it is only a part, since most such reads merely measure, and less in a runtime or a poll.
pub(crate) fn second_clock_read(run: &TestRun, step: &Step) -> u32 {
    let is_same_clock =
        |other: &&Step| other.act() == Act::Clock && other.call.target == step.call.target;
    // These only seed a random name, or work out how long a wait may take.
    let is_incidental = |read: &Step| {
        let next = run.after(read).find(|next| next.act() != Act::Clock);
        next.is_some_and(|next| match next.act() {
            Act::Create => next.call.target == "tmp*",
            Act::Wait | Act::Poll => next.timer.is_some(),
            _ => false,
        })
    };
    let has_earlier = run
        .steps
        .iter()
        .copied()
        .take_while(|other| !std::ptr::eq(*other, step))
        .any(|other| is_same_clock(&other));
    // A runtime reads clocks all the time, mostly as it starts and for its own timers.
    let is_last = !run.after(step).any(|next| is_same_clock(&next));
    if run.is_in_a_runtime(step) {
        let follows_work =
            run.before(step).find(|last| last.act() != Act::Clock).is_some_and(|last| {
                last.act() != Act::Start && last.object.is_some() && !is_housekeeping(run, last)
            });
        return match step.call.target == target::WALL_CLOCK {
            true => 30 + bonus(has_earlier && (is_last || follows_work), 42),
            false => bonus(has_earlier, 6 + bonus(is_last || follows_work, 20)),
        };
    }
    if step.call.target == target::WALL_CLOCK {
        // A pause at a program's first read comes after all that earlier programs have read.
        let is_first = !run.before(step).any(|last| is_same_clock(&last));
        let (in_test, in_all) = (run.is_in_first_process(step), run.steps.len());
        let lateness = || 4 * run.steps.partition_point(|other| other.began < step.began) / in_all;
        return match has_earlier {
            // A file's time is a read of the wall clock too.
            false => 45,
            true if in_test => 80 + bonus(is_last, 4),
            true if is_first => 76 + lateness() as u32,
            true => 50 + bonus(is_last, 20),
        };
    }
    let in_a_poll = run
        .before(step)
        .take(1)
        .chain(run.after(step).take(1))
        .any(|near| near.act() == Act::Sleep);
    match (has_earlier, is_incidental(step), in_a_poll) {
        (false, ..) => 0,
        (_, true, _) => 10,
        (_, _, true) => 18,
        _ => 60,
    }
}

/// Two files written in turn, whose times may be compared. No call shows the comparison itself,
/// so this stays in the sweep.
pub(crate) fn file_times(run: &TestRun, step: &Step) -> u32 {
    let creates = |step: &Step| step.act() == Act::Create && step.syscall.starts_with("open");
    let is_asked_about =
        || run.on_same_object(step).any(|s| s.act() == Act::Look && s.began > step.began);
    bonus(creates(step) && run.before(step).any(creates) && is_asked_about(), 30)
}

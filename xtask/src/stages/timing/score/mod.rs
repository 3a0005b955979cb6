//! How likely a pause at a site is to expose a race.
//!
//! Each rule recognises the shape that one family of races leaves in a passing run. A score is out
//! of 100, and only its order and its band count:
//!
//! | Band | Means |
//! |---|---|
//! | From [`WHOLE_SHAPE`] | Every sign of a known race is there |
//! | From [`PART_OF_A_SHAPE`] | Some are |
//! | Below | The sweep, which finds what no rule knows |
//!
//! The weights are not fitted to data. A rule's base is what the bare call is worth, and its bonuses
//! are sized so that all its signs together reach the top band, and fewer do not. Within a band
//! they go by the races planted in `tests/specimens/races`, and a bonus of under 5 only breaks a
//! tie. The tests of `rank` hold the order for each shape.

use super::run::{Run, is_channel};
use crate::model::{Act, ObjectKind, Step};
use crate::tracer::target;

/// The lowest score of a site that shows every sign of a known race.
pub(super) const WHOLE_SHAPE: u32 = 70;
/// The lowest score of one that shows some.
pub(super) const PART_OF_A_SHAPE: u32 = 40;

/// How far a task's next steps count as the same piece of set-up. Room for a shell's redirections
/// around one command.
pub(super) const SOON: usize = 16;

fn bonus(applies: bool, points: u32) -> u32 {
    if applies { points } else { 0 }
}

fn is_timed(run: &Run, step: &Step) -> bool {
    run.timers_around(step).next().is_some()
}

fn is_slept_on(run: &Run, step: &Step) -> bool {
    run.timers_around(step).any(|timer| timer.act() == Act::Sleep)
}

fn publishes(step: &Step) -> bool {
    use Act::*;
    matches!(step.act(), Create | Write | Rename | Remove | Alter | Lock | Bind | Listen)
        && step.object.is_some()
        && !step.failed()
        // Nobody knows this port until it is told.
        && step.call.target != target::ANY_PORT
        && !(step.act() == Write && is_channel(step))
}

/// Whether the step is a runtime's own business: node starts threads that never touch anything, and
/// wakes itself through pipes.
pub(super) fn is_housekeeping(run: &Run, step: &Step) -> bool {
    let process = |step: &Step| run.recording.tasks[step.task].process;
    let is_private = |step: &Step| match step.object.as_ref().map(|object| object.kind) {
        Some(ObjectKind::Pipe) => {
            run.on_same_object(step).all(|other| process(other) == process(step))
        }
        Some(ObjectKind::Other) => true,
        Some(_) => false,
        None => matches!(step.act(), Act::Wait | Act::Wake | Act::Woken),
    };
    let is_idle_thread = || {
        let acts = |step: &&Step| step.object.is_some() && !is_private(step);
        step.task != process(step) && !run.of_task(step.task).iter().any(acts)
    };
    run.is_in_a_runtime(step)
        && (is_private(step) || step.call.target == target::THREAD || is_idle_thread())
}

/// Whether the task goes straight on to something that others may take for done already.
fn is_unfinished(run: &Run, step: &Step) -> bool {
    use Act::*;
    run.after(step).take(SOON).any(|next| match next.act() {
        Close => {
            next.object != step.object
                && ![target::PIPE, target::OUTPUT].contains(&&*next.call.target)
        }
        Trap | Detach | Exec | Chdir | Configure | Spawn => true,
        _ => publishes(next),
    })
}

/// The promise of a pause just after `step`.
pub(super) fn after(run: &Run, step: &Step) -> u32 {
    if step.ended.is_none() || (step.act() == Act::Exec && !step.failed()) {
        return 0;
    }
    let others = run.others_on(step);
    let is_seen =
        others.iter().any(|other| !matches!(other.act(), Act::Close | Act::Remove | Act::Dup));
    let is_seen_later =
        others.iter().any(|other| other.ended.is_none() || other.end() > step.began);
    let (timed, unfinished) = (is_timed(run, step), is_unfinished(run, step));
    let changes_it = |next: &Step| next.object == step.object && publishes(next);
    let shape = match step.act() {
        // Published before ready, as a pidfile is. It takes both someone who polls and work that is
        // left to reach the top band; a bind with its listen to come is the surest case.
        _ if publishes(step) && is_seen && (is_seen_later || step.act() != Act::Remove) => {
            let polled = others.iter().any(|other| other.failed() && other.began < step.began);
            let listens =
                step.act() == Act::Bind && run.after(step).take(2).any(|s| s.act() == Act::Listen);
            35 + bonus(timed || polled, 30)
                + bonus(unfinished, 20)
                + bonus(listens, 10)
                + bonus(step.act() == Act::Write, 2)
        }
        // One read taken for a whole message, or "ready" said too early. Either sign is the
        // whole shape.
        Act::Write if is_channel(step) && is_seen => {
            let next = run.after(step).take(SOON).find(|next| next.object == step.object);
            let goes_on = next.is_some_and(|next| next.act() == Act::Write);
            42 + bonus(goes_on, 44).max(bonus(unfinished, 40))
        }
        // A sleep as a barrier, for work that may leave no trace in system calls. A sleep is the
        // whole shape; another timer may be only a guard against a hang.
        Act::Start if run.thread != Some(step.task) => {
            36 + bonus(timed, 10) + bonus(is_slept_on(run, step), 30)
        }
        // Two timers that are trusted to end in order.
        Act::Sleep => 25 + bonus(timed, 35),
        // "Ready" said too early, between threads, and a sleep as a barrier for the woken one.
        Act::Wake if step.result() > Some(0) => 42 + bonus(unfinished, 30),
        Act::Woken => 20 + bonus(is_slept_on(run, step), 50),
        // A wait that was woken has that step for its end.
        Act::Wait if step.result() == Some(0) => return 0,
        // The end of a stream, taken for the end of the work.
        Act::Close if is_channel(step) && is_seen => 22 + bonus(unfinished, 20) + bonus(timed, 10),
        // The child gets ahead of its parent.
        Act::Spawn | Act::Connect | Act::Accept => 32 + bonus(timed, 20),
        // Checked, then acted on.
        Act::Look | Act::Open if is_seen && run.after(step).take(1).any(changes_it) => WHOLE_SHAPE,
        Act::Look | Act::Read | Act::Open if others.iter().any(|other| publishes(other)) => {
            30 + bonus(timed, 10)
        }
        // The sweep: changes before looks, and first where a timer runs.
        act if act.changes_something() => 12 + bonus(timed, 12),
        _ => 4 + bonus(timed, 8),
    };
    // The signal is in the recording, so this is surer than most whole shapes.
    shape.max(bonus(precedes_needed_trap(run, step), 84))
}

/// The score of the longest pause at a task's start. A wait that found its answer ready shows no
/// timer, so there is no sign to go by: it leads the sweep.
pub(super) fn long_start(step: &Step) -> u32 {
    bonus(step.act() == Act::Start, 24)
}

/// A signal that comes during a pause at the trap's own call would find the trap set.
fn precedes_needed_trap(run: &Run, step: &Step) -> bool {
    let trap = run.after(step).next().filter(|next| next.act() == Act::Trap);
    trap.is_some_and(|trap| {
        let mut later = run.on_same_object(trap).filter(|other| other.began > trap.began);
        let next = later.find(|other| other.act() == Act::Kill || other.task == trap.task);
        next.is_some_and(|next| next.act() == Act::Kill) && !run.is_launching(trap.task)
    })
}

/// The promise of a pause just before `step`.
pub(super) fn before(run: &Run, step: &Step) -> u32 {
    let others = run.others_on(step);
    let mut later =
        others.iter().filter(|other| other.ended.is_none() || other.end() >= step.began);
    let (timed, slept_on) = (is_timed(run, step), is_slept_on(run, step));
    match step.act() {
        Act::Start => 0,
        // Writing to a peer that has gone: it never reads this, so it need not wait for it.
        Act::Write if is_channel(step) => {
            let is_read = later.any(|other| other.act() == Act::Read);
            if is_read { 28 + bonus(timed, 35) } else { 78 + bonus(timed, 14) }
        }
        // A sleep as a barrier. The last change to the object is the one that gives the least time.
        _ if publishes(step) && later.any(|other| other.act() != Act::Remove) => {
            let is_last = !run
                .on_same_object(step)
                .any(|next| next.began > step.began && next.task == step.task && publishes(next));
            25 + bonus(timed, 20) + bonus(slept_on && is_last, 36)
        }
        // The peer may have gone or given up meanwhile, which no passing run shows: never whole.
        Act::Kill | Act::Connect => 35 + bonus(timed, 30),
        Act::Exit => 22 + bonus(slept_on, 36),
        Act::Reap | Act::Detach => 20 + bonus(timed, 25),
        Act::Look | Act::Open | Act::Read if !others.is_empty() => 14 + bonus(timed, 20),
        act if act.changes_something() => 8 + bonus(timed, 10),
        _ => 3,
    }
}

/// A port that the test bound and let go, and now needs to be still free.
pub(super) fn released_port(run: &Run, step: &Step) -> u32 {
    let needs_it_free = match step.act() {
        Act::Bind => !step.failed(),
        Act::Connect => step.failed(),
        _ => false,
    };
    let earlier =
        |act| run.on_same_object(step).any(|other| other.act() == act && other.began < step.began);
    let released = step.call.target == target::PORT
        && needs_it_free
        && earlier(Act::Bind)
        && earlier(Act::Close);
    // To bind a released port again is a race whatever else happens. To find it closed may be all
    // that a poll is waiting for.
    bonus(released, if step.act() == Act::Bind { 100 } else { 50 })
}

/// Two clock reads across a second or an expiry.
///
/// A second read of the wall clock is the whole shape, best in the test's own code. Of the steady
/// clock it is only a part, since most such reads merely measure, and less in a runtime or a poll.
pub(super) fn second_clock_read(run: &Run, step: &Step) -> u32 {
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
pub(super) fn file_times(run: &Run, step: &Step) -> u32 {
    let creates = |step: &Step| step.act() == Act::Create && step.syscall.starts_with("open");
    let is_asked_about =
        || run.on_same_object(step).any(|s| s.act() == Act::Look && s.began > step.began);
    bonus(creates(step) && run.before(step).any(creates) && is_asked_about(), 30)
}

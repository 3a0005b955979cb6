//! How likely a pause at a site is to expose a race.
//!
//! Each rule recognises the shape that one family of races leaves in a passing run. A score is out
//! of 100, and only its order and its band count:
//!
//! | Band | Means |
//! |---|---|
//! | From [`WHOLE_SHAPE`] | Every sign of a known race is there |
//! | From 40 | Some are |
//! | Below | The sweep, which finds what no rule knows |
//!
//! The weights are not fitted to data. A rule's base is what the bare call is worth, and its bonuses
//! are sized so that all its signs together reach the top band, and fewer do not. Within a band
//! they go by the races planted in `tests/specimens/races`, and a bonus of under 5 only breaks a
//! tie. The tests of `rank` hold the order for each shape.

mod clocks;

pub(super) use clocks::{file_times, second_clock_read};

use super::test_run::{TestRun, is_channel};
use crate::model::{Act, ObjectKind, Step};
use crate::tracer::target;

/// The lowest score of a site that shows every sign of a known race.
pub(super) const WHOLE_SHAPE: u32 = 70;

/// How far a task's next steps count as the same piece of set-up. Room for a shell's redirections
/// around one command.
pub(super) const SOON: usize = 16;

fn bonus(applies: bool, points: u32) -> u32 {
    if applies { points } else { 0 }
}

fn is_timed(run: &TestRun, step: &Step) -> bool {
    run.timers_around(step).next().is_some()
}

fn is_slept_on(run: &TestRun, step: &Step) -> bool {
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
pub(super) fn is_housekeeping(run: &TestRun, step: &Step) -> bool {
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
fn is_unfinished(run: &TestRun, step: &Step) -> bool {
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

/// The score of a pause just after `step`.
pub(super) fn after(run: &TestRun, step: &Step) -> u32 {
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
fn precedes_needed_trap(run: &TestRun, step: &Step) -> bool {
    let trap = run.after(step).next().filter(|next| next.act() == Act::Trap);
    trap.is_some_and(|trap| {
        let mut later = run.on_same_object(trap).filter(|other| other.began > trap.began);
        let next = later.find(|other| other.act() == Act::Kill || other.task == trap.task);
        next.is_some_and(|next| next.act() == Act::Kill) && !run.is_launching(trap.task)
    })
}

/// The score of a pause just before `step`.
pub(super) fn before(run: &TestRun, step: &Step) -> u32 {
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
pub(super) fn released_port(run: &TestRun, step: &Step) -> u32 {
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

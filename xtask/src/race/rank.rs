//! Which pauses to try on one test, and in which order.
//!
//! Each rule recognises the shape that one family of races leaves in a passing run. A promise is
//! out of 100: from 70 the whole shape is there, from 40 a part of it, and the rest is a sweep.

use super::run::{Run, is_channel};
use crate::trace::{Act, Kind, Pause, Place, Side, Step, Until, target};
use std::collections::{HashMap, HashSet};

/// Past the default tolerance, so that whatever counts as an error is in reach of one pause.
pub(super) const SHORTEST_MILLIS: u64 = 300;
pub(super) const LONGEST_MILLIS: u64 = 2000;
/// Crosses a second's boundary wherever it starts.
pub(super) const OVER_A_SECOND_MILLIS: u64 = 1100;
/// Each of the pauses at all sites of a task: more than most polls take to look again.
const EVERY_SITE_MILLIS: u64 = 60;
/// How many rounds of one loop are tried.
const REPEATS: u32 = 4;
/// How far a task's next steps count as the same piece of set-up.
const SOON: usize = 16;

/// One run to make.
#[derive(Clone, Debug)]
pub(super) struct Experiment {
    pub promise: u32,
    /// The first is the one that matters; any others set the scene for it.
    pub pauses: Vec<Pause>,
}

struct Candidate<'a> {
    promise: u32,
    step: &'a Step,
    side: Side,
    how: How,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum How {
    /// Lets the other tasks get as far as they can.
    Yield,
    YieldLong,
    /// Lets this many milliseconds pass.
    Delay(u64),
    TakePort,
}

/// The most promising first.
pub(super) fn experiments(run: &Run) -> Vec<Experiment> {
    let mut candidates = Vec::new();
    for &step in run.steps.iter().filter(|step| can_pause_at(step)) {
        let mut add = |promise, side, how| candidates.push(Candidate { promise, step, side, how });
        add(released_port(run, step), Side::Before, How::TakePort);
        if step.act() == Act::Clock {
            let promise = second_clock_read(run, step);
            add(promise, Side::Before, How::Delay(OVER_A_SECOND_MILLIS));
            add(promise / 3, Side::Before, How::Delay(LONGEST_MILLIS + 100));
            continue;
        }
        add(file_times(run, step), Side::Before, How::Delay(OVER_A_SECOND_MILLIS));
        // In this run a child may have been done before its parent went on, but not in every run.
        if run.has_company(step) || run.before(step).take(SOON).any(|last| last.act() == Act::Spawn)
        {
            // Whoever launches a program waits for its exec, so little can overtake the child.
            let share = if run.is_launching(step.task) && !step.is_on(Kind::File) { 4 } else { 1 };
            add(after(run, step) / share, Side::After, How::Yield);
            add(before(run, step) / share, Side::Before, How::Yield);
            // A wait that found its answer ready shows no timer.
            add(bonus(step.act() == Act::Start, 24) / share, Side::After, How::YieldLong);
        }
    }
    let singles = thin_out(run, candidates);
    let mut all: Vec<Experiment> = singles.iter().map(|single| experiment(run, single)).collect();
    all.extend(whole_tasks(run, &singles));
    all.extend(pairs(run, &singles));
    all.extend(super::company::own_forks(run));
    all.sort_by_key(|experiment| std::cmp::Reverse(experiment.promise));
    all
}

pub(super) fn can_pause_at(step: &Step) -> bool {
    step.act() != Act::SetEnv && !(step.act() == Act::Exit && step.is_on(Kind::Signal))
}

/// Long enough for whoever is on a timer to look twice.
pub(super) fn length(run: &Run, step: &Step) -> u64 {
    let longest = run.timers_around(step).filter_map(|timer| timer.timer).max().unwrap_or(0);
    (100 + 2 * longest.div_ceil(10_000) * 10).clamp(SHORTEST_MILLIS, LONGEST_MILLIS)
}

fn experiment(run: &Run, candidate: &Candidate) -> Experiment {
    let Candidate { promise, step, side, how } = *candidate;
    let pause = match how {
        How::Yield => run.pause(step, side, length(run, step), Until::Idle),
        How::YieldLong => run.pause(step, side, LONGEST_MILLIS, Until::Idle),
        How::Delay(millis) => run.pause(step, side, millis, Until::Elapsed),
        How::TakePort => Pause { take_port: true, ..run.pause(step, side, 1, Until::Elapsed) },
    };
    Experiment { promise, pauses: vec![pause] }
}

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
        && !(step.act() == Write && is_channel(step))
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
fn after(run: &Run, step: &Step) -> u32 {
    if step.ended.is_none() || (step.act() == Act::Exec && !step.failed()) {
        return 0;
    }
    let others = run.others_on(step);
    let is_seen =
        others.iter().any(|other| !matches!(other.act(), Act::Close | Act::Remove | Act::Dup));
    let (timed, unfinished) = (is_timed(run, step), is_unfinished(run, step));
    let shape = match step.act() {
        // Published before ready.
        _ if publishes(step) && is_seen => {
            let polled = others.iter().any(|other| other.failed() && other.began < step.began);
            let listens =
                step.act() == Act::Bind && run.after(step).take(2).any(|s| s.act() == Act::Listen);
            35 + bonus(timed || polled, 30)
                + bonus(unfinished, 20)
                + bonus(listens, 10)
                + bonus(step.act() == Act::Write, 2)
        }
        // One read taken for a whole message, or "ready" said too early.
        Act::Write if is_channel(step) && is_seen => {
            let next = run.after(step).take(SOON).find(|next| next.object == step.object);
            let goes_on = next.is_some_and(|next| next.act() == Act::Write);
            42 + bonus(goes_on, 44).max(bonus(unfinished, 40))
        }
        // A sleep as a barrier, for work that may leave no trace in system calls.
        Act::Start if run.thread != Some(step.task) => {
            36 + bonus(timed, 10) + bonus(is_slept_on(run, step), 30)
        }
        Act::Sleep => 25 + bonus(timed, 35),
        Act::Wake if step.result() > Some(0) => 42 + bonus(unfinished, 30),
        Act::Wait => 20 + bonus(is_slept_on(run, step), 40),
        // The end of a stream, taken for the end of the work.
        Act::Close if is_channel(step) && is_seen => 22 + bonus(unfinished, 20) + bonus(timed, 10),
        // The child gets ahead of its parent.
        Act::Spawn | Act::Connect | Act::Accept => 32 + bonus(timed, 20),
        // Checked, then acted on.
        Act::Look | Act::Read | Act::Open if others.iter().any(|other| publishes(other)) => {
            30 + bonus(timed, 10)
        }
        act if act.changes_something() => 12 + bonus(timed, 12),
        _ => 4 + bonus(timed, 8),
    };
    shape.max(bonus(precedes_needed_trap(run, step), 84))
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
fn before(run: &Run, step: &Step) -> u32 {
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
        // A sleep as a barrier.
        _ if publishes(step) && later.any(|other| other.act() != Act::Remove) => {
            let is_last = !run
                .on_same_object(step)
                .any(|next| next.began > step.began && next.task == step.task && publishes(next));
            25 + bonus(timed, 20) + bonus(slept_on && is_last, 36)
        }
        Act::Kill | Act::Connect => 35 + bonus(timed, 30),
        Act::Exit => 22 + bonus(slept_on, 36),
        Act::Reap | Act::Detach => 20 + bonus(timed, 25),
        Act::Look | Act::Open | Act::Read if !others.is_empty() => 14 + bonus(timed, 20),
        act if act.changes_something() => 8 + bonus(timed, 10),
        _ => 3,
    }
}

/// A port that the test bound and let go, and now needs to be still free.
fn released_port(run: &Run, step: &Step) -> u32 {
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
    bonus(released, if step.act() == Act::Bind { 100 } else { 50 })
}

/// Two clock reads across a second or an expiry.
fn second_clock_read(run: &Run, step: &Step) -> u32 {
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
    if step.call.target == target::WALL_CLOCK {
        // A file's time is a read of the wall clock too.
        let is_last = !run.after(step).any(|next| is_same_clock(&next));
        return if has_earlier { 80 + bonus(is_last, 4) } else { 45 };
    }
    let in_a_poll = run
        .before(step)
        .take(1)
        .chain(run.after(step).take(1))
        .any(|near| near.act() == Act::Sleep);
    match (has_earlier, is_incidental(step), in_a_poll) {
        (false, ..) => 0,
        (_, true, _) => 10,
        (_, _, true) => 38,
        _ => 60,
    }
}

/// Two files written in turn, whose times may be compared.
fn file_times(run: &Run, step: &Step) -> u32 {
    let creates = |step: &Step| step.act() == Act::Create && step.syscall.starts_with("open");
    let is_asked_about =
        || run.on_same_object(step).any(|s| s.act() == Act::Look && s.began > step.began);
    bonus(creates(step) && run.before(step).any(creates) && is_asked_about(), 30)
}

/// Sorts, and moves back whatever repeats a better candidate.
fn thin_out<'a>(run: &Run, mut candidates: Vec<Candidate<'a>>) -> Vec<Candidate<'a>> {
    let by_promise = |candidate: &Candidate| std::cmp::Reverse(candidate.promise);
    candidates.retain(|candidate| candidate.promise > 0);
    candidates.sort_by_key(by_promise);
    let (mut rounds, mut gaps) = (HashMap::new(), HashSet::new());
    candidates.retain_mut(|candidate| {
        let Candidate { step, side, how, .. } = *candidate;
        let round: &mut u32 =
            rounds.entry((&step.call.actor, step.act(), &step.call.target, side, how)).or_default();
        *round += 1;
        // Only code that makes no system call lies between the two ends of a gap.
        let opens_gap = if side == Side::After { Some(step) } else { run.before(step).next() };
        let is_new_gap = gaps.insert((opens_gap.map(std::ptr::from_ref), how));
        candidate.promise =
            (candidate.promise * 4 / (3 + *round) / if is_new_gap { 1 } else { 2 }).max(1);
        *round <= REPEATS
    });
    candidates.sort_by_key(by_promise);
    candidates
}

/// One task slow everywhere finds what needs several windows open, or one that no rule saw.
fn whole_tasks(run: &Run, singles: &[Candidate]) -> Vec<Experiment> {
    let mut seen = HashSet::new();
    let best = singles
        .iter()
        .filter(|single| single.how == How::Yield && !run.is_launching(single.step.task));
    let best = best.filter(|single| seen.insert(&run.recording.tasks[single.step.task].actor));
    best.map(|single| {
        let pause = Pause {
            place: Place::EverySite(run.recording.tasks[single.step.task].actor.clone()),
            moment: "after each call that changes something".into(),
            ..run.pause(single.step, Side::After, EVERY_SITE_MILLIS, Until::Idle)
        };
        Experiment { promise: single.promise / 3, pauses: vec![pause] }
    })
    .collect()
}

/// One task waits at its site until another is at its own, and then runs on while that one waits.
fn pairs(run: &Run, singles: &[Candidate]) -> Vec<Experiment> {
    // Their number grows with the square.
    const BEST: usize = 6;
    let best = || singles.iter().filter(|single| single.how == How::Yield).take(BEST);
    let all = best().flat_map(|first| best().map(move |second| (first, second)));
    all.filter(|(first, second)| first.step.task != second.step.task)
        .map(|(first, second)| {
            let mut pair = experiment(run, second);
            let until = Until::Reached(second.step.site(second.side));
            pair.pauses.push(run.pause(first.step, first.side, length(run, first.step), until));
            Experiment { promise: first.promise.min(second.promise) / 4, ..pair }
        })
        .collect()
}

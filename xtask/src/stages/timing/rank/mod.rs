//! Which pauses to try on one test, and in which order.

#[cfg(test)]
mod tests;

use super::score::{self, SOON};
use super::test_run::{TestRun, is_channel};
use crate::model::{Act, ObjectKind, Pause, Place, Side, Step, Until};
use std::collections::{HashMap, HashSet};

/// Past the default tolerance, so that whatever counts as an error is in reach of one pause.
pub(super) const SHORTEST_MILLIS: u64 = 300;
/// A test that fails only under a longer pause has a time budget that most machines keep.
pub(super) const LONGEST_MILLIS: u64 = 2000;
/// Crosses a second's boundary wherever it starts.
pub(super) const OVER_A_SECOND_MILLIS: u64 = 1100;
/// Each of the pauses at all sites of a task: more than most polls take to look again.
const EVERY_SITE_MILLIS: u64 = 60;
/// How many rounds of one loop are tried. The first is special, and a few stand for the rest.
const REPEATS: u32 = 4;

// What a score is divided by. Each says which band of `score` the best such run is to land in.
/// For a task that all others are waiting for: even a full 100 falls to the sweep's lower half.
const WAITED_FOR: u32 = 6;
/// For a child before its exec, and for a runtime's own business: the sweep.
const UNLIKELY: u32 = 4;
/// For a run that is dearer than the single pause that it is made from, and is to come after that
/// pause's rivals: the top of the sweep.
const DEARER: u32 = 3;
/// For two pauses at once, of which there are many: behind the dearer runs.
const PAIR: u32 = 4;

/// One run to make.
#[derive(Clone, Debug)]
pub(crate) struct ScoredRun {
    pub score: u32,
    /// The first is the one that matters; any others hold tasks in place for it.
    pub pauses: Vec<Pause>,
}

struct ScoredSite<'a> {
    score: u32,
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

/// The best first.
pub(super) fn scored_runs(run: &TestRun) -> Vec<ScoredRun> {
    let mut candidates = Vec::new();
    for &step in run.steps.iter().filter(|step| can_pause_at(step)) {
        let mut add = |score, side, how| candidates.push(ScoredSite { score, step, side, how });
        add(score::released_port(run, step), Side::Before, How::TakePort);
        if step.act() == Act::Clock {
            let expiry = score::second_clock_read(run, step);
            add(expiry, Side::Before, How::Delay(OVER_A_SECOND_MILLIS));
            add(expiry / DEARER, Side::Before, How::Delay(LONGEST_MILLIS + 100));
            continue;
        }
        add(score::file_times(run, step), Side::Before, How::Delay(OVER_A_SECOND_MILLIS));
        // In this run a child may have been done before its parent went on, but not in every run.
        let mut recent = run.before(step).take(SOON).take_while(|last| last.act() != Act::Reap);
        let has_just_spawned =
            step.act() == Act::Spawn || recent.any(|last| last.act() == Act::Spawn);
        if run.has_company(step) || has_just_spawned {
            // What it writes to a channel may be the very thing that the others wait for.
            let is_safe = !has_just_spawned && !is_channel(step) && run.is_waited_for(step);
            // Whoever launches a program waits for its exec, so little can overtake the child.
            let is_awaited = run.is_launching(step.task) && !step.is_on(ObjectKind::File);
            let is_unlikely = is_awaited || score::is_housekeeping(run, step);
            let share = match (is_safe, is_unlikely) {
                (true, _) => WAITED_FOR,
                (_, true) => UNLIKELY,
                _ => 1,
            };
            add(score::after(run, step) / share, Side::After, How::Yield);
            add(score::before(run, step) / share, Side::Before, How::Yield);
            add(score::long_start(step) / share, Side::After, How::YieldLong);
        }
    }
    let singles = thin_out(run, candidates);
    let mut all: Vec<ScoredRun> = singles.iter().map(|single| scored_run(run, single)).collect();
    all.extend(whole_tasks(run, &singles));
    all.extend(pairs(run, &singles));
    all.extend(super::company::own_forks(run));
    all.sort_by_key(|scored_run| std::cmp::Reverse(scored_run.score));
    all
}

pub(super) fn can_pause_at(step: &Step) -> bool {
    step.act() != Act::SetEnv && !(step.act() == Act::Exit && step.is_on(ObjectKind::Signal))
}

/// Long enough for whoever is on a timer to look twice, with 100 ms to act on what it sees. Timers
/// are rounded up to 10 ms, so that the length is the same in every run.
pub(super) fn length(run: &TestRun, step: &Step) -> u64 {
    let longest = run.timers_around(step).filter_map(|timer| timer.timer).max().unwrap_or(0);
    (100 + 2 * longest.div_ceil(10_000) * 10).clamp(SHORTEST_MILLIS, LONGEST_MILLIS)
}

fn scored_run(run: &TestRun, candidate: &ScoredSite) -> ScoredRun {
    let ScoredSite { score, step, side, how } = *candidate;
    let pause = match how {
        How::Yield => run.pause(step, side, length(run, step), Until::Idle),
        How::YieldLong => run.pause(step, side, LONGEST_MILLIS, Until::Idle),
        How::Delay(millis) => run.pause(step, side, millis, Until::Elapsed),
        How::TakePort => Pause { take_port: true, ..run.pause(step, side, 1, Until::Elapsed) },
    };
    ScoredRun { score, pauses: vec![pause] }
}

/// Sorts, and moves back whatever repeats a better candidate.
fn thin_out<'a>(run: &TestRun, mut candidates: Vec<ScoredSite<'a>>) -> Vec<ScoredSite<'a>> {
    let by_score = |candidate: &ScoredSite| std::cmp::Reverse(candidate.score);
    candidates.retain(|candidate| candidate.score > 0);
    candidates.sort_by_key(by_score);
    let (mut rounds, mut clocks, mut gaps) = (HashMap::new(), HashMap::new(), HashSet::new());
    candidates.retain_mut(|candidate| {
        let ScoredSite { step, side, how, .. } = *candidate;
        let round: &mut u32 =
            rounds.entry((&step.call.actor, step.act(), &step.call.target, side, how)).or_default();
        *round += 1;
        if step.act() == Act::Clock && !run.is_in_first_process(step) {
            // One long pause lies between all the reads before it and all those after it.
            let count: &mut u32 = clocks.entry((&step.call.target, how)).or_default();
            *count += 1;
            candidate.score /= *count;
        }
        // Only code that makes no system call lies between the two ends of a gap.
        let opens_gap = if side == Side::After { Some(step) } else { run.before(step).next() };
        let is_new_gap = gaps.insert((opens_gap.map(std::ptr::from_ref), how));
        // The second round keeps 4/5 and the fourth 4/7, which leaves them ahead of the sweep.
        candidate.score =
            (candidate.score * 4 / (3 + *round) / if is_new_gap { 1 } else { 2 }).max(1);
        *round <= REPEATS
    });
    candidates.sort_by_key(by_score);
    candidates
}

/// One task slow everywhere finds what needs several windows open, or one that no rule saw.
fn whole_tasks(run: &TestRun, singles: &[ScoredSite]) -> Vec<ScoredRun> {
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
        ScoredRun { score: single.score / DEARER, pauses: vec![pause] }
    })
    .collect()
}

/// One task waits at its site until another is at its own, and then runs on while that one waits.
fn pairs(run: &TestRun, singles: &[ScoredSite]) -> Vec<ScoredRun> {
    // Their number grows with the square.
    const BEST: usize = 6;
    let best = || singles.iter().filter(|single| single.how == How::Yield).take(BEST);
    let all = best().flat_map(|first| best().map(move |second| (first, second)));
    all.filter(|(first, second)| first.step.task != second.step.task)
        .map(|(first, second)| {
            let mut pair = scored_run(run, second);
            let until = Until::Reached(second.step.site(second.side));
            pair.pauses.push(run.pause(first.step, first.side, length(run, first.step), until));
            ScoredRun { score: first.score.min(second.score) / PAIR, ..pair }
        })
        .collect()
}

//! Which pauses in memory to try on one test, and in which order.

use super::windows::{self, Window, rivals};
use crate::model::{Pause, Recording, Side, Step, Until};
use crate::stages::timing::rank::{ScoredRun, length};
use crate::stages::timing::score::WHOLE_SHAPE;
use crate::stages::timing::test_run::TestRun;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// What is left of the score, in hundredths, for a point's best occurrence, for its last, which ends
/// a loop or a pool's work, and for two more. All but the best land behind every whole shape.
const REPEATS: [u32; 4] = [100, 68, 55, 45];

/// The same for a pair, which lands among the repeats.
const PAIR: u32 = 60;

/// How many of the best windows get pairs.
const PAIRED: usize = 8;

/// The best first. `has_failed` says that the recorded run did.
pub(super) fn scored_runs(run: &TestRun, has_failed: bool) -> Vec<ScoredRun> {
    let windows = thin_out(windows::all(run, has_failed));
    let singles =
        windows.iter().map(|it| ScoredRun { score: it.score, pauses: vec![hold(run, it)] });
    let pairs = windows.iter().take(PAIRED).flat_map(|window| pairs(run, window));
    let mut all: Vec<ScoredRun> = singles.chain(pairs).collect();
    all.sort_by_key(|it| Reverse(it.score));
    all
}

fn hold(run: &TestRun, window: &Window) -> Pause {
    run.pause(window.step, window.side, length(run, window.step), Until::Idle)
}

/// Sorts, and keeps a few occurrences of each point.
fn thin_out(mut windows: Vec<Window>) -> Vec<Window> {
    // Low occurrences come about in every run, so among near equals the first is the best.
    windows.sort_by_key(|it| (Reverse(it.score / 5), it.step.call.occurrence, it.step.began));
    let (mut order, mut by_point) = (Vec::new(), HashMap::<_, Vec<Window>>::new());
    for window in windows {
        let point = (&window.step.call.actor, &window.step.call.target, window.side);
        let alike = by_point.entry(point).or_default();
        order.extend(alike.is_empty().then_some(point));
        alike.push(window);
    }
    let mut kept = Vec::new();
    for mut alike in order.iter().filter_map(|point| by_point.remove(point)) {
        if let Some(last) = (1..alike.len()).max_by_key(|&at| alike[at].step.call.occurrence) {
            alike[1..=last].rotate_right(1);
        }
        let repeats = alike.into_iter().zip(REPEATS);
        kept.extend(repeats.map(|(it, share)| Window { score: it.score * share / 100, ..it }));
    }
    kept.sort_by_key(|it| Reverse(it.score));
    kept
}

/// A thread that used the object too early to meet the window is kept back until that is open.
fn pairs(run: &TestRun, window: &Window) -> Vec<ScoredRun> {
    /// One for each of this many threads.
    const RIVALS: usize = 2;
    let opens = window.ends[0].unwrap_or(window.step).began;
    let all = window.ends.iter().flatten().flat_map(|end| rivals(run, end));
    let mut early: Vec<&Step> =
        all.filter(|it| it.access().is_some() && it.began < opens).collect();
    early.sort_by_key(|it| Reverse(it.began));
    // Kept back in mid-lock, it would keep the window from opening.
    early.retain(|it| it.access() != Some(crate::model::Access::Unlock));
    let mut seen = HashSet::new();
    let early = early.into_iter().filter(|it| seen.insert(it.task)).take(RIVALS);
    let pair = |rival| {
        let until = Until::Reached(window.step.site(window.side));
        let wait = run.pause(rival, Side::Before, length(run, rival), until);
        ScoredRun { score: window.score * PAIR / 100, pauses: vec![hold(run, window), wait] }
    };
    early.map(pair).collect()
}

/// Windows that only opened because of `pause`, such as a wait for what the paused thread had yet to
/// do. Each makes a pair with that pause. `usual` is a run without it.
pub(super) fn opened_by(pause: &Pause, run: &TestRun, usual: &Recording) -> Vec<ScoredRun> {
    let Some(held) = run.recording.holds.first() else { return Vec::new() };
    let known: HashSet<&String> = usual.steps.iter().map(|step| &step.call.target).collect();
    let mut windows = windows::all(run, false);
    windows.retain(|it| {
        (held.began..held.ended).contains(&it.step.began)
            && it.step.call.occurrence == 1
            && it.score >= WHOLE_SHAPE
            && !known.contains(&it.step.call.target)
    });
    let pair = |window: &Window| {
        let wait = Pause { until: Until::Reached(window.step.site(window.side)), ..pause.clone() };
        ScoredRun { score: window.score, pauses: vec![hold(run, window), wait] }
    };
    windows.iter().map(pair).collect()
}

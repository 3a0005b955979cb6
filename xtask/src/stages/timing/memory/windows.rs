//! The gaps between a thread's accesses, and how likely a pause in each is to expose a race.
//!
//! Scores are in the bands of [`score`](crate::stages::timing::score). A gap is in the top band if it
//! has the [`Shape`] of a race and another thread uses the objects at its ends.

use super::Shape;
use crate::model::{Access, Act, Side, Step};
use crate::stages::timing::score::WHOLE_SHAPE;
use crate::stages::timing::test_run::TestRun;

/// Accesses of two threads that are this close nearly met. It is a few stops of the tracer.
const NEAR_US: u64 = 2000;

/// For a gap that shows no sign of a race: the top of the blind sweep.
const SWEEP: u32 = 18;

/// The place of one pause.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub score: u32,
    pub step: &'a Step,
    pub side: Side,
    /// The steps at its two ends.
    pub ends: [Option<&'a Step>; 2],
}

/// Every gap that a thread can be held in. `has_failed` says that the recorded run did.
pub(super) fn all<'a>(run: &TestRun<'a>, has_failed: bool) -> Vec<Window<'a>> {
    let mut windows = Vec::new();
    let accesses = run.steps.iter().copied().filter(|step| step.access().is_some());
    for step in accesses.filter(|step| counts(run, step, step)) {
        let last = || run.before(step).find(|last| counts(run, last, step));
        // A thread that fails in another's gap does nothing more, so that gap closes in no company.
        let failed_in_it = || has_failed && last().is_some_and(|last| run.has_company(last));
        if !run.has_company(step) && !failed_in_it() {
            continue;
        }
        let mut add = |side, ends| {
            windows.push(Window { score: score(run, step, ends, has_failed), step, side, ends });
        };
        add(Side::Before, [last(), Some(step)]);
        // A gap that ends in an access is reached from that end.
        let next = run.after(step).find(|next| counts(run, next, step));
        if next.is_none_or(|next| next.access().is_none()) && step.act().changes_something() {
            add(Side::After, [Some(step), next]);
        }
    }
    windows
}

/// Whether `other` can be an end of a gap at `step`.
pub(crate) fn counts(run: &TestRun, other: &Step, step: &Step) -> bool {
    let is_own = |step: &Step| step.code.as_ref().is_some_and(|code| code.is_own);
    match other.act() {
        // Nobody can tell, unless they ask for the count.
        Act::Memory(Access::Drop) => rivals(run, other).any(|it| it.access() == Some(Access::Load)),
        Act::Memory(Access::GetVariable) if !std::ptr::eq(other, step) => false,
        // A dependency's accesses are all inside one call of the project's.
        Act::Memory(_) => is_own(other) || !is_own(step),
        Act::Spawn | Act::Exit | Act::SetEnv => false,
        act => act.changes_something() && !act.is_incidental() && other.object.is_some(),
    }
}

/// Other threads' or tasks' steps on the object of `step`, where one of the two may change it.
pub(super) fn rivals<'a, 'r>(
    run: &'r TestRun<'a>,
    step: &'r Step,
) -> impl Iterator<Item = &'a Step> + use<'a, 'r> {
    /// Keeps ranking linear when thousands of steps are on one object.
    const MOST: usize = 200;
    let others = run.on_same_object(step).take(MOST).filter(|other| other.user() != step.user());
    others.filter(|other| !(step.only_reads() && other.only_reads()))
}

fn score(run: &TestRun, step: &Step, [last, next]: [Option<&Step>; 2], has_failed: bool) -> u32 {
    let is_shared = |end: Option<&Step>| end.is_some_and(|end| rivals(run, end).next().is_some());
    let is = |end: Option<&Step>, access| end.and_then(Step::access) == Some(access);
    let is_slept_on = run.timers_around(step).next().is_some();
    let by_shape = match (Shape::of(last, next), is_shared(last), is_shared(next)) {
        (Some(Shape::LateTask), ..) if Some(step.task) == run.thread => SWEEP,
        (Some(Shape::LateTask), ..) if is_slept_on => 110,
        (Some(Shape::LateTask), ..) => 72,
        (Some(Shape::LostWakeUp), true, _) => 92,
        (Some(Shape::CheckThenAct), true, true) if same_object(last, next) => 90,
        (Some(Shape::CheckThenAct), true, true) => 70,
        // Changing a state and then announcing it, or unlocking, is how it should be done.
        (Some(Shape::PublishedEarly), ..) if is(next, Access::Notify) => 40,
        (Some(Shape::PublishedEarly), ..) if is(next, Access::Unlock) => 35,
        (Some(Shape::PublishedEarly), true, true) if same_object(last, next) => 72,
        (Some(Shape::PublishedEarly), true, true) => 88,
        (Some(Shape::PublishedEarly), _, true) if is(last, Access::Spawn) => 66,
        (Some(Shape::PublishedEarly | Shape::CheckThenAct), true, false) => 50,
        (Some(Shape::TornRead), true, true) if !is_one_loop(last, next) => 60,
        (_, _, true) if is(next, Access::Unlock) && is_tried(run, step) => 76,
        (Some(_), _, true) => 30,
        // One worker of a pool may have had all the jobs.
        (Some(Shape::CheckThenAct | Shape::PublishedEarly | Shape::LostWakeUp), ..) => 24,
        (_, false, false) => SWEEP / 2,
        _ => SWEEP,
    };
    let late = next.filter(|next| is_unawaited(run, next));
    let by_lateness = late.map_or(0, |_| if is_slept_on { 78 } else { 74 });

    let (opens, closes) = (last.map_or(0, |it| it.began), next.map_or(u64::MAX, |it| it.began));
    let others = || [last, next].into_iter().flatten().flat_map(|end| rivals(run, end));
    let nearly_met = others().any(|other| other.began.abs_diff(step.began) < NEAR_US);
    let met = others().any(|other| (opens..closes).contains(&other.began));
    // What came about in a run that failed is the best lead that there is.
    let bonus = if has_failed && met { 40 } else { 3 * u32::from(nearly_met) };
    // The test's assertions are made on its own thread.
    let is_checked = |end: &Step| {
        rivals(run, end)
            .any(|it| Some(it.task) == run.thread && it.access().is_some_and(Access::is_read))
    };
    let is_asserted = by_shape >= WHOLE_SHAPE && [last, next].into_iter().flatten().all(is_checked);
    let score = by_shape.max(by_lateness) + bonus + 6 * u32::from(is_asserted);
    // A dependency has been tested by more people than the project has.
    if step.code.as_ref().is_some_and(|code| code.is_own) { score } else { score * 2 / 3 }
}

fn same_object(last: Option<&Step>, next: Option<&Step>) -> bool {
    last.map(|it| &it.object) == next.map(|it| &it.object)
}

fn is_one_loop(last: Option<&Step>, next: Option<&Step>) -> bool {
    last.map(|it| &it.call.target) == next.map(|it| &it.call.target)
}

fn does_not_block(step: &Step) -> bool {
    let is_a_try = step.code.as_ref().is_some_and(|code| code.callee.contains("::try_"));
    step.access() == Some(Access::Load) || is_a_try
}

/// Whether another thread only tries to take the lock that `unlock` gives back.
fn is_tried(run: &TestRun, unlock: &Step) -> bool {
    rivals(run, unlock).any(|other| other.access() == Some(Access::Lock) && does_not_block(other))
}

/// Whether the test's thread looks at what `step` changes, with the step's thread still alive.
fn is_unawaited(run: &TestRun, step: &Step) -> bool {
    let changes = step.act().changes_something() || step.access() == Some(Access::Lock);
    let ends = run.of_task(step.task).last().filter(|last| last.act() == Act::Exit);
    let is_early_look = |look: &Step| {
        let has_slept = run.before(look).take(4).any(|last| last.act() == Act::Sleep);
        Some(look.task) == run.thread
            && (does_not_block(look) || look.access() == Some(Access::Lock))
            && (has_slept || ends.is_none_or(|end| end.began > look.began))
    };
    changes && step.access() != Some(Access::Unlock) && rivals(run, step).any(is_early_look)
}

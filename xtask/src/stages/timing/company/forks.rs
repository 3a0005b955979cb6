//! A descriptor caught in another thread's fork.

use super::overlap::{Overlap, TestPause, Window, time_for, wait_for};
use super::{FEW, Others, Participant};
use crate::model::{Act, Pause, Side, Step, Until};
use crate::stages::timing::rank::{self, ScoredRun};
use crate::stages::timing::test_run::{TestRun, is_channel};
use crate::tracer::target;

/// The descriptor and its later use are both in the recording, which is a whole shape and more.
const SCORE: u32 = 90;

/// Moments at which the test has a descriptor open that it later needs to be closed everywhere.
pub(super) fn exposed_descriptors<'a>(run: &TestRun<'a>) -> Vec<(Window<'a>, String)> {
    let exposure = |step: &'a Step| {
        let later = |wanted: &dyn Fn(&Step) -> bool| {
            run.on_same_object(step).any(|other| other.began > step.began && wanted(other))
        };
        let name = &step.call.target;
        let (side, words) = match step.act() {
            Act::Create => {
                let rename = run.after(step).take(FEW * 2).find(|next| next.act() == Act::Rename);
                let runs =
                    |file: &Step| run.on_same_object(file).any(|other| other.act() == Act::Exec);
                (runs(step) || rename.is_some_and(runs)).then_some(())?;
                (Side::After, format!("has {name} open for writing"))
            }
            // Whoever asks next may be a program that the test runs, or a look into /proc.
            Act::Lock if later(&|other| other.act() == Act::Close) => {
                (Side::After, format!("holds the lock on {name} ({})", step.syscall))
            }
            Act::Bind
                if later(&|other| {
                    other.act() == Act::Bind || (other.act() == Act::Connect && other.failed())
                }) =>
            {
                (
                    Side::After,
                    "has a socket bound to the port or path that it will release (bind)".into(),
                )
            }
            Act::Close
                if is_channel(step)
                    && later(&|other| other.act() == Act::Write && other.failed()) =>
            {
                (Side::Before, "has a pipe or socket open that it will close".into())
            }
            _ => return None,
        };
        Some((Window { score: SCORE, step, side }, words))
    };
    let own =
        run.steps.iter().copied().filter(|step| run.is_in_first_process(step) && !step.failed());
    own.filter_map(exposure).take(FEW).collect()
}

/// For each of the test's forks: the last step before it, and the child's start.
fn forks<'a>(run: &TestRun<'a>) -> impl Iterator<Item = (&'a Step, &'a Step)> {
    let is_fork = |step: &&Step| {
        step.act() == Act::Spawn
            && step.call.target == target::PROCESS
            && run.is_in_first_process(step)
    };
    run.steps.iter().copied().filter(is_fork).filter_map(|fork| {
        // At the call itself, the C library holds the allocator's locks.
        let steady = |step: &&Step| rank::can_pause_at(step) && !step.act().is_incidental();
        Some((run.before(fork).find(steady)?, run.child_start(fork)?))
    })
}

/// The child's pause, the forker's and the holder's: a fork lands in the window and lingers.
fn caught(
    holder: &TestRun,
    (window, words): &(Window, String),
    forker: &TestRun,
    (last, start): (&Step, &Step),
) -> [Pause; 3] {
    let child = Window { score: 0, step: start, side: Side::After };
    let moment = format!(
        "between its fork and its exec, forked while {} {words}",
        holder.who(window.step.task)
    );
    [
        Pause { moment, ..forker.pause(start, Side::After, time_for(holder), Until::Idle) },
        wait_for(forker, (last, Side::After), holder, *window),
        wait_for(holder, (window.step, window.side), forker, child),
    ]
}

/// A descriptor caught in a fork by another thread of the same test.
pub(crate) fn own_forks(run: &TestRun) -> Vec<ScoredRun> {
    let mut scored_runs = Vec::new();
    for exposed in exposed_descriptors(run) {
        for fork in forks(run).filter(|(last, _)| last.task != exposed.0.step.task).take(FEW) {
            scored_runs
                .push(ScoredRun { score: SCORE, pauses: caught(run, &exposed, run, fork).into() });
        }
    }
    scored_runs
}

pub(super) fn overlaps((host, part): (usize, &Participant), others: &Others) -> Vec<Overlap> {
    if part.exposed.is_empty() {
        return Vec::new();
    }
    // Any fork will do, so take the test that is easiest to read.
    let forkers =
        others.iter().filter_map(|(test, other)| Some((*test, other, forks(other.run).next()?)));
    let forker = forkers.min_by_key(|(_, other, _)| (other.exposed.len(), other.run.steps.len()));
    let Some((guest, other, fork)) = forker else { return Vec::new() };
    let overlap = |exposed: &(Window, String)| {
        let [child, forker, holder] = caught(part.run, exposed, other.run, fork);
        let pauses = [(guest, child, guest), (guest, forker, host), (host, holder, guest)];
        let pauses = pauses.map(|(test, pause, awaits)| TestPause { test, pause, awaits }).into();
        Overlap { score: exposed.0.score, host, guests: vec![guest], pauses }
    };
    part.exposed.iter().map(overlap).collect()
}

//! As many seeded runs of a test as one trial can hold.

use crate::hunt::{Knowledge, TestId};
use crate::model::{Drawn, Forks, Outcome, Provocation, RandomSource, Randomness, StageId, Trial};
use std::time::Duration;

/// Ten times what it takes to start a batch. A lead has to wait for those in progress.
const LONGEST: Duration = Duration::from_millis(120);

/// No fork was measured to take less, so a batch need not list more runs than fit at this pace.
const FASTEST_FORK: Duration = Duration::from_micros(400);

/// Tracing makes a run cost about this many plain ones.
const TRACING_COST: u32 = 2;

/// The first is the run proper, and the others are forks that come before it.
#[derive(Default)]
pub(super) struct Batch {
    runs: Vec<Randomness>,
    within: Duration,
}

/// Forks share their files, so they need protection. And a slow test gains nothing from them.
pub(super) fn can_fork(known: &Knowledge, test: TestId) -> bool {
    let state = &known.tests[test];
    known.binary(test).target.is_libtest()
        && !known.is_unprotected(test)
        && !state.fails_in_forks
        && state.took() < LONGEST / 2
}

/// For how long a batch that may take `time` is likely to take up one job.
pub(super) fn cost(known: &Knowledge, test: TestId, time: Duration) -> Duration {
    let forks = if can_fork(known, test) { time.min(LONGEST) } else { Duration::ZERO };
    known.cost(&[test]) * TRACING_COST + forks
}

pub(super) fn single(known: &Knowledge, test: TestId, randomness: &Randomness) -> Trial {
    known.trial(test, [Provocation::Random(randomness.clone())])
}

impl Batch {
    /// Of the first of `runs`, and as many more as may fit into `time`.
    pub(super) fn new(
        known: &Knowledge,
        test: TestId,
        runs: impl Iterator<Item = Randomness>,
        time: Duration,
    ) -> Batch {
        let within = if can_fork(known, test) { time.min(LONGEST) } else { Duration::ZERO };
        let forks = within.div_duration_f64(FASTEST_FORK) as usize;
        Batch { runs: runs.take(1 + forks).collect(), within }
    }

    /// Whether it is one run that any plain run could have been.
    pub(super) fn is_one_seed(&self) -> bool {
        matches!(&self.runs[..], [only] if only.overrides.is_empty())
    }

    pub(super) fn trial(&self, known: &Knowledge, test: TestId) -> Trial {
        let trial = single(known, test, &self.runs[0]);
        if self.runs.len() == 1 {
            return trial;
        }
        let forks = Some(Forks { runs: self.runs[1..].to_vec(), within: self.within });
        let limit = trial.limit + self.within + known.tests[test].took();
        Trial { forks, limit, backtraces: false, ..trial }
    }

    /// Each run that was made, in that order, and whether it failed. Counts the forks as runs.
    pub(super) fn results(
        mut self,
        known: &mut Knowledge,
        test: TestId,
        ran: &Outcome,
    ) -> Vec<(Randomness, bool)> {
        let forks = ran.trace.as_ref().map_or(&[][..], |trace| &trace.draws.forks_failed);
        *known.tests[test].runs.entry(StageId::Random).or_default() += forks.len() as u64;
        let proper = self.runs.remove(0);
        // A fork that hangs leaves no time for the run proper.
        let is_known = ran.passed() || ran.failed() && !(ran.hung && forks.last() == Some(&true));
        let proper = is_known.then(|| (proper, ran.failed()));
        self.runs.into_iter().zip(forks.iter().copied()).chain(proper).collect()
    }
}

/// Every draw of the run that can change what the test does.
pub(super) fn draws(ran: &Outcome) -> impl Iterator<Item = &Drawn> {
    let all = ran.trace.iter().flat_map(|trace| &trace.draws.made);
    all.filter(|drawn| drawn.source != RandomSource::Malloc)
}

/// The draws that not every test makes.
pub(super) fn own_draws<'a>(
    known: &Knowledge,
    test: TestId,
    ran: &'a Outcome,
) -> impl Iterator<Item = &'a Drawn> + use<'a> {
    let is_libtest = known.binary(test).target.is_libtest();
    draws(ran).filter(move |drawn| match drawn.source {
        RandomSource::AtRandom => false,
        RandomSource::HashKeys => !(is_libtest && drawn.by_leader),
        _ => true,
    })
}

//! Making trials: what a run needs, how long it may take and what it is likely to cost.

use super::{Cost, Knowledge, TestId};
use crate::model::{Provocation, Trial};
use std::time::Duration;

/// How long a test may take before any run of it has passed.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// That limit is a share of the budget, but never less than it takes to see a deadlock.
const LEAST_FIRST_LIMIT: Duration = Duration::from_secs(3);

/// The limit while searching: a time, and a multiple of the baseline on top. It is tight because
/// nothing is named on its word alone.
const QUICK: (Duration, u32) = (Duration::from_secs(1), 4);

/// The limit for a test that has just hung, unless it is still at work.
const HURRIED: (Duration, u32) = (Duration::from_millis(100), 2);

/// The limit that a run must exceed for a hang to be believed.
const PATIENT: (Duration, u32) = (Duration::from_secs(5), 10);

/// A plain run has no control to tell a hang from a stalled machine, so it gets this much more for
/// as long as it is not blocked.
const OVERTIME: Duration = Duration::from_secs(30);

/// How many times slower a run may be under contention or a wrapper.
const HEAVY: u32 = 8;

/// How many sleeping runs may be in progress for each job.
pub(super) const SLEEPERS_PER_JOB: u32 = 16;

/// About what the hunt itself spends on a run: its files, its keeper and reading its output.
const OVERHEAD: Duration = Duration::from_millis(2);

impl Knowledge {
    /// A run of `test` with what it needs to pass, and `extra`.
    pub(crate) fn trial(
        &self,
        test: TestId,
        extra: impl IntoIterator<Item = Provocation>,
    ) -> Trial {
        let state = &self.tests[test];
        let provocations = state.needs.iter().cloned().chain(extra).collect();
        let mut trial = Trial::new(state.index, provocations, Duration::ZERO);
        trial.protection = state.protection;
        if trial.has(&Provocation::WholeBinary) {
            let others = self.binary(test).tests.clone().map(|other| &self.tests[other]);
            trial.skip = others.filter(|it| it.is_disruptive).map(|it| it.name.clone()).collect();
        }
        let is_plain = self.is_plain(&trial);
        if is_plain && state.is_live() {
            trial.overtime = OVERTIME;
        }
        // To kill an unprotected run may cost the user a file that it would have put back.
        let is_patient = is_plain || state.is_slow || self.is_unprotected(test);
        trial.limit = self.limit(&trial, if is_patient { PATIENT } else { QUICK });
        trial
    }

    /// The same with the limit after which it has surely hung.
    pub(crate) fn patient(&self, trial: Trial) -> Trial {
        Trial { limit: self.limit(&trial, PATIENT).max(trial.limit), ..trial }
    }

    /// Minimising and confirming a hang takes a dozen of them, so these runs end once they are late
    /// and blocked.
    pub(crate) fn hurried(&self, trial: Trial) -> Trial {
        let limit = self.limit(&trial, HURRIED).min(trial.limit);
        Trial { limit, overtime: trial.limit - limit, ..trial }
    }

    /// For a run that is expected to fail, and may do so by hanging.
    pub(crate) fn impatient(&self, trial: Trial) -> Trial {
        Trial { limit: self.limit(&trial, QUICK), overtime: Duration::ZERO, ..trial }
    }

    fn limit(&self, trial: &Trial, (floor, times): (Duration, u32)) -> Duration {
        let Some(usual) = self.usual_time(trial) else { return self.first_limit(trial) };
        let limit = floor + usual * times;
        let heavy = self.chosen.among(&trial.provocations).any(|one| one.is_heavy());
        steadfast_fixtures::scaled(if heavy { limit * HEAVY } else { limit })
    }

    /// How long the tests of `trial` take one after another, as far as is known.
    pub(super) fn usual_time(&self, trial: &Trial) -> Option<Duration> {
        let subject = self.id(trial.subject);
        let is_virtual = trial.has(&Provocation::VirtualTime);
        let alone = |test: TestId| Some(self.usual(test, is_virtual)?.took);
        let binary = self.binary(subject);
        if trial.has(&Provocation::WholeBinary) {
            let members = binary.tests.clone().filter(|&test| !self.tests[test].is_disruptive);
            return binary.took.or_else(|| members.map(alone).sum());
        }
        let company = trial.provocations.iter().filter_map(Provocation::companion);
        let company = company.map(|name| alone(self.named(subject, name)?));
        let sum: Option<Duration> = company.chain([alone(subject)]).sum();
        // A test that needs another has both in its baseline.
        sum.or(binary.took).or_else(|| alone(subject).filter(|_| self.is_plain(trial)))
    }

    /// The limit for tests that have never been seen to pass. One that hangs must leave the budget
    /// to the others, unless it is unprotected and so not safe to kill.
    fn first_limit(&self, trial: &Trial) -> Duration {
        let may_cut = !self.is_patient && !self.is_unprotected(self.id(trial.subject));
        let share = self.options.budget.filter(|_| may_cut).map(|budget| budget / 3);
        self.timeout().min(share.map_or(Duration::MAX, |share| share.max(LEAST_FIRST_LIMIT)))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.options.timeout.unwrap_or_else(|| steadfast_fixtures::scaled(DEFAULT_TIMEOUT))
    }

    pub(super) fn is_plain(&self, trial: &Trial) -> bool {
        trial.provocations == self.tests[self.id(trial.subject)].needs
    }

    /// For how long a run of these tests is likely to take up one job.
    pub(crate) fn cost(&self, tests: &[TestId]) -> Duration {
        tests.iter().filter_map(|&test| self.tests[test].usual).sum::<Cost>().job_time()
    }
}

impl Cost {
    /// For how long a run takes up one job. One that sleeps shares it with others.
    pub(crate) fn job_time(self) -> Duration {
        self.cpu.max(self.took / SLEEPERS_PER_JOB) + OVERHEAD
    }
}

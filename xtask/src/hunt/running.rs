//! Making trials, running them and keeping count.

use super::{CaseId, Hunt};
use crate::exec::Stop;
use crate::model::{Outcome, Provocation, Stage, Status, Trial};
use std::collections::HashMap;
use std::time::Duration;

/// How long a test may take before any run of it has passed.
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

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

impl Hunt {
    /// A run of `case` with what it needs to pass, and `extra`.
    pub(crate) fn trial(
        &self,
        case: CaseId,
        extra: impl IntoIterator<Item = Provocation>,
    ) -> Trial {
        let provocations = self.test(case).needs.iter().cloned().chain(extra).collect();
        let mut trial = Trial::new(self.place(case), provocations, Duration::ZERO);
        if trial.has(&Provocation::WholeBinary) {
            trial.skip = self.binaries[trial.subject.0].disruptive.iter().cloned().collect();
        }
        let plain = self.is_plain(&trial);
        if plain && self.test(case).tried.contains(&Stage::Baseline) {
            trial.overtime = OVERTIME;
        }
        let patient = self.cases[case].slow || plain;
        trial.limit = self.limit(&trial, if patient { PATIENT } else { QUICK });
        trial
    }

    /// The limit after which `trial` has surely hung.
    pub(crate) fn patient_limit(&self, trial: &Trial) -> Duration {
        self.limit(trial, PATIENT).max(trial.limit)
    }

    /// Minimising and confirming a hang takes a dozen of them, so these runs end once they are late
    /// and blocked.
    pub(super) fn hurried(&self, trial: Trial) -> Trial {
        let limit = self.limit(&trial, HURRIED).min(trial.limit);
        Trial { limit, overtime: trial.limit - limit, ..trial }
    }

    pub(super) fn quick_limit(&self, trial: &Trial) -> Duration {
        self.limit(trial, QUICK)
    }

    fn limit(&self, trial: &Trial, (floor, times): (Duration, u32)) -> Duration {
        let Some(usual) = self.usual_time(trial) else { return self.first_limit() };
        let limit = floor + usual * times;
        let heavy = self.lab.menu().among(&trial.provocations).any(|one| one.is_heavy());
        steadfast_fixtures::scaled(if heavy { limit * HEAVY } else { limit })
    }

    /// How long the tests of `trial` take one after another, as far as is known.
    fn usual_time(&self, trial: &Trial) -> Option<Duration> {
        let (target, tests) = (trial.subject.0, &self.targets[trial.subject.0].tests);
        let alone = |test: &String| self.baseline(self.case_of(target, test)?);
        let whole = self.binaries[target].took;
        if trial.has(&Provocation::WholeBinary) {
            let runs = |test: &&String| !trial.skip.contains(test);
            return whole.or_else(|| tests.iter().filter(runs).map(alone).sum());
        }
        let company = trial.provocations.iter().filter_map(Provocation::companion);
        let sum: Option<Duration> = company.chain([&tests[trial.subject.1]]).map(alone).sum();
        // A test that needs another has both in its baseline.
        sum.or(whole).or_else(|| self.is_plain(trial).then(|| alone(&tests[trial.subject.1]))?)
    }

    /// The limit for a test that has never been seen to pass. One that hangs must leave the budget
    /// to the others.
    pub(super) fn first_limit(&self) -> Duration {
        self.timeout().min(self.options.budget.map_or(Duration::MAX, |budget| budget / 3))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.options.timeout.unwrap_or_else(|| steadfast_fixtures::scaled(DEFAULT_TIMEOUT))
    }

    fn subject(&self, trial: &Trial) -> Option<CaseId> {
        self.by_place.get(&trial.subject).copied()
    }

    fn is_plain(&self, trial: &Trial) -> bool {
        self.subject(trial).is_some_and(|case| trial.provocations == self.test(case).needs)
    }

    /// Runs `trial` with no other run active.
    pub(crate) fn run_alone(&mut self, trial: Trial) -> Result<Outcome, Stop> {
        let outcome = self.lab.alone(&self.targets[trial.subject.0], trial.clone())?;
        self.count(&trial, &outcome, true)?;
        Ok(outcome)
    }

    /// Keeps `width` trials running for as long as `next` has any, and hands each to `done` as it
    /// ends. `next` is asked again after every `done`. Both may run trials alone, but not sweep.
    pub(crate) fn drive<S, J>(
        &mut self,
        width: usize,
        state: &mut S,
        mut next: impl FnMut(&mut Hunt, &mut S) -> Option<(J, Trial)>,
        mut done: impl FnMut(&mut Hunt, &mut S, J, Trial, Outcome) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut jobs = HashMap::new();
        loop {
            if self.lab.in_progress() < width
                && let Some((job, trial)) = next(self, state)
            {
                if width == 1 || self.is_exclusive(&trial) {
                    let outcome = self.run_alone(trial.clone())?;
                    done(self, state, job, trial, outcome)?;
                } else {
                    jobs.insert(self.lab.start(&self.targets[trial.subject.0], trial)?, job);
                }
            } else if self.lab.in_progress() > 0 {
                let (ticket, trial, outcome) = self.lab.next()?;
                self.count(&trial, &outcome, false)?;
                if let Some(job) = jobs.remove(&ticket) {
                    done(self, state, job, trial, outcome)?;
                }
            } else {
                return Ok(());
            }
        }
    }

    /// [`Hunt::drive`] over a list. A job's trial is made when its turn comes, so it takes account
    /// of what has been found by then.
    pub(crate) fn sweep<J>(
        &mut self,
        jobs: impl IntoIterator<Item = J>,
        make: impl Fn(&Hunt, &J) -> Option<Trial>,
        mut done: impl FnMut(&mut Hunt, J, Trial, Outcome) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.drive(
            self.options.jobs,
            &mut jobs.into_iter(),
            |hunt, jobs| jobs.find_map(|job| make(hunt, &job).map(|trial| (job, trial))),
            |hunt, _, job, trial, outcome| done(hunt, job, trial, outcome),
        )
    }

    fn is_exclusive(&self, trial: &Trial) -> bool {
        let has_company = trial.provocations.iter().any(|provocation| {
            provocation.companion().is_some() || *provocation == Provocation::WholeBinary
        });
        self.subject(trial).is_some_and(|case| self.cases[case].is_exclusive())
            || has_company && self.binaries[trial.subject.0].exclusive
    }

    fn count(&mut self, trial: &Trial, outcome: &Outcome, alone: bool) -> Result<(), Stop> {
        let others = outcome.others.iter().filter(|(_, status)| *status != Status::Unknown);
        let others = others.filter_map(|(test, _)| self.case_of(trial.subject.0, test));
        for case in others.chain(self.subject(trial)).collect::<Vec<_>>() {
            self.report.tests[case].runs += 1;
            *self.cases[case].runs_in.entry(self.stage).or_default() += 1;
        }
        if let Some(case) = self.subject(trial) {
            let plain = self.is_plain(trial);
            let disturbs = !plain && !outcome.passed()
                || trial.provocations.iter().any(|one| matches!(one, Provocation::Interrupt(_)));
            let disturbed = std::mem::replace(&mut self.cases[case].disturbed, disturbs);
            if plain && let Some(failure) = outcome.failure() {
                self.keep_failure(case, failure);
            }
            if plain && alone && !disturbed {
                self.tally(case, outcome);
            }
        }
        self.tick(outcome.took)
    }

    /// How many runs the test has had in the stage that is in progress.
    pub(crate) fn runs_in_stage(&self, case: CaseId) -> u64 {
        self.cases[case].runs_in.get(&self.stage).copied().unwrap_or(0)
    }
}

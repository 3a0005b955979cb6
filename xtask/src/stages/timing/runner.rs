//! Makes the paused runs: their limits, and those that a follow-up makes alone.

use super::schedule::Schedule;
use crate::exec::Stop;
use crate::hunt::{Cost, Hunt, Knowledge, TestId};
use crate::model::{Outcome, Recording, Trial};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// Enough to raise a suspicion.
    Short,
    /// Enough to believe in a hang.
    Full,
}

/// What earlier traced runs say about later ones.
#[derive(Default)]
pub(super) struct Past {
    /// What each test's recorded run cost.
    pub costs: HashMap<TestId, Cost>,
    /// The tests that have hung, or failed only after the short limit, which so will do from now on.
    hangs: HashSet<TestId>,
}

impl Past {
    fn cost(&self, schedule: &Schedule) -> Cost {
        let paused =
            Cost { took: Duration::from_millis(schedule.delay_millis()), ..Cost::default() };
        let tests = schedule.tests().filter_map(|test| self.costs.get(&test).copied());
        let real: Cost = tests.chain([paused]).sum();
        if schedule.is_virtual { Cost { took: real.cpu, ..real } } else { real }
    }

    /// How long the run takes if it passes.
    pub(super) fn usual_time(&self, schedule: &Schedule) -> Duration {
        self.cost(schedule).took
    }

    pub(super) fn job_time(&self, schedule: &Schedule) -> Duration {
        self.cost(schedule).job_time()
    }

    pub(super) fn trial(
        &self,
        known: &Knowledge,
        schedule: &Schedule,
        patience: Patience,
    ) -> Trial {
        let trial =
            known.trial(schedule.test, schedule.provocations(|test| &known.tests[test].name));
        let trial = if patience == Patience::Full { known.patient(trial) } else { trial };
        // A pause is not skipped while another task computes.
        let paused = Duration::from_millis(schedule.delay_millis());
        Trial {
            limit: trial.limit + self.usual_time(schedule).max(paused),
            backtraces: false,
            ..trial
        }
    }
}

pub(super) struct Runner<'a, 'h> {
    pub hunt: &'a mut Hunt<'h>,
    pub past: &'a mut Past,
}

impl Runner<'_, '_> {
    pub(super) fn name(&self, test: TestId) -> &str {
        &self.hunt.known.tests[test].name
    }

    pub(super) fn tolerance_millis(&self) -> u64 {
        self.hunt.known.options.tolerance.as_millis() as u64
    }

    pub(super) fn trial(&self, schedule: &Schedule, patience: Patience) -> Trial {
        self.past.trial(&self.hunt.known, schedule, patience)
    }

    pub(super) fn alone(
        &mut self,
        schedule: &Schedule,
        patience: Patience,
        record: bool,
    ) -> Result<Outcome, Stop> {
        // Only a recorded run can become a finding's sample.
        let trial = Trial { record, backtraces: record, ..self.trial(schedule, patience) };
        let outcome = self.hunt.run_alone(&trial)?;
        if patience == Patience::Full && self.is_late(schedule, &outcome) {
            self.past.hangs.insert(schedule.test);
        }
        Ok(outcome)
    }

    /// Whether it hung, or failed only after the short limit.
    pub(super) fn is_late(&self, schedule: &Schedule, ran: &Outcome) -> bool {
        ran.hung || ran.failed() && ran.took > self.trial(schedule, Patience::Short).limit
    }

    /// A run whose hang, if it hangs, can be believed.
    pub(super) fn settled(&mut self, schedule: &Schedule) -> Result<Outcome, Stop> {
        let outcome = self.alone(schedule, Patience::Short, false)?;
        if outcome.hung && !self.past.hangs.contains(&schedule.test) {
            return self.alone(schedule, Patience::Full, false);
        }
        Ok(outcome)
    }

    /// For counting, where a paused run and its control must be held to the same measure.
    pub(super) fn fails(&mut self, schedule: &Schedule) -> Result<bool, Stop> {
        Ok(failed_after_its_pause(&self.settled(schedule)?))
    }

    /// The same for a control, which must not pass for having missed a pause.
    pub(super) fn control_fails(&mut self, control: &Schedule) -> Result<bool, Stop> {
        Ok(self.settled(control)?.failed())
    }

    /// How long each further run takes that fails as `failing` did.
    pub(super) fn cost_of_failing(&self, schedule: &Schedule, failing: &Outcome) -> Duration {
        if self.is_late(schedule, failing) {
            self.trial(schedule, Patience::Short).limit
        } else {
            failing.took
        }
    }
}

/// Whether no task came to the pause that matters. A failure is then not its doing: the other pauses
/// of an overlap that never came about have only held the tests up.
pub(super) fn missed_its_pause(outcome: &Outcome) -> bool {
    outcome.trace.as_ref().is_some_and(|trace| trace.reached.first() == Some(&false))
}

pub(super) fn failed_after_its_pause(outcome: &Outcome) -> bool {
    outcome.failed() && !missed_its_pause(outcome)
}

pub(super) fn recording(outcome: &Outcome) -> Option<&Recording> {
    outcome.trace.as_ref().map(|trace| &trace.recording)
}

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
pub(super) struct Memory {
    /// What each test's recorded run cost.
    pub costs: HashMap<TestId, Cost>,
    /// The tests that have hung, or failed only after the short limit, which so will do from now on.
    hangs: HashSet<TestId>,
}

impl Memory {
    fn cost(&self, schedule: &Schedule) -> Cost {
        let paused =
            Cost { took: Duration::from_millis(schedule.delay_millis()), ..Cost::default() };
        schedule.tests().filter_map(|test| self.costs.get(&test).copied()).chain([paused]).sum()
    }

    /// How long the run takes if it passes.
    pub(super) fn usual_time(&self, schedule: &Schedule) -> Duration {
        self.cost(schedule).took
    }

    pub(super) fn job_time(&self, schedule: &Schedule) -> Duration {
        self.cost(schedule).job_time()
    }

    /// The same for its first run, which may be in virtual time.
    pub(super) fn search_time(&self, known: &Knowledge, schedule: &Schedule) -> Duration {
        let tests: Vec<TestId> = schedule.tests().collect();
        match known.virtual_time(&tests) {
            Some(_) => known.search_cost(&tests),
            None => self.job_time(schedule),
        }
    }

    /// The run in virtual time, if its tests mostly sleep. A pause may well be skipped too, but
    /// not while another task computes.
    pub(super) fn virtual_trial(&self, known: &Knowledge, schedule: &Schedule) -> Option<Trial> {
        let mut provocations = schedule.provocations(|test| &known.tests[test].name);
        provocations.push(known.virtual_time(&Vec::from_iter(schedule.tests()))?);
        let trial = known.trial(schedule.test, provocations);
        Some(Trial { limit: trial.limit + Duration::from_millis(schedule.delay_millis()), ..trial })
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
        Trial { limit: trial.limit + self.usual_time(schedule), backtraces: false, ..trial }
    }
}

pub(super) struct Runner<'a, 'h> {
    pub hunt: &'a mut Hunt<'h>,
    pub memory: &'a mut Memory,
}

impl Runner<'_, '_> {
    pub(super) fn name(&self, test: TestId) -> &str {
        &self.hunt.known.tests[test].name
    }

    pub(super) fn tolerance_millis(&self) -> u64 {
        self.hunt.known.options.tolerance.as_millis() as u64
    }

    pub(super) fn trial(&self, schedule: &Schedule, patience: Patience) -> Trial {
        self.memory.trial(&self.hunt.known, schedule, patience)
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
            self.memory.hangs.insert(schedule.test);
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
        if outcome.hung && !self.memory.hangs.contains(&schedule.test) {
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

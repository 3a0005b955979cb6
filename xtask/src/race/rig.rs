//! Makes the search's runs on the hunt's lab.

use super::setup::Setup;
use crate::hunt::{CaseId, Hunt};
use crate::lab::{Outcome, Stop, Trial};
use std::collections::HashMap;
use std::time::Duration;

/// Paused runs mostly wait, so each core can carry this many.
const RUNS_PER_JOB: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// Enough to raise a suspicion.
    Short,
    /// Enough to believe in a hang.
    Full,
}

/// What a test's recorded run cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub took: Duration,
    pub cpu: Duration,
}

pub(super) struct Rig<'h> {
    pub hunt: &'h mut Hunt,
    pub costs: HashMap<CaseId, Cost>,
}

impl Rig<'_> {
    pub(super) fn name(&self, case: CaseId) -> &str {
        &self.hunt.test(case).name
    }

    pub(super) fn tolerance_millis(&self) -> u64 {
        self.hunt.options.tolerance.as_millis() as u64
    }

    fn cost(&self, setup: &Setup) -> Cost {
        let costs = setup.others().chain([setup.case]).filter_map(|case| self.costs.get(&case));
        costs.fold(Cost::default(), |sum, cost| Cost {
            took: sum.took + cost.took,
            cpu: sum.cpu + cost.cpu,
        })
    }

    /// How long the run takes if it passes.
    pub(super) fn usual_time(&self, setup: &Setup) -> Duration {
        self.cost(setup).took + Duration::from_millis(setup.delay_millis())
    }

    pub(super) fn trial(&self, setup: &Setup, patience: Patience) -> Trial {
        let mut trial = self.hunt.trial(setup.case, setup.provocations(|case| self.name(case)));
        if patience == Patience::Full {
            trial.limit = self.hunt.patient_limit(&trial);
        }
        trial.limit += self.usual_time(setup);
        trial
    }

    pub(super) fn alone(
        &mut self,
        setup: &Setup,
        patience: Patience,
        record: bool,
    ) -> Result<Outcome, Stop> {
        self.hunt.run_alone(Trial { record, ..self.trial(setup, patience) })
    }

    /// Runs them several at once, and gives their outcomes in the same order.
    pub(super) fn together(&mut self, setups: &[&Setup]) -> Result<Vec<Outcome>, Stop> {
        let busy: Duration = setups.iter().map(|setup| self.cost(setup).cpu).sum();
        let all: Duration = setups.iter().map(|setup| self.usual_time(setup)).sum();
        let per_job = (all.as_micros() / busy.as_micros().max(1)).clamp(1, RUNS_PER_JOB.into());
        // One job is how a user says that runs must not overlap.
        let jobs = self.hunt.options.jobs;
        let width = if jobs == 1 { 1 } else { jobs * per_job as usize };

        let trials: Vec<Trial> =
            setups.iter().map(|setup| self.trial(setup, Patience::Short)).collect();
        let mut outcomes: Vec<Outcome> = setups.iter().map(|_| Outcome::default()).collect();
        let done = |_: &mut Hunt, _: &mut _, index: usize, _, outcome| {
            outcomes[index] = outcome;
            Ok(())
        };
        self.hunt.drive(
            width,
            &mut trials.into_iter().enumerate(),
            |_, trials| trials.next(),
            done,
        )?;
        Ok(outcomes)
    }

    /// How many runs to make before looking at what they show.
    pub(super) fn batch(&self) -> usize {
        self.hunt.options.jobs * RUNS_PER_JOB as usize * 2
    }
}

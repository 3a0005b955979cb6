//! Makes the search's runs on the hunt's lab.

use super::setup::Setup;
use crate::exec::Stop;
use crate::hunt::{CaseId, Hunt};
use crate::model::{Outcome, Recording, Trial};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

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
    /// The tests that have outlasted the full limit, so that the short one will do from now on.
    hangs: HashSet<CaseId>,
    /// When the round stops looking for failures.
    pub ends: Option<Instant>,
}

impl Rig<'_> {
    /// A round leaves a fifth of the budget's rest to the stages after it.
    pub(super) fn for_round(hunt: &mut Hunt) -> Rig<'_> {
        let ends = hunt.lab.time_left().map(|left| Instant::now() + left / 5 * 4);
        Rig { hunt, costs: HashMap::new(), hangs: HashSet::new(), ends }
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        self.ends.map(|ends| ends.saturating_duration_since(Instant::now()))
    }

    pub(super) fn has_time(&self) -> bool {
        self.time_left() != Some(Duration::ZERO)
    }

    pub(super) fn name(&self, case: CaseId) -> &str {
        &self.hunt.test(case).name
    }

    pub(super) fn tolerance_millis(&self) -> u64 {
        self.hunt.options.tolerance.as_millis() as u64
    }

    fn cost(&self, setup: &Setup) -> Cost {
        let costs = setup.cases().filter_map(|case| self.costs.get(&case));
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
        trial(self.hunt, setup, self.usual_time(setup), patience)
    }

    pub(super) fn alone(
        &mut self,
        setup: &Setup,
        patience: Patience,
        record: bool,
    ) -> Result<Outcome, Stop> {
        let outcome = self.hunt.run_alone(Trial { record, ..self.trial(setup, patience) })?;
        if outcome.hung && patience == Patience::Full {
            self.hangs.insert(setup.case);
        }
        Ok(outcome)
    }

    /// A run whose hang, if it hangs, can be believed.
    pub(super) fn settled(&mut self, setup: &Setup) -> Result<Outcome, Stop> {
        let outcome = self.alone(setup, Patience::Short, false)?;
        if outcome.hung && !self.hangs.contains(&setup.case) {
            return self.alone(setup, Patience::Full, false);
        }
        Ok(outcome)
    }

    /// For counting, where a paused run and its control must be held to the same measure.
    pub(super) fn fails(&mut self, setup: &Setup) -> Result<bool, Stop> {
        Ok(self.settled(setup)?.failed())
    }

    /// How long each further run takes that fails as `failing` did.
    pub(super) fn cost_of_failing(&self, setup: &Setup, failing: &Outcome) -> Duration {
        if failing.hung { self.trial(setup, Patience::Short).limit } else { failing.took }
    }

    /// How many of these to run at once.
    pub(super) fn width<'a>(&self, setups: impl Iterator<Item = &'a Setup> + Clone) -> usize {
        let busy: Duration = setups.clone().map(|setup| self.cost(setup).cpu).sum();
        let all: Duration = setups.map(|setup| self.usual_time(setup)).sum();
        let per_job = (all.as_micros() / busy.as_micros().max(1)).clamp(1, RUNS_PER_JOB.into());
        // One job is how a user says that runs must not overlap.
        let jobs = self.hunt.options.jobs;
        if jobs == 1 { 1 } else { jobs * per_job as usize }
    }

    /// Runs them several at once, and gives their outcomes in the same order.
    pub(super) fn together(&mut self, setups: &[Setup]) -> Result<Vec<Outcome>, Stop> {
        let width = self.width(setups.iter());
        let trials: Vec<Trial> =
            setups.iter().map(|setup| self.trial(setup, Patience::Short)).collect();
        let mut outcomes: Vec<Outcome> = setups.iter().map(|_| Outcome::default()).collect();
        let done = |_: &mut Hunt, _: &mut _, index: usize, _, outcome| {
            outcomes[index] = outcome;
            Ok(())
        };
        let trials = &mut trials.into_iter().enumerate();
        self.hunt.drive(width, trials, |_, trials| trials.next(), done)?;
        Ok(outcomes)
    }
}

/// Whether no task came to the pause that matters. A failure is then not its doing: the other pauses
/// of a scene that never came about have only held the tests up.
pub(super) fn missed_its_pause(outcome: &Outcome) -> bool {
    outcome.trace.as_ref().is_some_and(|trace| trace.reached.first() == Some(&false))
}

pub(super) fn failed_after_its_pause(outcome: &Outcome) -> bool {
    outcome.failed() && !missed_its_pause(outcome)
}

pub(super) fn recording(outcome: &Outcome) -> Option<&Recording> {
    outcome.trace.as_ref().map(|trace| &trace.recording)
}

/// A run of `setup` that takes `usual_time` if it passes.
pub(super) fn trial(hunt: &Hunt, setup: &Setup, usual_time: Duration, patience: Patience) -> Trial {
    let mut trial = hunt.trial(setup.case, setup.provocations(|case| &hunt.test(case).name));
    if patience == Patience::Full {
        trial.limit = hunt.patient_limit(&trial);
    }
    trial.limit += usual_time;
    trial
}

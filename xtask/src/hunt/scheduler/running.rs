//! The runs in progress, and whether there is room for one more.

use super::joint::Part;
use crate::exec::{Executor, Ticket};
use crate::hunt::trials::SLEEPERS_PER_JOB;
use crate::hunt::{TestId, Urgency};
use crate::model::Trial;
use std::collections::BTreeMap;
use std::time::Duration;

/// A look at a run's processes costs a few reads of `/proc`, so quick runs are spared it, and a run
/// that was awake is looked at again only after this long.
const AWAKE_FOR: Duration = Duration::from_millis(15);

/// The first look waits until the run has had the processor time that it is expected to use, but
/// no longer than this.
const FIRST_LOOK_BY: Duration = Duration::from_millis(100);

/// The time between two looks at a run that was asleep, of which there may be dozens.
const ASLEEP_FOR: Duration = Duration::from_millis(100);

/// For a shorter one, waiting costs less than the doubt that an overlap leaves.
const LONG_SLEEP: Duration = Duration::from_secs(3);

pub(super) struct Run {
    /// All are about one test.
    pub parts: Vec<Part>,
    pub trial: Trial,
    /// Whether no other run has been active since it began.
    pub is_alone: bool,
    must_stay_alone: bool,
    expected_end: Duration,
    is_asleep: bool,
    next_look: Duration,
}

impl Run {
    pub(super) fn test(&self) -> TestId {
        self.parts[0].offer.test
    }
}

#[derive(Default)]
pub(super) struct Running(BTreeMap<Ticket, Run>);

impl Running {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, test: TestId) -> bool {
        self.0.values().any(|run| run.test() == test)
    }

    pub(super) fn has_essential(&self) -> bool {
        self.0.values().any(|run| run.parts[0].offer.urgency == Urgency::Essential)
    }

    /// `times` are now, and how long the run is likely to take.
    pub(super) fn add(
        &mut self,
        ticket: Ticket,
        (parts, trial): (Vec<Part>, Trial),
        (now, usual): (Duration, Duration),
        must_stay_alone: bool,
    ) {
        self.note_overlap();
        let next_look = now + AWAKE_FOR + parts[0].offer.cost.min(FIRST_LOOK_BY);
        let run = Run {
            parts,
            trial,
            is_alone: self.is_empty(),
            must_stay_alone,
            expected_end: now + usual,
            is_asleep: false,
            next_look,
        };
        self.0.insert(ticket, run);
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Run> {
        self.0.remove(&ticket)
    }

    /// Finds out which of them are asleep, where that is due.
    pub(super) fn look(&mut self, executor: &dyn Executor) {
        let now = executor.now();
        for (&ticket, run) in self.0.iter_mut().filter(|(_, run)| run.next_look <= now) {
            run.is_asleep = executor.is_asleep(ticket);
            run.next_look = now + if run.is_asleep { ASLEEP_FOR } else { AWAKE_FOR };
        }
    }

    /// Whether fewer than `jobs` runs are using a processor.
    pub(super) fn has_room(&self, jobs: usize) -> bool {
        self.0.len() < jobs * SLEEPERS_PER_JOB as usize
            && !self.0.values().any(|run| run.must_stay_alone)
            && self.0.values().filter(|run| !run.is_asleep).count() < jobs
    }

    /// About how long a lead has to wait for the runs in progress, if it has to. One that is late
    /// is taken to stay so for as long again.
    ///
    /// A lead on a `tolerant` test need not wait for another test's long sleep: whatever that holds,
    /// it holds against the controls too.
    pub(super) fn time_to_drain(
        &self,
        now: Duration,
        tolerant: Option<TestId>,
    ) -> Option<Duration> {
        let left = |run: &Run| run.expected_end.abs_diff(now);
        let can_stay = |run: &Run| {
            let is_another = tolerant.is_some_and(|test| test != run.test());
            is_another && run.is_asleep && !run.must_stay_alone && left(run) > LONG_SLEEP
        };
        self.0.values().filter(|run| !can_stay(run)).map(left).max()
    }

    /// Says that a lead has run beside them.
    pub(super) fn note_overlap(&mut self) {
        self.0.values_mut().for_each(|run| run.is_alone = false);
    }
}

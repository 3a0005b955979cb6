//! The runs in progress, and whether there is room for one more.

use super::lane::Rank;
use crate::exec::{Executor, Ticket};
use crate::hunt::stage::Offer;
use crate::hunt::trials::SLEEPERS_PER_JOB;
use crate::hunt::{TestId, Urgency};
use crate::model::Trial;
use std::collections::BTreeMap;
use std::time::Duration;

/// A look at a run's processes costs a few reads of `/proc`, so quick runs are spared it, and a run
/// that was awake is looked at again only after this long.
const AWAKE_FOR: Duration = Duration::from_millis(15);

/// Likewise for one that was asleep, of which there may be dozens.
const ASLEEP_FOR: Duration = Duration::from_millis(100);

pub(super) struct Run {
    pub lane: usize,
    pub rank: Rank,
    pub offer: Offer,
    pub trial: Trial,
    /// Whether no other run has been active since it began.
    pub is_alone: bool,
    must_stay_alone: bool,
    expected_end: Duration,
    is_asleep: bool,
    next_look: Duration,
}

#[derive(Default)]
pub(super) struct Running(BTreeMap<Ticket, Run>);

impl Running {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, test: TestId) -> bool {
        self.0.values().any(|run| run.offer.test == test)
    }

    pub(super) fn has_essential(&self) -> bool {
        self.0.values().any(|run| run.offer.urgency == Urgency::Essential)
    }

    /// `times` are now, and how long the run is likely to take.
    pub(super) fn add(
        &mut self,
        ticket: Ticket,
        (lane, rank): (usize, Rank),
        (offer, trial): (Offer, Trial),
        (now, usual): (Duration, Duration),
        must_stay_alone: bool,
    ) {
        self.0.values_mut().for_each(|run| run.is_alone = false);
        let run = Run {
            lane,
            rank,
            offer,
            trial,
            is_alone: self.is_empty(),
            must_stay_alone,
            expected_end: now + usual,
            is_asleep: false,
            next_look: now + AWAKE_FOR,
        };
        self.0.insert(ticket, run);
    }

    pub(super) fn remove(&mut self, ticket: Ticket) -> Option<Run> {
        self.0.remove(&ticket)
    }

    /// Whether fewer than `jobs` runs are using a processor.
    pub(super) fn has_room(&mut self, executor: &dyn Executor, jobs: usize) -> bool {
        let is_full = self.0.len() >= jobs * SLEEPERS_PER_JOB as usize;
        if is_full || self.0.values().any(|run| run.must_stay_alone) {
            return false;
        }
        let now = executor.now();
        for (&ticket, run) in self.0.iter_mut().filter(|(_, run)| run.next_look <= now) {
            run.is_asleep = executor.is_asleep(ticket);
            run.next_look = now + if run.is_asleep { ASLEEP_FOR } else { AWAKE_FOR };
        }
        self.0.values().filter(|run| !run.is_asleep).count() < jobs
    }

    /// About how long it would take for them all to end. One that is late is taken to stay so for
    /// as long again.
    pub(super) fn time_to_drain(&self, now: Duration) -> Duration {
        self.0.values().map(|run| run.expected_end.abs_diff(now)).max().unwrap_or_default()
    }
}

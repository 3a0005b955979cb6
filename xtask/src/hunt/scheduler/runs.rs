//! Starting the stages' runs, and telling the stages what came of them.

use super::joint::{self, Part, Settled};
use super::lane::Rank;
use super::pass::Scheduler;
use crate::exec::{Stop, Ticket};
use crate::hunt::{Aspect, Cost};
use crate::model::Outcome;
use std::time::Duration;

/// How long a wait for a run may last before the scheduler looks again at what could start.
const LOOK_EVERY: Duration = Duration::from_millis(15);

impl Scheduler<'_, '_> {
    /// Starts the offer, with any that can share its run.
    pub(super) fn start(&mut self, lane: usize, rank: Rank) -> Result<(), Stop> {
        let Some(first) = self.take_part(lane, rank) else { return Ok(()) };
        let test = first.offer.test;
        let mut parts = vec![first];
        let lanes = if self.kept_apart.contains(&test) { 0 } else { self.lanes.len() };
        for lane in 0..lanes {
            let fits = |aspect: Aspect| {
                parts.iter().all(|part| part.offer.aspect.is_some_and(|it| it.goes_with(aspect)))
            };
            let rank = self.lanes[lane].runs.to_join(test, fits);
            parts.extend(rank.and_then(|rank| self.take_part(lane, rank)));
        }
        let (known, trial) = (&self.hunt.known, joint::trial(&parts));
        let times = (self.hunt.now(), known.usual_time(&trial).unwrap_or_default());
        let alone = known.runs_alone(test);
        let ticket = self.hunt.start(&trial)?;
        self.running.add(ticket, (parts, trial), times, alone);
        Ok(())
    }

    /// Takes an offer with its run, unless that has lost its point.
    fn take_part(&mut self, at: usize, rank: Rank) -> Option<Part> {
        let (lane, mut offers) = (&mut self.lanes[at], Vec::new());
        let mut offer = lane.runs.take(rank);
        let trial = match &offer.repeat {
            Some(repeat) => Some(repeat.trial.clone()),
            None => lane.stage.start(&self.hunt.known, &mut *offer.work, (self.pass, &mut offers)),
        };
        self.accept(at, rank.group, offers);
        let Some(trial) = trial else {
            self.close_all(at, offer.test, &offer.others);
            return None;
        };
        // Until the true cost is known, so that no stage starts a burst of runs on credit.
        self.lanes[at].runs.spent += offer.cost;
        Some(Part { lane: at, rank, offer, trial })
    }

    pub(super) fn wait(&mut self) -> Result<(), Stop> {
        if let Some((ticket, outcome)) = self.hunt.executor.wait(LOOK_EVERY)? {
            self.learn(ticket, outcome);
        }
        Ok(self.hunt.tell()?)
    }

    pub(super) fn learn(&mut self, ticket: Ticket, mut outcome: Outcome) {
        let Some(run) = self.running.remove(ticket) else { return };
        let (known, test) = (&mut self.hunt.known, run.test());
        let cost = match known.runs_alone(test) {
            true => outcome.took * known.options.jobs as u32,
            false => Cost::of(&outcome).job_time(),
        };
        for part in &run.parts {
            let spent = &mut self.lanes[part.lane].runs.spent;
            *spent = *spent - part.offer.cost + cost / run.parts.len() as u32;
        }
        let stage = self.lanes[run.parts[0].lane].traits.id;
        known.observe(stage, &run.trial, &mut outcome, run.is_alone);
        if run.parts.len() > 1 && !outcome.passed() {
            self.kept_apart.insert(test);
        }
        let Settled { done, again } = joint::settle(run.parts, outcome);
        for Part { lane, rank, offer, .. } in again {
            self.lanes[lane].runs.put(rank, offer);
        }
        for (Part { lane, rank, offer, .. }, outcome) in done {
            let (stage, mut offers) = (&mut self.lanes[lane].stage, Vec::new());
            stage.learn(&mut self.hunt.known, offer.work, outcome, (self.pass, &mut offers));
            self.accept(lane, rank.group, offers);
            self.close_all(lane, offer.test, &offer.others);
        }
    }
}

//! One pass over some tests, by every stage at once.

use super::lane::{Lane, Rank};
use super::running::Running;
use crate::exec::Stop;
use crate::hunt::stage::Offer;
use crate::hunt::{AnyStage, Event, Health, Hunt, Pass, TestId, Urgency};
use crate::model::StageId;
use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

/// How often the stages are asked for more work while they have some, and the estimate is renewed.
const PLAN_EVERY: Duration = Duration::from_millis(50);
const ESTIMATE_EVERY: Duration = Duration::from_millis(500);

/// How many offers of a queue are looked through for one that can start beside the runs in progress.
const LOOK_THROUGH: usize = 64;

/// A lead cannot be set aside half-way, so one that would take more than this part of the time left
/// waits until all else is done.
const LONGEST_LEAD: u32 = 4;

pub(super) struct Scheduler<'a, 'h> {
    pub hunt: &'a mut Hunt<'h>,
    pub pass: Pass,
    tests: &'a [TestId],
    pub lanes: Vec<Lane<'a>>,
    pub running: Running,
    /// The tests for which a joint run has not passed. The next is likely to be in vain too.
    pub kept_apart: HashSet<TestId>,
    /// How much work is left before a test is through a stage. No entry means none.
    pub open: HashMap<(TestId, StageId), u32>,
    pub began: Duration,
    /// The time that essential leads have taken, which counts against no stage's share.
    pub essential: Duration,
}

#[derive(Clone, Copy)]
struct Pick {
    lane: usize,
    is_lead: bool,
    rank: Rank,
    /// For a lead that has to wait for the runs in progress: about how long.
    drain: Option<Duration>,
}

/// Ends when no stage has any more to offer for `tests`.
pub(super) fn run(
    hunt: &mut Hunt,
    stages: &mut [Box<dyn AnyStage>],
    tests: &[TestId],
    pass: Pass,
) -> Result<(), Stop> {
    if hunt.known.has_explained_log() {
        return Ok(());
    }
    let (mut lanes, mut open) = (Vec::new(), HashMap::new());
    for stage in stages {
        let (Some(size), id) = (stage.group_size(pass), stage.traits().id) else { continue };
        let is_due = |&test: &TestId| {
            let state = &hunt.known.tests[test];
            let is_done = match pass {
                Pass::Plan => state.tried.contains(&id),
                Pass::Thorough => state.thorough.contains(&id),
                Pass::Again(_) => false,
            };
            !is_done && !hunt.known.is_excused(test, id)
        };
        let pending: VecDeque<TestId> = tests.iter().copied().filter(is_due).collect();
        pending.iter().for_each(|&test| *open.entry((test, id)).or_default() += 1);
        lanes.push(Lane::new(&mut **stage, pending, size));
    }
    let (began, running) = (hunt.now(), Running::default());
    let mut scheduler = Scheduler {
        hunt,
        pass,
        tests,
        lanes,
        running,
        kept_apart: HashSet::new(),
        open,
        began,
        essential: Duration::ZERO,
    };
    let ended = scheduler.work();
    scheduler.estimate();
    let leads = scheduler.lanes.iter().flat_map(|lane| lane.leads.offers.values());
    for (test, failure) in leads.filter_map(|lead| Some((lead.test, lead.failure.as_ref()?))) {
        scheduler.hunt.known.tests[test].keep_failure(failure);
    }
    ended
}

impl Scheduler<'_, '_> {
    fn work(&mut self) -> Result<(), Stop> {
        let (mut next_plan, mut next_estimate) = (self.began, self.began);
        let mut is_overtime = false;
        while !self.open.is_empty() && !self.hunt.known.has_explained_log() {
            let now = self.hunt.now();
            if now >= next_plan {
                self.plan(false);
                next_plan = now + PLAN_EVERY;
            }
            if now >= next_estimate {
                self.estimate();
                next_estimate = now + ESTIMATE_EVERY;
            }
            self.running.look(self.hunt.executor);
            let mut pick = self.choose();
            if self.hunt.is_over_budget() {
                pick = pick.filter(|pick| pick.rank.urgency == Urgency::Essential);
                if pick.is_none() && !self.running.has_essential() {
                    return Err(Stop::BudgetSpent);
                }
                if !std::mem::replace(&mut is_overtime, true) {
                    self.hunt.reporter.event(Event::Overtime);
                }
            }
            let jobs = self.hunt.known.options.jobs;
            let is_last = pick.is_none_or(|pick| pick.rank.urgency == Urgency::Last);
            match pick {
                _ if is_last && !is_overtime && self.plan(self.running.is_empty()) => {}
                Some(pick) if self.is_pointless(pick) => {
                    let offer = self.lanes[pick.lane].queue(pick.is_lead).take(pick.rank);
                    self.close_all(pick.lane, offer.test, &offer.others);
                }
                Some(pick) if pick.is_lead && pick.drain.is_none() => self.follow(pick)?,
                Some(pick) if !pick.is_lead && self.running.has_room(jobs) => {
                    self.start(pick.lane, pick.rank)?;
                }
                None if self.running.is_empty() => break,
                _ => self.wait()?,
            }
        }
        Ok(())
    }

    /// Lets each stage that is short of work plan for more tests. Says whether any did.
    fn plan(&mut self, is_idle: bool) -> bool {
        let (now, mut has_planned) = (self.hunt.now(), false);
        for at in 0..self.lanes.len() {
            let traits = self.lanes[at].traits;
            let is_awaited =
                |id| id == StageId::Baseline || id == StageId::Timing && traits.waits_for_recording;
            let mut awaited = self.lanes.iter().filter(|lane| is_awaited(lane.traits.id));
            let has_runs_on_offer = awaited.any(|lane| !lane.runs.offers.is_empty());
            loop {
                let (known, open) = (&self.hunt.known, &self.open);
                let is_ready = |test: TestId| {
                    let awaits =
                        |stage: StageId| stage != traits.id && open.contains_key(&(test, stage));
                    let lacks_recording =
                        traits.waits_for_recording && known.tests[test].ruled_out.is_none();
                    !(awaits(StageId::Baseline) || lacks_recording && awaits(StageId::Timing))
                };
                // What one stage plans now can make more tests ready for the next.
                let moment = (now, is_idle && !has_planned);
                let awaits_its_turn = |test| has_runs_on_offer && !self.running.has(test);
                let group = self.lanes[at].next_group(known, is_ready, awaits_its_turn, moment);
                let Some(group) = group else { break };
                self.plan_group(at, &group);
                has_planned = true;
            }
        }
        has_planned
    }

    fn plan_group(&mut self, at: usize, group: &[TestId]) {
        let (id, known) = (self.lanes[at].traits.id, &mut self.hunt.known);
        let is_first =
            self.lanes.iter().all(|lane| lane.traits.id != id || lane.planned.is_empty());
        let lane = &mut self.lanes[at];
        let can_run = |&test: &TestId| {
            (id == StageId::Baseline || known.tests[test].is_live()) && !known.has_explained(test)
        };
        let fit: Vec<TestId> = group.iter().copied().filter(can_run).collect();
        let mut offers = Vec::new();
        if !fit.is_empty() {
            if is_first && self.pass == Pass::Plan {
                self.hunt.reporter.event(Event::StageBegan(id, fit.len() + lane.pending.len()));
            }
            lane.planned.extend(&fit);
            lane.stage.plan(known, &fit, (self.pass, &mut offers));
        }
        let number = lane.groups;
        self.accept(at, number, offers);
        group.iter().for_each(|&test| self.close(test, id));
    }

    /// The next work by the rule of fair shares.
    fn choose(&self) -> Option<Pick> {
        let (known, jobs) = (&self.hunt.known, self.hunt.known.options.jobs as u32);
        let mut best = None;
        for (at, lane) in self.lanes.iter().enumerate() {
            let share = lane.traits.share * known.share_factor(lane.traits.id);
            let mut consider = |pick: Pick, urgency, is_twice, spent: Duration| {
                let key = (urgency, is_twice, spent / share);
                if best.is_none_or(|(best, _)| key < best) {
                    best = Some((key, pick));
                }
            };
            if let Some((&rank, lead)) = lane.leads.offers.first_key_value() {
                let left = self.hunt.time_left().filter(|_| rank.urgency == Urgency::Normal);
                let is_too_long = left.is_some_and(|left| lead.cost > left / LONGEST_LEAD);
                let urgency = if is_too_long { Urgency::Last } else { rank.urgency };
                // The jobs stand idle while the runs in progress end, which is the lead's doing.
                let drain = self.time_to_drain(lane, lead.test);
                let spent = lane.leads.spent + drain.unwrap_or_default() * jobs;
                consider(Pick { lane: at, is_lead: true, rank, drain }, urgency, false, spent);
            }
            let near = || {
                let near = lane.runs.offers.iter().take(LOOK_THROUGH);
                near.filter(|(_, run)| self.running.is_empty() || !known.runs_alone(run.test))
            };
            // A test overlaps itself only if there is nothing else to do: it may use a fixed name.
            let is_twice = |run: &Offer| run.others.is_empty() && self.running.has(run.test);
            let first = near().find(|(_, run)| !is_twice(run)).or_else(|| near().next());
            if let Some((&rank, run)) = first {
                let pick = Pick { lane: at, is_lead: false, rank, drain: None };
                consider(pick, rank.urgency, is_twice(run), lane.runs.spent);
            }
        }
        best.map(|(_, pick)| pick)
    }

    /// About how long a lead on `test` has to wait for the runs in progress, if it has to.
    fn time_to_drain(&self, lane: &Lane, test: TestId) -> Option<Duration> {
        // The baseline has no control: what fails there must have failed by itself.
        let is_tolerant = lane.traits.id != StageId::Baseline && !self.hunt.known.runs_alone(test);
        self.running.time_to_drain(self.hunt.now(), is_tolerant.then_some(test))
    }

    /// Whether the offer is only for tests whose logged failures have their cause by now.
    fn is_pointless(&self, pick: Pick) -> bool {
        let lane = &self.lanes[pick.lane];
        let offer = &if pick.is_lead { &lane.leads } else { &lane.runs }.offers[&pick.rank];
        offer.others.iter().chain([&offer.test]).all(|&test| self.hunt.known.has_explained(test))
    }

    fn follow(&mut self, pick: Pick) -> Result<(), Stop> {
        let (mut offers, began) = (Vec::new(), self.hunt.now());
        let lane = &mut self.lanes[pick.lane];
        let lead = lane.leads.take(pick.rank);
        self.hunt.stage = lane.traits.id;
        self.hunt.is_essential = lead.urgency == Urgency::Essential;
        self.hunt.has_the_machine = self.running.is_empty();
        self.running.note_overlap();
        let ended = lane.stage.follow_up(self.hunt, lead.work, (self.pass, &mut offers));
        match self.hunt.is_essential {
            true => self.essential += self.hunt.now() - began,
            false => {
                lane.leads.spent += (self.hunt.now() - began) * self.hunt.known.options.jobs as u32
            }
        }
        self.accept(pick.lane, pick.rank.group, offers);
        match ended {
            Ok(()) => self.close_all(pick.lane, lead.test, &lead.others),
            Err(_) => {
                lead.failure.inspect(|it| self.hunt.known.tests[lead.test].keep_failure(it));
            }
        }
        for (ticket, outcome) in std::mem::take(&mut self.hunt.ended_meanwhile) {
            self.learn(ticket, outcome);
        }
        match ended {
            // Essential work may be left.
            Ok(()) | Err(Stop::BudgetSpent) => Ok(self.hunt.tell()?),
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn accept(&mut self, lane: usize, group: usize, offers: Vec<Offer>) {
        let id = self.lanes[lane].traits.id;
        for mut offer in offers {
            // After the plan, each search gets the run just as it wants it.
            offer.aspect.take_if(|_| self.pass != Pass::Plan || !offer.others.is_empty());
            for &test in offer.others.iter().chain([&offer.test]) {
                *self.open.entry((test, id)).or_default() += 1;
            }
            self.lanes[lane].push(offer, group);
        }
    }

    pub(super) fn close_all(&mut self, lane: usize, test: TestId, others: &[TestId]) {
        let id = self.lanes[lane].traits.id;
        others.iter().chain([&test]).for_each(|&test| self.close(test, id));
    }

    /// Counts off one piece of work. With the last, the test is through the stage.
    fn close(&mut self, test: TestId, stage: StageId) {
        let Some(left) = self.open.get_mut(&(test, stage)) else { return };
        *left -= 1;
        if *left > 0 {
            return;
        }
        self.open.remove(&(test, stage));
        let is_cut_short = stage != StageId::Baseline && self.hunt.known.has_explained(test);
        let is_excused = is_cut_short || self.hunt.known.is_excused(test, stage);
        let state = &mut self.hunt.known.tests[test];
        let is_settled =
            state.is_live() || stage == StageId::Baseline && state.health == Health::Broken;
        // A test that was only company in this pass has not been through it.
        if is_settled && !is_excused && self.tests.binary_search(&test).is_ok() {
            match self.pass {
                Pass::Plan => state.tried.insert(stage),
                Pass::Thorough | Pass::Again(_) => state.thorough.insert(stage),
            };
        }
    }
}

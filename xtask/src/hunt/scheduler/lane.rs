//! One stage's part in one pass: the tests that it has yet to plan for, and its offers.

use crate::hunt::stage::{Offer, Traits};
use crate::hunt::{AnyStage, Aspect, Knowledge, TestId, Urgency};
use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// A stage plans for more tests once it has fewer runs than this on offer. That keeps memory small,
/// and a budget that ends early has still taken some tests all the way.
const ENOUGH_ON_OFFER: usize = 64;

/// Offers can be joined only while they are all there, so a stage with such offers plans this far
/// ahead: a few for each of the tests that are recorded as one group.
const ENOUGH_TO_JOIN: usize = 512;

/// A group goes ahead without its slow tests once no other has become ready for this long, and
/// for two runs of its quickest.
const WAIT_FOR_STRAGGLERS: Duration = Duration::from_secs(1);

/// How far past a group's worth of tests the search for ready ones goes.
const LOOK_AHEAD: usize = 256;

/// Offers are taken in this order: urgent ones, then those for earlier groups, then the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub urgency: Urgency,
    pub group: usize,
    score: Reverse<u32>,
    number: usize,
}

#[derive(Default)]
pub(super) struct Queue {
    pub offers: BTreeMap<Rank, Offer>,
    /// Those that may be joined, by their test.
    joinable: BTreeMap<(TestId, Rank), Aspect>,
    /// The time that its work has taken, added up over the jobs.
    pub spent: Duration,
    /// What its offers were expected to cost: all of them, and those that have been taken.
    pub offered: Duration,
    pub taken: Duration,
}

impl Queue {
    pub(super) fn put(&mut self, rank: Rank, offer: Offer) {
        self.offered += offer.cost;
        self.joinable.extend(offer.aspect.map(|aspect| ((offer.test, rank), aspect)));
        self.offers.insert(rank, offer);
    }

    pub(super) fn take(&mut self, rank: Rank) -> Offer {
        let offer = self.offers.remove(&rank).expect("only what is on offer is chosen");
        self.joinable.remove(&(offer.test, rank));
        self.taken += offer.cost;
        offer
    }

    /// The best offer for `test` that `fits` into a joint run.
    pub(super) fn to_join(&self, test: TestId, fits: impl Fn(Aspect) -> bool) -> Option<Rank> {
        let first = Rank { urgency: Urgency::Essential, group: 0, score: Reverse(0), number: 0 };
        let mut own = self.joinable.range((test, first)..).take_while(|((it, _), _)| *it == test);
        own.find(|(_, aspect)| fits(**aspect)).map(|(&(_, rank), _)| rank)
    }
}

pub(super) struct Lane<'a> {
    pub stage: &'a mut dyn AnyStage,
    pub traits: Traits,
    pub runs: Queue,
    pub leads: Queue,
    /// Sorted, and so binary by binary.
    pub pending: VecDeque<TestId>,
    group_size: usize,
    pub groups: usize,
    /// How many tests were ready for a group that was not full, and since when.
    waiting: Option<(usize, Duration)>,
    offers: usize,
    /// The tests that it has planned for.
    pub planned: Vec<TestId>,
}

impl<'a> Lane<'a> {
    pub(super) fn new(stage: &'a mut dyn AnyStage, pending: VecDeque<TestId>, size: usize) -> Self {
        Lane {
            traits: stage.traits(),
            stage,
            runs: Queue::default(),
            leads: Queue::default(),
            pending,
            group_size: size,
            groups: 0,
            waiting: None,
            offers: 0,
            planned: Vec::new(),
        }
    }

    pub(super) fn queue(&mut self, is_lead: bool) -> &mut Queue {
        if is_lead { &mut self.leads } else { &mut self.runs }
    }

    pub(super) fn push(&mut self, offer: Offer, group: usize) {
        self.offers += 1;
        let rank = Rank {
            urgency: offer.urgency,
            group,
            score: Reverse(offer.score),
            number: self.offers,
        };
        self.queue(offer.is_lead).put(rank, offer);
    }

    /// Takes the next tests to plan for, if it needs more and they are ready. With `is_idle`,
    /// nothing is running that could make any more of them so. A test that `awaits_its_turn` is not
    /// slow: the jobs have been busy with other work.
    pub(super) fn next_group(
        &mut self,
        known: &Knowledge,
        is_ready: impl Fn(TestId) -> bool,
        awaits_its_turn: impl Fn(TestId) -> bool,
        (now, is_idle): (Duration, bool),
    ) -> Option<Vec<TestId>> {
        let enough = if self.runs.joinable.is_empty() { ENOUGH_ON_OFFER } else { ENOUGH_TO_JOIN };
        if self.runs.offers.len() >= enough {
            return None;
        }
        let near = || self.pending.iter().copied().take(self.group_size.saturating_add(LOOK_AHEAD));
        let binary = &known.binary(near().find(|&test| is_ready(test))?).tests;
        let (mut group, stragglers): (Vec<_>, Vec<_>) =
            near().filter(|test| binary.contains(test)).partition(|&test| is_ready(test));
        if group.len() < self.group_size && !stragglers.is_empty() && !is_idle {
            // Each part of a group is filled up with neighbours, so a needless split is dear.
            let is_held_up = !stragglers.iter().all(|&test| awaits_its_turn(test));
            let waiting = self.waiting.filter(|(ready, _)| is_held_up && *ready == group.len());
            let (_, since) = *self.waiting.insert(waiting.unwrap_or((group.len(), now)));
            let usual =
                group.iter().map(|&test| known.tests[test].took()).min().unwrap_or_default();
            if now < since + WAIT_FOR_STRAGGLERS + usual * 2 {
                return None;
            }
        }
        group.truncate(self.group_size);
        let end = self.pending.partition_point(|test| Some(test) <= group.last());
        let passed_over = self.pending.drain(..end).filter(|it| group.binary_search(it).is_err());
        for test in passed_over.collect::<Vec<_>>().into_iter().rev() {
            self.pending.push_front(test);
        }
        (self.waiting, self.groups) = (None, self.groups + 1);
        Some(group)
    }

    /// The job time that it still needs, where `run` gives that of a plain run of a test.
    pub(super) fn work_left(&self, run: impl Fn(TestId) -> Duration, jobs: u32) -> Duration {
        // The guesses count for this much work, so that one odd test does not set the estimate.
        const GUESS: Duration = Duration::from_millis(100);
        let (runs, leads) = (&self.runs, &self.leads);
        let dearer = (runs.spent + GUESS).div_duration_f64(runs.taken + GUESS);
        let on_offer =
            (runs.offered - runs.taken).mul_f64(dearer) + (leads.offered - leads.taken) * jobs;
        let so_far = runs.spent + leads.spent + on_offer + GUESS * self.traits.runs;
        let planned: Duration = self.planned.iter().map(|&test| run(test)).sum();
        let pending: Duration = self.pending.iter().map(|&test| run(test)).sum();
        on_offer + pending.mul_f64(so_far.div_duration_f64(planned + GUESS))
    }
}

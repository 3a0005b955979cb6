//! What the scheduler asks of a way of provoking tests.

use super::{Hunt, Knowledge, TestId};
use crate::exec::Stop;
use crate::model::{Failure, Outcome, StageId, Trial};
use std::any::Any;
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::Duration;

/// How deep the search is. Every test has one pass before any has the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// A cheap look from every stage, after which a test is `steady`.
    Plan,
    /// All that a stage knows to try. A hunt with no budget ends after it.
    Thorough,
    /// What depends on luck, again with other seeds, for as long as the budget lasts. From 1.
    Again(u64),
}

impl Pass {
    /// The seed for this pass of a hunt that has `seed`.
    pub(crate) fn seed(self, seed: u64) -> u64 {
        let round = if let Pass::Again(round) = self { round } else { 0 };
        fastrand::Rng::with_seed(seed.wrapping_add(round)).u64(..)
    }
}

/// A stage offers work and learns from it. It never decides when, or whether, the work is done.
pub(crate) trait Stage: Sized + 'static {
    /// One run, which may overlap others.
    type Experiment: 'static;
    /// Work that needs the machine to itself: mostly, finding the cause of a failure.
    type Lead: 'static;

    /// The step of the plan that it is, or is a part of.
    const ID: StageId;
    /// Its share of the time against the other stages', for as long as they all have work.
    const SHARE: u32;
    /// About how many runs it gives a test in the plan, for the first estimates.
    const RUNS: u32;
    /// Whether it should wait for what a recorded run rules out.
    const WAITS_FOR_RECORDING: bool = false;

    /// How many tests of one binary it plans for at once. `None` if it has no part in the pass.
    fn group_size(&self, pass: Pass) -> Option<usize>;

    /// Offers the first work for `group`, which is sorted. Outside the baseline they all pass.
    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>);

    /// The run for an experiment whose turn has come, unless it has lost its point by now.
    fn start(
        &mut self,
        known: &Knowledge,
        experiment: &mut Self::Experiment,
        agenda: &mut Agenda<Self>,
    ) -> Option<Trial>;

    fn learn(
        &mut self,
        known: &mut Knowledge,
        experiment: Self::Experiment,
        outcome: Outcome,
        agenda: &mut Agenda<Self>,
    );

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Self::Lead,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop>;
}

/// Takes a stage's offers.
pub(crate) struct Agenda<'a, S> {
    pub pass: Pass,
    offers: &'a mut Vec<Offer>,
    stage: PhantomData<S>,
}

/// A test is through a stage once no offer that names it is left.
pub(crate) struct Offer {
    pub(super) work: Box<dyn Any>,
    pub(super) is_lead: bool,
    pub(super) test: TestId,
    pub(super) others: Rc<[TestId]>,
    /// The time of one job for an experiment, and of the whole machine for a lead.
    pub(super) cost: Duration,
    pub(super) score: u32,
    pub(super) urgency: Urgency,
    pub(super) failure: Option<Failure>,
    pub(super) aspect: Option<Aspect>,
    pub(super) repeat: Option<Box<super::scheduler::Repeat>>,
}

/// The one aspect of a run that an experiment changes. See [`Offer::may_join`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aspect {
    /// Variables and the like, which change neither the timing nor the processes of a run.
    Environment,
    Faults,
    /// Two holds could hide each other's race.
    Hold,
    Leftovers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    /// Before all else, and even when the budget is spent: it tells whether the suite is red.
    Essential,
    /// It is about the failure that `--from` is after.
    Logged,
    Normal,
    /// Only when nothing else is left in the pass.
    Last,
}

impl<S: Stage> Agenda<'_, S> {
    /// Offers a run of `test` that is likely to take up one job for `cost`.
    pub(crate) fn run(&mut self, test: TestId, work: S::Experiment, cost: Duration) -> &mut Offer {
        self.offer(test, Box::new(work), false, cost)
    }

    /// Offers work on `test` that is likely to take up the machine for `cost`.
    pub(crate) fn lead(&mut self, test: TestId, work: S::Lead, cost: Duration) -> &mut Offer {
        self.offer(test, Box::new(work), true, cost)
    }

    fn offer(
        &mut self,
        test: TestId,
        work: Box<dyn Any>,
        is_lead: bool,
        cost: Duration,
    ) -> &mut Offer {
        let (others, urgency, at) = (Rc::default(), Urgency::Normal, self.offers.len());
        self.offers.push(Offer {
            work,
            is_lead,
            test,
            others,
            cost,
            score: 0,
            urgency,
            failure: None,
            aspect: None,
            repeat: None,
        });
        &mut self.offers[at]
    }
}

impl Offer {
    /// These tests are not through until it is done, either.
    pub(crate) fn for_tests(&mut self, others: impl Into<Rc<[TestId]>>) -> &mut Offer {
        self.others = others.into();
        self
    }

    /// How likely it is to find something, against the stage's other offers for its group.
    pub(crate) fn score(&mut self, score: u32) -> &mut Offer {
        self.score = score;
        self
    }

    /// In the plan, the run may also serve other stages' offers that change other aspects. The stage
    /// then learns of a pass that had more done to it than was asked for. An offer for several tests
    /// is never joined, and one that asks for a recording must not be.
    pub(crate) fn may_join(&mut self, aspect: Aspect) -> &mut Offer {
        self.aspect = Some(aspect);
        self
    }

    pub(crate) fn urgency(&mut self, urgency: Urgency) -> &mut Offer {
        self.urgency = urgency;
        self
    }

    /// The failure that a lead is about. It is reported as unconfirmed if the hunt ends first.
    pub(crate) fn about(&mut self, failure: &Failure) -> &mut Offer {
        self.failure = Some(failure.clone());
        if self.urgency == Urgency::Normal {
            let by_log = |matches| if matches { Urgency::Logged } else { Urgency::Last };
            self.urgency = failure.matches_log.map_or(self.urgency, by_log);
        }
        self
    }
}

/// A [`Stage`] with its types hidden, so that the scheduler can hold several.
pub(crate) trait AnyStage {
    fn traits(&self) -> Traits;
    fn group_size(&self, pass: Pass) -> Option<usize>;
    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], to: Outbox);
    fn start(&mut self, known: &Knowledge, work: &mut dyn Any, to: Outbox) -> Option<Trial>;
    fn learn(&mut self, known: &mut Knowledge, work: Box<dyn Any>, outcome: Outcome, to: Outbox);
    fn follow_up(&mut self, hunt: &mut Hunt, work: Box<dyn Any>, to: Outbox) -> Result<(), Stop>;
}

/// The constants of a [`Stage`].
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    pub id: StageId,
    pub share: u32,
    pub runs: u32,
    pub waits_for_recording: bool,
}

type Outbox<'a> = (Pass, &'a mut Vec<Offer>);

const OWN_WORK: &str = "a stage gets back only the work that it offered";

fn agenda<S>((pass, offers): Outbox) -> Agenda<S> {
    Agenda { pass, offers, stage: PhantomData }
}

impl<S: Stage> AnyStage for S {
    fn traits(&self) -> Traits {
        Traits {
            id: S::ID,
            share: S::SHARE,
            runs: S::RUNS,
            waits_for_recording: S::WAITS_FOR_RECORDING,
        }
    }

    fn group_size(&self, pass: Pass) -> Option<usize> {
        Stage::group_size(self, pass)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], to: Outbox) {
        Stage::plan(self, known, group, &mut agenda(to));
    }

    fn start(&mut self, known: &Knowledge, work: &mut dyn Any, to: Outbox) -> Option<Trial> {
        Stage::start(self, known, work.downcast_mut().expect(OWN_WORK), &mut agenda(to))
    }

    fn learn(&mut self, known: &mut Knowledge, work: Box<dyn Any>, outcome: Outcome, to: Outbox) {
        Stage::learn(self, known, *work.downcast().expect(OWN_WORK), outcome, &mut agenda(to));
    }

    fn follow_up(&mut self, hunt: &mut Hunt, work: Box<dyn Any>, to: Outbox) -> Result<(), Stop> {
        Stage::follow_up(self, hunt, *work.downcast().expect(OWN_WORK), &mut agenda(to))
    }
}

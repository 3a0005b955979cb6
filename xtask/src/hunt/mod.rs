//! One hunt: what is known of each test, the scheduler that picks the next run, and the budget.
//!
//! The [`Stage`]s offer runs, and the scheduler makes many of them at once. A failure there is only
//! a lead: it is followed up with no other run active, and becomes a finding only against a control.

mod chance;
mod doctests;
mod findings;
pub(crate) mod from;
mod groups;
mod knowledge;
mod observe;
mod reporter;
mod resume;
mod scheduler;
mod scope;
mod since;
mod snapshot;
mod sources;
mod stage;
mod test;
mod test_lines;
mod trials;
mod virtual_time;

pub(crate) use findings::{Confirmed, Draft};
pub(crate) use knowledge::{Cause, Knowledge};
pub(crate) use observe::loss_of;
pub(crate) use reporter::{Event, Reporter, Standing};
pub(crate) use scheduler::run;
pub(crate) use scope::{Scope, Tier};
pub(crate) use stage::{Agenda, AnyStage, Aspect, Pass, Stage, Urgency};
pub(crate) use test::{Cost, Health, PlainFailure, TestId};

use crate::exec::{Executor, Stop, Ticket};
use crate::model::{Ending, Outcome, Report, StageId, Trial};
use anyhow::Result;
use std::time::Duration;

/// The least time between two saves of mere progress. A new cause is saved at once.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// The wait is also this many times what a save takes, so that a big report costs 2% of the time.
const SAVE_SHARE: u32 = 50;

/// How soon the end of the budget is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// How many runs may use a processor at once.
    pub jobs: usize,
    pub seed: u64,
    pub budget: Option<Duration>,
    /// How long a test may take before its baseline is known, if the user said.
    pub timeout: Option<Duration>,
    /// The pause above which a used-up time budget is only a note.
    pub tolerance: Duration,
}

/// What is known, with the means to learn more and to tell of it.
pub(crate) struct Hunt<'a> {
    pub known: Knowledge,
    executor: &'a mut dyn Executor,
    reporter: &'a mut dyn Reporter,
    /// The stage whose lead is being followed.
    stage: StageId,
    /// Whether that lead goes on when the budget is spent.
    is_essential: bool,
    /// Whether no other run is in progress, not even one that sleeps.
    has_the_machine: bool,
    ended_meanwhile: Vec<(Ticket, Outcome)>,
    standing: Standing,
    next_save: Duration,
    /// The time that has gone into building doctests.
    building: Duration,
}

impl<'a> Hunt<'a> {
    pub(crate) fn new(
        known: Knowledge,
        executor: &'a mut dyn Executor,
        reporter: &'a mut dyn Reporter,
    ) -> Hunt<'a> {
        let (stage, standing) = (StageId::Baseline, Standing::default());
        Hunt {
            known,
            executor,
            reporter,
            stage,
            is_essential: false,
            has_the_machine: true,
            ended_meanwhile: Vec::new(),
            standing,
            next_save: SAVE_EVERY,
            building: Duration::ZERO,
        }
    }

    /// What remains of the budget, if there is one.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.known.options.budget.map(|budget| budget.saturating_sub(self.executor.now()))
    }

    /// The time since the hunt began.
    pub(crate) fn now(&self) -> Duration {
        self.executor.now()
    }

    fn is_over_budget(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }

    /// Makes a run with no other run active. Only a follow-up may do so.
    pub(crate) fn run_alone(&mut self, trial: &Trial) -> Result<Outcome, Stop> {
        let may_go_on = |hunt: &Hunt| match hunt.is_over_budget() && !hunt.is_essential {
            true => Err(Stop::BudgetSpent),
            false => Ok(()),
        };
        may_go_on(self)?;
        let ticket = self.start(trial)?;
        loop {
            match self.executor.wait(LOOK_EVERY)? {
                Some((ended, mut outcome)) if ended == ticket => {
                    self.known.observe(self.stage, trial, &mut outcome, self.has_the_machine);
                    self.tell()?;
                    return Ok(outcome);
                }
                other => self.ended_meanwhile.extend(other),
            }
            self.tell()?;
            may_go_on(self)?;
        }
    }

    fn start(&mut self, trial: &Trial) -> Result<Ticket, Stop> {
        self.standing.runs += 1;
        self.executor.start(&self.known.binaries[trial.subject.0].target, trial.clone())
    }

    /// Saves the report if that is due, and shows what is new. A finding is saved before it shows.
    fn tell(&mut self) -> Result<()> {
        let news = std::mem::take(&mut self.known.news);
        if !news.is_empty() || self.now() >= self.next_save {
            let report = self.save(Ending::Running)?;
            for (test, finding) in news {
                let Some(test) = report.tests.iter().find(|stored| stored.id == test) else {
                    continue;
                };
                let found = test.findings.iter().find(|one| Some(&one.id) == finding.as_ref());
                self.reporter.event(found.map_or(Event::Broken(test), |it| Event::Found(test, it)));
            }
        }
        self.standing.budget_left = self.time_left();
        self.reporter.event(Event::Tick(&self.standing));
        Ok(())
    }

    fn save(&mut self, ending: Ending) -> Result<Report> {
        let began = self.now();
        let mut report = self.known.snapshot(ending, began, self.standing.plan_left);
        self.reporter.save(&mut report)?;
        self.next_save = self.now() + SAVE_EVERY.max((self.now() - began) * SAVE_SHARE);
        Ok(report)
    }
}

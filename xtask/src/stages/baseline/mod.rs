//! Each test as things are: first with the others, as `cargo test` runs it, and then alone.
//!
//! The first run tells whether the suite is red, so it is made whatever the budget. The second
//! tells what a run of the test costs.

mod needs;
mod triage;

use super::{chance, company};
use crate::exec::Stop;
use crate::hunt::{
    Agenda, Cost, Health, Hunt, Knowledge, Pass, PlainFailure, Stage, TestId, Tier, Urgency,
};
use crate::model::{Counts, Failure, Outcome, StageId, Status, Trial};
use std::time::Duration;

/// A batch has the machine to itself. If it is asleep after this long, its tests are better run
/// side by side, each in a process of its own.
const ASLEEP_AFTER: Duration = Duration::from_secs(2);

/// What a test takes before anything is known: about the start of a process.
const UNMEASURED: Duration = Duration::from_millis(5);

pub(super) struct Baseline;

/// A run of one test by itself.
pub(super) struct Solo {
    test: TestId,
    passed_in_batch: bool,
}

pub(super) enum Lead {
    Batch(Vec<TestId>),
    /// Whether it fails with the machine to itself, and under any protection.
    Recheck(Solo, Box<Outcome>),
    /// Whether anything makes it pass.
    Triage(TestId, Box<Outcome>),
    Chance(TestId, Failure),
    Company(company::Suspect),
}

impl Stage for Baseline {
    type Experiment = Solo;
    type Lead = Lead;
    const ID: StageId = StageId::Baseline;
    const SHARE: u32 = 4;
    const RUNS: u32 = 2;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        // A batch that a test ends early sends the rest to runs of their own, so it is not huge.
        (pass == Pass::Plan).then_some(512)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        if known.tests[group[0]].health == Health::Overdue {
            return group.iter().for_each(|&test| offer_solo(known, test, false, agenda));
        }
        let size = if known.binary(group[0]).target.runs_several_tests() { group.len() } else { 1 };
        for batch in group.chunks(size) {
            let lead = agenda.lead(batch[0], Lead::Batch(batch.to_vec()), UNMEASURED);
            lead.for_tests(batch).urgency(urgency(known, batch[0]));
        }
    }

    fn start(&mut self, known: &Knowledge, solo: &mut Solo, _: &mut Agenda<Self>) -> Option<Trial> {
        Some(known.trial(solo.test, []))
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        solo: Solo,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        match ran.status {
            Status::Passed => passed(known, solo.test, &ran, agenda),
            Status::Skipped => triage::set_skipped(known, solo.test),
            Status::Failed(_) | Status::Unknown => {
                let test = solo.test;
                known.tests[test].is_disruptive = ran.cut_short || ran.hung;
                let is_red = !solo.passed_in_batch && (!ran.hung || ran.deadlocked);
                let urgency = if is_red { urgency(known, test) } else { Urgency::Normal };
                let (cost, failure) = (ran.took.min(ASLEEP_AFTER) * 3, ran.failure().cloned());
                let lead =
                    agenda.lead(test, Lead::Recheck(solo, ran.into()), cost).urgency(urgency);
                if let Some(failure) = failure.filter(|_| !is_red) {
                    lead.about(&failure);
                }
            }
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Lead,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        match lead {
            Lead::Batch(batch) => run_batch(hunt, &batch, agenda),
            Lead::Recheck(solo, first) => triage::recheck(hunt, solo, *first, agenda),
            Lead::Triage(test, failed) => triage::triage(hunt, test, &failed),
            Lead::Chance(test, failure) => chance::unexplained(hunt, test, &failure),
            Lead::Company(suspect) => company::follow_up(hunt, suspect),
        }
    }
}

fn urgency(known: &Knowledge, test: TestId) -> Urgency {
    let is_required = known.tests[test].tier == Some(Tier::Required);
    let is_new = known.tests[test].health != Health::Overdue;
    if is_required && is_new { Urgency::Essential } else { Urgency::Normal }
}

fn offer_solo(
    known: &Knowledge,
    test: TestId,
    passed_in_batch: bool,
    agenda: &mut Agenda<Baseline>,
) {
    let cost = known.binary(test).cpu_in_company.unwrap_or_default() + UNMEASURED;
    let urgency = if passed_in_batch { Urgency::Normal } else { urgency(known, test) };
    agenda.run(test, Solo { test, passed_in_batch }, cost).urgency(urgency);
}

/// Helpers that the tests build in this run are kept, as they are under cargo.
fn run_batch(hunt: &mut Hunt, batch: &[TestId], agenda: &mut Agenda<Baseline>) -> Result<(), Stop> {
    let (subject, known) = (batch[0], &hunt.known);
    let mut trial = known.trial(subject, known.company(subject, batch));
    let whole = known.timeout().saturating_mul(batch.len().min(10) as u32);
    (trial.limit, trial.overtime) = match known.is_unprotected(subject) {
        true => (whole, Duration::ZERO),
        false => (trial.limit.min(ASLEEP_AFTER), trial.limit.saturating_sub(ASLEEP_AFTER)),
    };
    trial.keeps_builds = true;
    let ran = hunt.run_alone(&trial)?;

    let known = &mut hunt.known;
    let is_whole = !ran.cut_short && !ran.hung;
    if is_whole {
        known.binary_mut(subject).cpu_in_company = Some(ran.cpu / batch.len() as u32);
    }
    let others = ran.others.iter().filter_map(|(name, it)| Some((known.named(subject, name)?, it)));
    let statuses: std::collections::HashMap<_, _> =
        others.chain([(subject, &ran.status)]).collect();
    for &test in batch {
        let status = statuses.get(&test).copied().unwrap_or(&Status::Unknown);
        if *status == Status::Skipped {
            triage::set_skipped(known, test);
            continue;
        }
        let passed = *status == Status::Passed;
        // Which test is to blame for a run that broke off is a guess.
        if let Some(failure) = status.failure().filter(|_| is_whole && batch.len() > 1) {
            let (company, counts) = (known.company(test, batch), Counts { failed: 1, runs: 1 });
            let state = &mut known.tests[test];
            state.keep_failure(failure);
            state.health = Health::Failing;
            state.failed_in_company =
                Some(PlainFailure { failure: failure.clone(), company, counts });
        }
        offer_solo(known, test, passed, agenda);
    }
    // Only now, since `company` leaves such tests out.
    for &test in batch.iter().filter(|_| !is_whole) {
        known.tests[test].is_disruptive = statuses.get(&test) != Some(&&Status::Passed);
    }
    Ok(())
}

/// Takes a passing run for the baseline, and follows up any plain failure before it.
fn passed(known: &mut Knowledge, test: TestId, ran: &Outcome, agenda: &mut Agenda<Baseline>) {
    triage::set_passes(known, test, Cost::of(ran));
    let state = &known.tests[test];
    if let Some((failure, _)) = &state.by_chance {
        agenda.lead(test, Lead::Chance(test, failure.clone()), chance::cost(known, test));
    } else if let Some(seen) = &state.failed_in_company {
        let suspect = company::Suspect::beside(known, test, seen.company.clone(), &seen.failure);
        agenda.lead(test, Lead::Company(suspect), chance::cost(known, test));
    }
}

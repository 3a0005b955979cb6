//! The stage that only reruns, for failures by chance.

use super::{chance, company, random};
use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Failure, Family, Outcome, Provocation, StageId, Trial};
use std::rc::Rc;
use std::time::Duration;

/// With the runs of the other stages, enough to see a failure of one run in 50, 99 times in 100.
const MOST_RUNS: u32 = 200;

/// The run time that a pass after the plan spends on groups, and again on single tests, for each job.
const ALLOWANCE: Duration = Duration::from_millis(750);

/// A big suite gets at least this much for each test. A run of a group costs each test far less,
/// so quick tests still get all their runs.
const LEAST_PER_TEST: Duration = Duration::from_millis(10);

/// A test that the `random` stage searches gets this part of the reruns that it would have alone.
/// They are for what tracing hides.
const PART_BESIDE_SEEDS: u32 = 5;

#[derive(Default)]
pub(super) struct Reruns {
    /// Each test's part of [`ALLOWANCE`].
    share: Option<Duration>,
}

/// Runs of the same tests, one after another.
pub(super) struct Series {
    tests: Rc<[TestId]>,
    runs_left: u32,
    time_left: Duration,
    company: Vec<Provocation>,
}

pub(super) enum Lead {
    Alone(TestId, Failure),
    InCompany(company::Suspect),
}

impl From<company::Suspect> for Lead {
    fn from(suspect: company::Suspect) -> Lead {
        Lead::InCompany(suspect)
    }
}

impl Stage for Reruns {
    type Experiment = Series;
    type Lead = Lead;
    const ID: StageId = StageId::Reruns;
    const SHARE: u32 = 1;
    const RUNS: u32 = 1;

    fn group_size(&self, _: Pass) -> Option<usize> {
        Some(512)
    }

    /// In the plan a test gets one rerun, unless the company stage reruns it anyway.
    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        let jobs = known.options.jobs as u32;
        let share =
            *self.share.get_or_insert_with(|| ALLOWANCE * jobs / known.hunted().count() as u32);
        let runs_left = if agenda.pass == Pass::Plan { 1 } else { MOST_RUNS };
        let mut series = |tests: &[TestId], time_left: Duration| {
            let has_seeds = matches!(tests, &[test] if random::searches(known, test));
            let part = if has_seeds { PART_BESIDE_SEEDS } else { 1 };
            let (runs_left, time_left) = (runs_left.div_ceil(part), time_left / part);
            offer(
                known,
                Series { tests: tests.into(), runs_left, time_left, company: Vec::new() },
                agenda,
            );
        };
        let can_share =
            known.chosen.has(Family::Company) && known.binary(group[0]).target.runs_several_tests();
        let (sharing, alone): (Vec<TestId>, Vec<TestId>) =
            group.iter().partition(|&&test| can_share && known.tests[test].is_sociable());
        for part in known
            .in_short_parts(&sharing, |it| it.took)
            .into_iter()
            .filter(|part| runs_left > 1 || part.len() == 1)
        {
            series(&part, share.max(LEAST_PER_TEST) * part.len() as u32);
        }
        alone.iter().for_each(|&test| series(&[test], share.max(LEAST_PER_TEST)));
        for &test in sharing.iter().filter(|_| runs_left > 1 && sharing.len() > 1) {
            if known.tests[test].took() < share {
                series(&[test], share);
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        series: &mut Series,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        let subject = series.tests[0];
        series.company = known.company(subject, &series.tests);
        let is_settled = series.company.is_empty() && known.has_chance_finding(subject);
        (!is_settled).then(|| known.trial(subject, series.company.clone()))
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        mut series: Series,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let subject = series.tests[0];
        let any_failed = ran.failed() || ran.others.iter().any(|(_, it)| it.failure().is_some());
        if !series.company.is_empty() {
            company::offer_leads(known, subject, &series.company, &ran, agenda);
        } else if let Some(failure) = ran.failure() {
            agenda.lead(
                subject,
                Lead::Alone(subject, failure.clone()),
                chance::cost(known, subject),
            );
        }
        series.runs_left -= 1;
        // A failure will be followed up, and another like it would add nothing.
        series.time_left =
            series.time_left.saturating_sub(ran.took) / if any_failed { 2 } else { 1 };
        if series.runs_left > 0 && series.time_left > ran.took {
            offer(known, series, agenda);
        }
    }

    fn follow_up(&mut self, hunt: &mut Hunt, lead: Lead, _: &mut Agenda<Self>) -> Result<(), Stop> {
        match lead {
            Lead::Alone(test, failure) => chance::unexplained(hunt, test, &failure),
            Lead::InCompany(suspect) => company::follow_up(hunt, suspect),
        }
    }
}

fn offer(known: &Knowledge, series: Series, agenda: &mut Agenda<Reruns>) {
    let tests = series.tests.clone();
    agenda.run(tests[0], series, known.cost(&tests)).for_tests(tests);
}

//! Busy processors. The load would slow every other run too, so these have the machine alone. That
//! makes them dear: many tests share each run, and the plan leaves out the slow ones.

use super::suspect::{self, Suspect};
use super::{not_passed, open_in, provocations};
use crate::conditions::{Condition, Effect};
use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Outcome, Provocation, StageId, Trial};
use std::convert::Infallible;
use std::time::Duration;

/// In the plan, a test that needs more processor time, or more time, waits for the thorough pass.
const MOST_CPU: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(3);

/// Enough for the tests' sleeps to overlap, and no more than an ordinary laptop gives libtest.
const THREADS: u32 = 8;

/// About how many times longer the tests' work takes under the load.
const SLOWER: u32 = 2;

pub(crate) struct Contention;

pub(crate) enum Lead {
    Run(Vec<TestId>),
    Failed(Suspect),
}

impl From<Suspect> for Lead {
    fn from(suspect: Suspect) -> Lead {
        Lead::Failed(suspect)
    }
}

pub(crate) fn is_contention(condition: &Condition) -> bool {
    condition.effects.contains(&Effect::Contention)
}

fn mix(known: &Knowledge) -> super::Mix {
    known.chosen.in_use().filter(|it| is_contention(it)).map(|condition| condition.name).collect()
}

impl Stage for Contention {
    type Experiment = Infallible;
    type Lead = Lead;
    const ID: StageId = StageId::Conditions;
    const SHARE: u32 = 2;
    const RUNS: u32 = 2;
    const WAITS_FOR_RECORDING: bool = true;

    fn group_size(&self, _: Pass) -> Option<usize> {
        Some(128)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        let mix = mix(known);
        let mut sharing = Vec::new();
        for &test in group {
            if open_in(known, test, &mix).is_empty() {
                continue;
            }
            let state = &mut known.tests[test];
            let usual = state.usual.unwrap_or_default();
            if agenda.pass == Pass::Plan && (usual.cpu > MOST_CPU || usual.took > LONGEST) {
                state.skip(mix[0], None, "it is slow, so that comes only after the plan");
            } else if state.is_sociable() && known.binary(test).target.runs_several_tests() {
                sharing.push(test);
            } else {
                offer(known, vec![test], agenda);
            }
        }
        for part in known.in_short_parts(&sharing, |it| it.cpu * SLOWER) {
            offer(known, part, agenda);
        }
    }

    fn start(
        &mut self,
        _: &Knowledge,
        never: &mut Infallible,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        match *never {}
    }

    fn learn(&mut self, _: &mut Knowledge, never: Infallible, _: Outcome, _: &mut Agenda<Self>) {
        match never {}
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Lead,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        let tests = match lead {
            Lead::Failed(suspect) => return suspect::follow_up(hunt, suspect).map(drop),
            Lead::Run(tests) => tests,
        };
        let (known, mix) = (&hunt.known, mix(&hunt.known));
        let company = known.company(tests[0], &tests);
        let may_overlap = !company.is_empty() && known.may_force_overlap(tests[0]);
        let threads = may_overlap.then_some(Provocation::Threads(THREADS));
        let trial =
            known.trial(tests[0], provocations(&mix).into_iter().chain(company).chain(threads));
        let ran = hunt.run_alone(&trial)?;
        for &test in &tests {
            hunt.known.tests[test].not_tried.retain(|entry| entry.what != mix[0]);
        }
        if let [test] = tests[..] {
            suspect::take_up(&mut hunt.known, test, mix, ran, agenda);
        } else {
            for test in not_passed(&hunt.known, &tests, &ran) {
                offer(&hunt.known, vec![test], agenda);
            }
        }
        Ok(())
    }
}

fn offer(known: &Knowledge, tests: Vec<TestId>, agenda: &mut Agenda<Contention>) {
    let longest = tests.iter().map(|&test| known.tests[test].took()).max().unwrap_or_default();
    let (subject, others, cost) = (tests[0], tests[1..].to_vec(), known.cost(&tests) + longest);
    agenda.lead(subject, Lead::Run(tests), cost).for_tests(others);
}

//! Every two conditions together, and each without each other. It comes after the plan.

use super::suspect::{self, Suspect};
use super::{Mix, MixCache, is_shared_cause, not_cleared, open_in};
use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Outcome, StageId, Trial};
use std::collections::HashSet;
use std::time::Duration;

/// For a test this quick, much of a run is the start of its process. There are ten times as many
/// mixes here as in the plan, so such tests share one, and only a failure gets a run of its own.
const QUICK_TEST: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Pairs {
    mixes: MixCache,
}

pub(crate) struct Experiment {
    tests: Vec<TestId>,
    mix: Mix,
}

impl Stage for Pairs {
    type Experiment = Experiment;
    type Lead = Suspect;
    const ID: StageId = StageId::Pairs;
    const SHARE: u32 = 3;
    const RUNS: u32 = 20;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        (pass != Pass::Plan).then_some(128)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        let shares_setup = known.share_costly_setup(group);
        let can_share = |&&test: &&TestId| {
            let state = &known.tests[test];
            known.binary(test).target.runs_several_tests()
                && (state.took() < QUICK_TEST || shares_setup)
                && state.is_sociable()
                && !state.has_error()
        };
        let (sharing, alone): (Vec<TestId>, Vec<TestId>) = group.iter().partition(can_share);
        let mut offered = HashSet::new();
        for mix in &self.mixes.get(known, agenda.pass).pairs {
            if !sharing.is_empty() {
                offer(known, sharing.clone(), mix.clone(), agenda);
            }
            for &test in &alone {
                let mix = open_in(known, test, mix);
                if offered.insert((test, mix.clone())) {
                    offer(known, vec![test], mix, agenda);
                }
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        run: &mut Experiment,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        if let [test] = run.tests[..] {
            run.mix = open_in(known, test, &run.mix);
        }
        run.mix.retain(|name| !is_shared_cause(known, name));
        (!run.mix.is_empty()).then(|| super::trial(known, &run.tests, &run.mix))
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        run: Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        if let [test] = run.tests[..] {
            return suspect::take_up(known, test, run.mix, ran, agenda);
        }
        for test in not_cleared(known, &run.tests, &ran) {
            offer(known, vec![test], run.mix.clone(), agenda);
        }
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Suspect,
        agenda: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        let (test, rest) = suspect::follow_up(hunt, lead)?;
        offer(&hunt.known, vec![test], rest, agenda);
        Ok(())
    }
}

fn offer(known: &Knowledge, tests: Vec<TestId>, mix: Mix, agenda: &mut Agenda<Pairs>) {
    let (subject, others) = (tests[0], tests[1..].to_vec());
    let cost = known.cost(&tests);
    agenda.run(subject, Experiment { tests, mix }, cost).for_tests(others);
}

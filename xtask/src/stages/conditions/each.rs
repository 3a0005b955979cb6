//! Every condition at least once. Each test has a process of its own, since another test in it
//! could undo a condition.

use super::suspect::{self, Suspect};
use super::{Mix, MixCache, is_shared_cause, not_cleared, open_in};
use crate::exec::Stop;
use crate::hunt::{Agenda, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Outcome, StageId, Trial};
use std::collections::HashSet;

#[derive(Default)]
pub(crate) struct EachCondition {
    mixes: MixCache,
    /// Conditions that a failure has pointed to. Like shared causes, they are taken out of the mixes.
    set_apart: HashSet<&'static str>,
    /// Which of those each test has had a run of its own for.
    checked: HashSet<(TestId, &'static str)>,
}

pub(crate) struct Experiment {
    /// One test, unless they share a costly set-up.
    tests: Vec<TestId>,
    mix: Mix,
}

impl Stage for EachCondition {
    type Experiment = Experiment;
    type Lead = Suspect;
    const ID: StageId = StageId::Conditions;
    const SHARE: u32 = 4;
    const RUNS: u32 = 5;
    const WAITS_FOR_RECORDING: bool = true;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        (pass != Pass::Thorough).then_some(32)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        let mixes = &self.mixes.get(known, agenda.pass).each;
        let shares = agenda.pass == Pass::Plan && known.share_costly_setup(group);
        let (sharing, alone): (Vec<TestId>, Vec<TestId>) =
            group.iter().partition(|&&test| shares && known.tests[test].is_sociable());
        for mix in mixes.iter().filter(|_| !sharing.is_empty()) {
            offer(known, sharing.clone(), mix.clone(), agenda);
        }
        for &test in &sharing {
            let reason =
                "its binary's tests share a costly set-up, so they met them in one process";
            known.tests[test].skip("conditions in a process of its own", None, reason);
        }
        for test in alone {
            let mut met = HashSet::new();
            for mix in mixes.iter().map(|mix| open_in(known, test, mix)) {
                // With most conditions ruled out, a later mix may bring nothing new.
                if mix.iter().filter(|&&name| met.insert(name)).count() > 0 {
                    offer(known, vec![test], mix, agenda);
                }
            }
            if known.is_unprotected(test) && known.chosen.in_use().any(|it| it.can_do_harm()) {
                let reason = "it passes only with its writes unprotected";
                known.tests[test].skip("conditions that can do harm", None, reason);
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        run: &mut Experiment,
        agenda: &mut Agenda<Self>,
    ) -> Option<Trial> {
        if let [test] = run.tests[..] {
            run.mix = open_in(known, test, &run.mix);
        }
        if run.mix.len() > 1 {
            let is_apart =
                |name: &mut &str| self.set_apart.contains(name) || is_shared_cause(known, name);
            for name in run.mix.extract_if(.., is_apart) {
                if run.tests.iter().filter(|&&test| self.checked.insert((test, name))).count() > 0 {
                    offer(known, run.tests.clone(), vec![name], agenda);
                }
            }
        }
        let backtraces = !matches!(run.mix[..], [name] if self.set_apart.contains(name));
        (!run.mix.is_empty())
            .then(|| Trial { backtraces, ..super::trial(known, &run.tests, &run.mix) })
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        run: Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let named = suspect::named_by_failure(known, &run.mix, &ran).filter(|_| run.mix.len() > 1);
        if let Some(name) = named {
            self.set_apart.insert(name);
            return offer(known, run.tests, run.mix, agenda);
        }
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

fn offer(known: &Knowledge, tests: Vec<TestId>, mix: Mix, agenda: &mut Agenda<EachCondition>) {
    let (subject, others) = (tests[0], tests[1..].to_vec());
    let cost = known.cost(&tests);
    agenda.run(subject, Experiment { tests, mix }, cost).for_tests(others);
}

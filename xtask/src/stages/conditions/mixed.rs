//! Runs under mixes of conditions. A [`Design`] says which mixes, and which tests share a run.

use super::suspect::{self, Suspect};
use super::{Mix, is_contention, is_shared_cause, not_passed, open_in};
use crate::conditions::{Condition, Mixes, mix};
use crate::exec::Stop;
use crate::hunt::{Agenda, Aspect, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Outcome, Provocation, StageId, Trial};
use std::collections::HashSet;
use std::marker::PhantomData;
use std::time::Duration;

/// A test that sleeps for longer meets the conditions in virtual time. A quicker one is better run
/// as it is, with no tracer.
const SLOW: Duration = Duration::from_secs(1);

/// The first three constants and `group_size` are those of the [`Stage`].
pub(crate) trait Design: Default + 'static {
    const ID: StageId;
    const SHARE: u32;
    const RUNS: u32;
    /// Whether it is where a test first meets each condition. One that is taken out of the mixes
    /// then needs a run of its own.
    const IS_FIRST: bool;

    fn group_size(pass: Pass) -> Option<usize>;

    fn runs(known: &mut Knowledge, group: &[TestId], mixes: &Mixes, pass: Pass) -> Vec<Experiment>;
}

#[derive(Default)]
pub(crate) struct Mixed<D> {
    /// The mixes for one seed, which take a while to work out.
    mixes: Option<(u64, Mixes)>,
    /// Conditions that a failure has pointed to. Like shared causes, they are taken out of the mixes.
    set_apart: HashSet<&'static str>,
    /// Which of those each test has had a run of its own for.
    checked: HashSet<(TestId, &'static str)>,
    design: PhantomData<D>,
}

pub(crate) struct Experiment {
    /// Several take turns in one process.
    pub tests: Vec<TestId>,
    pub mix: Mix,
}

impl<D: Design> Stage for Mixed<D> {
    type Experiment = (Experiment, Option<Provocation>);
    type Lead = Suspect;
    const ID: StageId = D::ID;
    const SHARE: u32 = D::SHARE;
    const RUNS: u32 = D::RUNS;
    const WAITS_FOR_RECORDING: bool = D::IS_FIRST;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        D::group_size(pass)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        let seed = agenda.pass.seed(known.options.seed);
        self.mixes.take_if(|(cached, _)| *cached != seed);
        let in_mixes = known.chosen.in_use().filter(|it| !is_contention(it) && !it.is_fault());
        let (_, mixes) = self.mixes.get_or_insert_with(|| (seed, mix(in_mixes, seed)));
        for Experiment { tests, mix } in D::runs(known, group, mixes, agenda.pass) {
            offer(known, tests, mix, agenda);
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        (run, virtual_time): &mut Self::Experiment,
        agenda: &mut Agenda<Self>,
    ) -> Option<Trial> {
        if let [test] = run.tests[..] {
            run.mix = open_in(known, test, &run.mix);
        }
        if run.mix.len() > 1 || !D::IS_FIRST {
            let is_apart =
                |name: &mut &str| self.set_apart.contains(name) || is_shared_cause(known, name);
            for name in run.mix.extract_if(.., is_apart).filter(|_| D::IS_FIRST) {
                if run.tests.iter().filter(|&&test| self.checked.insert((test, name))).count() > 0 {
                    offer(known, run.tests.clone(), vec![name], agenda);
                }
            }
        }
        let backtraces = !matches!(run.mix[..], [name] if self.set_apart.contains(name));
        let mut trial = (!run.mix.is_empty()).then(|| super::trial(known, &run.tests, &run.mix))?;
        trial.provocations.extend(virtual_time.clone());
        Some(Trial { backtraces, ..trial })
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        (run, virtual_time): Self::Experiment,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        if virtual_time.is_some() && !not_passed(known, &run.tests, &ran).is_empty() {
            let (subject, others, cost) =
                (run.tests[0], run.tests[1..].to_vec(), known.cost(&run.tests));
            agenda.run(subject, (run, None), cost).for_tests(others);
            return;
        }
        let named = suspect::named_by_failure(known, &run.mix, &ran);
        if let Some(name) = named.filter(|_| D::IS_FIRST && run.mix.len() > 1) {
            self.set_apart.insert(name);
            return offer(known, run.tests, run.mix, agenda);
        }
        if let [test] = run.tests[..] {
            return suspect::take_up(known, test, run.mix, ran, agenda);
        }
        // Damage to the decoy or to the user's files shows as a failure of the first, whoever did it.
        let suspects = if ran.passed() { not_passed(known, &run.tests, &ran) } else { run.tests };
        for test in suspects {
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

fn offer<D: Design>(known: &Knowledge, tests: Vec<TestId>, mix: Mix, to: &mut Agenda<Mixed<D>>) {
    let (subject, others) = (tests[0], tests[1..].to_vec());
    let is_slow = tests.iter().any(|&test| known.tests[test].took() > SLOW);
    let virtual_time = known.virtual_time(&tests).filter(|_| is_slow);
    let cost = if is_slow { known.search_cost(&tests) } else { known.cost(&tests) };
    // One that comes alone has been set apart, as likely to fail.
    let may_join = mix.len() > 1
        && virtual_time.is_none()
        && mix.iter().all(|name| known.chosen.get(name).is_some_and(Condition::is_mild));
    let offer = to.run(subject, (Experiment { tests, mix }, virtual_time), cost).for_tests(others);
    if may_join {
        offer.may_join(Aspect::Environment);
    }
}

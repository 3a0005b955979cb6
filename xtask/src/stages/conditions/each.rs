//! Every condition at least once. Each test has a process of its own, since another test in it
//! could undo a condition.

use super::mixed::{Design, Experiment};
use super::open_in;
use crate::conditions::Mixes;
use crate::hunt::{Knowledge, Pass, TestId};
use crate::model::StageId;

#[derive(Default)]
pub(crate) struct Each;

impl Design for Each {
    const ID: StageId = StageId::Conditions;
    const SHARE: u32 = 4;
    const RUNS: u32 = 5;
    const IS_FIRST: bool = true;

    fn group_size(pass: Pass) -> Option<usize> {
        (pass != Pass::Thorough).then_some(32)
    }

    fn runs(known: &mut Knowledge, group: &[TestId], mixes: &Mixes, pass: Pass) -> Vec<Experiment> {
        let shares = pass == Pass::Plan && known.share_costly_setup(group);
        let (sharing, alone): (Vec<TestId>, Vec<TestId>) =
            group.iter().partition(|&&test| shares && known.tests[test].is_sociable());
        let mut runs = Vec::new();
        for mix in mixes.each.iter().filter(|_| !sharing.is_empty()) {
            runs.push(Experiment { tests: sharing.clone(), mix: mix.clone() });
        }
        for &test in &sharing {
            let reason =
                "its binary's tests share a costly set-up, so they met them in one process";
            known.tests[test].skip("conditions in a process of its own", None, reason);
        }
        for test in alone {
            // What a logged message points to comes first, and alone, which spares the minimising.
            let mut hinted = known.hinted_conditions(test);
            hinted
                .retain(|name| pass == Pass::Plan && mixes.each.iter().any(|it| it.contains(name)));
            let all = hinted.chunks(1).chain(mixes.each.iter().map(Vec::as_slice));
            let open = all.map(|mix| open_in(known, test, mix));
            let open = open.filter(|mix| !mix.is_empty());
            runs.extend(open.map(|mix| Experiment { tests: vec![test], mix }));
            if known.is_unprotected(test) && known.chosen.in_use().any(|it| it.can_do_harm()) {
                let reason = "it passes only with its writes unprotected";
                known.tests[test].skip("conditions that can do harm", None, reason);
            }
        }
        runs
    }
}

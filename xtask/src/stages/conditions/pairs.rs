//! Every two conditions together, and each without each other. It comes after the plan.

use super::mixed::{Design, Experiment};
use super::open_in;
use crate::conditions::Mixes;
use crate::hunt::{Knowledge, Pass, TestId};
use crate::model::StageId;
use std::collections::HashSet;
use std::time::Duration;

/// For a test this quick, much of a run is the start of its process. There are ten times as many
/// mixes here as in the plan, so such tests share one, and only a failure gets a run of its own.
const QUICK_TEST: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Pairs;

impl Design for Pairs {
    const ID: StageId = StageId::Pairs;
    const SHARE: u32 = 3;
    const RUNS: u32 = 20;
    const IS_FIRST: bool = false;

    fn group_size(pass: Pass) -> Option<usize> {
        (pass != Pass::Plan).then_some(128)
    }

    fn runs(known: &mut Knowledge, group: &[TestId], mixes: &Mixes, _: Pass) -> Vec<Experiment> {
        let shares_setup = known.share_costly_setup(group);
        let can_share = |&&test: &&TestId| {
            let state = &known.tests[test];
            known.binary(test).target.runs_several_tests()
                && (state.took() < QUICK_TEST || shares_setup)
                && state.is_sociable()
                && !state.has_error()
        };
        let (sharing, alone): (Vec<TestId>, Vec<TestId>) = group.iter().partition(can_share);
        let (mut runs, mut offered) = (Vec::new(), HashSet::new());
        for mix in &mixes.pairs {
            if !sharing.is_empty() {
                runs.push(Experiment { tests: sharing.clone(), mix: mix.clone() });
            }
            for &test in &alone {
                let mix = open_in(known, test, mix);
                if offered.insert((test, mix.clone())) {
                    runs.push(Experiment { tests: vec![test], mix });
                }
            }
        }
        runs
    }
}

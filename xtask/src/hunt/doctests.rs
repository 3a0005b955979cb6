//! Building doctests when their turn comes.
//!
//! That is after the other tests of their tier have been through the plan, and a few at a time, so
//! that none is built which the budget leaves no time for. Like any build, it is not on the budget.

use super::{Cost, Event, Hunt, TestId};
use crate::exec::{Stop, is_interrupted};
use crate::frameworks::{Built, Target, build_doctests, next_batch};
use crate::model::{StageId, TargetKind};
use std::sync::Arc;

const ANY_RUN: &str = "any run";

impl Hunt<'_> {
    pub(super) fn awaits_build(&self, test: TestId) -> bool {
        self.known.binary(test).target.awaits_build()
    }

    /// Builds the next few of `tests` that wait for it, and gives them. `stages` are the hunt's.
    pub(crate) fn build_some(
        &mut self,
        tests: &[TestId],
        stages: &[StageId],
    ) -> Result<Vec<TestId>, Stop> {
        let mut waiting: Vec<TestId> =
            tests.iter().copied().filter(|&it| self.awaits_build(it)).collect();
        if !waiting.is_empty() && self.is_over_budget() {
            return Err(Stop::BudgetSpent);
        }
        if waiting.is_empty() || self.has_built_enough() {
            let reason =
                "building doctests has taken as long as the budget; `--doc` builds them all";
            waiting.iter().for_each(|&test| self.known.tests[test].skip(ANY_RUN, None, reason));
            return Ok(Vec::new());
        }
        let targets: Vec<Arc<Target>> =
            waiting.iter().map(|&it| self.known.binary(it).target.clone()).collect();
        let (targets, jobs) =
            (Vec::from_iter(targets.iter().map(Arc::as_ref)), self.known.options.jobs);
        let size = next_batch(&targets, jobs);
        self.reporter.event(Event::BuildingDoctests(size, waiting.len() - size));
        let began = self.now();
        let built = build_doctests(&targets[..size], jobs, &is_interrupted);
        let took = self.now() - began;
        self.executor.set_clock_back(took);
        self.building += took;
        built?;
        if is_interrupted() {
            return Err(Stop::Interrupted);
        }
        waiting.truncate(size);
        for (&test, target) in waiting.iter().zip(targets) {
            self.known.tests[test].not_tried.retain(|entry| entry.what != ANY_RUN);
            match target.built() {
                Some(Built::NothingToRun) => {
                    self.known.set_passes(test, Cost::default());
                    self.excuse(
                        test,
                        stages,
                        "rustdoc only compiles it, and that went as expected",
                    );
                }
                Some(Built::Failed(failure)) => {
                    let mut failure = failure.clone();
                    self.known.sources.quote(&mut failure);
                    self.known.tests[test].keep_failure(&failure);
                    self.known.set_broken(test);
                    self.known.tests[test].tried.insert(StageId::Baseline);
                }
                Some(Built::Program { .. }) | None => {}
            }
        }
        Ok(waiting)
    }

    /// Beside other tests, doctests may at most double the time that the user expects to wait.
    fn has_built_enough(&self) -> bool {
        let is_other = |test| self.known.binary(test).target.kind != TargetKind::Doc;
        self.known.options.budget.is_some_and(|budget| self.building >= budget)
            && self.known.hunted().any(is_other)
    }

    fn excuse(&mut self, test: TestId, stages: &[StageId], reason: &str) {
        let state = &mut self.known.tests[test];
        state.tried.insert(StageId::Baseline);
        for &stage in stages.iter().filter(|&&stage| stage != StageId::Baseline) {
            state.skip(ANY_RUN, Some(stage), reason);
        }
    }
}

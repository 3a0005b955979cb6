//! The stage that only reruns, for failures by chance.

use super::{CaseId, Hunt};
use crate::exec::Stop;
use crate::model::{Family, Provocation, Stage};
use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

/// With the runs of the other stages, enough to see a failure of one run in 50, 99 times in 100.
const MOST_RUNS: usize = 200;

/// The run time that a round spends on whole binaries, and again on single tests, for each job.
const ALLOWANCE: Duration = Duration::from_millis(750);

/// A big suite gets at least this much for each test. A run of a whole binary costs each test far
/// less, so quick tests still get all their runs.
const LEAST_PER_TEST: Duration = Duration::from_millis(10);

impl Hunt {
    pub(super) fn reruns(&mut self, cases: &[CaseId]) -> Result<(), Stop> {
        let share = ALLOWANCE * self.options.jobs as u32 / cases.len() as u32;
        let mut alone: Vec<(CaseId, Duration)> = Vec::new();
        let mut whole: Vec<(CaseId, Duration)> = Vec::new();
        for group in self.by_target(cases) {
            let lead = self.lead(&group).filter(|_| self.lab.menu().has(Family::Company));
            whole.extend(lead.map(|lead| (lead, share.max(LEAST_PER_TEST) * group.len() as u32)));
            let share = if lead.is_some() { share } else { share.max(LEAST_PER_TEST) };
            let is_due = |&&case: &&CaseId| lead.is_none() || self.baseline(case) < Some(share);
            alone.extend(group.iter().filter(is_due).map(|&case| (case, share)));
        }
        self.rerun(&whole, &[Provocation::WholeBinary])?;
        self.rerun(&alone, &[])?;
        cases.iter().for_each(|&case| self.mark(case, Stage::Reruns));
        Ok(())
    }

    /// Runs each test in turn until it has had its runs or used its time.
    fn rerun(&mut self, shares: &[(CaseId, Duration)], way: &[Provocation]) -> Result<(), Stop> {
        let left: RefCell<HashMap<CaseId, Duration>> =
            RefCell::new(shares.iter().copied().collect());
        let turns = (0..MOST_RUNS).flat_map(|_| shares.iter().map(|&(case, _)| case));
        self.sweep(
            turns,
            |hunt, &case| {
                let settled = way.is_empty() && hunt.has_finding(case, super::chance::RANDOM);
                (!left.borrow()[&case].is_zero() && !settled)
                    .then(|| hunt.trial(case, way.to_vec()))
            },
            |hunt, case, trial, outcome| {
                left.borrow_mut()
                    .entry(case)
                    .and_modify(|left| *left = left.saturating_sub(outcome.took));
                match outcome.failure() {
                    _ if !way.is_empty() => hunt.take_up_company(&trial, &outcome),
                    Some(failure) => hunt.unexplained(case, failure),
                    None => Ok(()),
                }
            },
        )
    }
}

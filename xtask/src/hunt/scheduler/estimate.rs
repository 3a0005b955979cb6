//! How far a pass has got, and about how long the rest will take.

use super::pass::Scheduler;
use crate::hunt::{Health, Pass, TestId};
use std::time::Duration;

impl Scheduler<'_, '_> {
    /// Scales the expected cost of the work that is left by the pace so far.
    pub(super) fn estimate(&mut self) {
        let known = &self.hunt.known;
        let run = |test: TestId| match known.tests[test].usual {
            Some(_) => known.cost(&[test]),
            None => known.cost(&[]) + known.binary(test).cpu_in_company.unwrap_or_default(),
        };
        let jobs = known.options.jobs as u32;
        let left: Duration = self.lanes.iter().map(|lane| lane.work_left(run, jobs)).sum();
        let done: Duration = self.lanes.iter().map(|lane| lane.runs.spent + lane.leads.spent).sum();
        // Until there is a pace to go by, the jobs are taken to be always busy.
        let head_start = Duration::from_secs(1);
        let spent = (self.hunt.now() - self.began).saturating_sub(self.essential) + head_start;
        let left = left.mul_f64(spent.div_duration_f64(done + head_start * jobs));
        let is_settled =
            |&test: &TestId| known.is_covered(test) || known.tests[test].health == Health::Broken;
        let standing = &mut self.hunt.standing;
        standing.covered = known.hunted().filter(is_settled).count();
        standing.pass_left = left;
        standing.plan_left = (self.pass == Pass::Plan && !self.open.is_empty()).then_some(left);
    }
}

//! How a hunt tells of itself while it runs.

use crate::model::{Finding, Report, StageId, Test};
use anyhow::Result;
use std::time::Duration;

pub(crate) trait Reporter {
    fn event(&mut self, event: Event);

    /// Stores the report as it stands. It may add to it, as the replay commands name the file.
    fn save(&mut self, report: &mut Report) -> Result<()>;
}

pub(crate) enum Event<'a> {
    /// A stage has begun to take this many tests through the plan.
    StageBegan(StageId, usize),
    /// This many doctests are being built, and that many more wait.
    BuildingDoctests(usize, usize),
    /// Every test has been through the plan, and the deeper search begins.
    PlanDone,
    /// The budget is spent, but some test has not had its plain run.
    Overtime,
    /// The first test to fail for this trigger.
    Found(&'a Test, &'a Finding),
    Broken(&'a Test),
    Tick(&'a Standing),
}

/// How far the hunt has got.
#[derive(Clone, Debug, Default)]
pub(crate) struct Standing {
    pub runs: usize,
    /// How many tests have been through the plan.
    pub covered: usize,
    pub tests: usize,
    /// About how long the tests that are in hand need to get through the plan, while any do.
    pub plan_left: Option<Duration>,
    /// About how long the pass that is in progress needs.
    pub pass_left: Duration,
    pub budget_left: Option<Duration>,
}

//! What the hunt knows about one test.

use super::Tier;
use crate::model::{
    Counts, DistinctFailure, Failure, Finding, NotTried, Outcome, Protection, Provocation,
    Severity, StageId, TestIndex,
};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A test that fails in more ways than this puts something of each run into its message.
const MOST_FAILURES: usize = 8;

/// An index into [`Knowledge::tests`](super::Knowledge::tests). A binary's tests are in a row.
pub(crate) type TestId = usize;

#[derive(Debug, Default)]
pub(crate) struct TestState {
    pub index: TestIndex,
    pub name: String,
    /// `None` for a test that is not hunted. It can still be company for those that are.
    pub tier: Option<Tier>,
    pub health: Health,
    /// What a passing run of it alone takes.
    pub usual: Option<Cost>,
    /// What every run of it needs in order to pass at all.
    pub needs: Vec<Provocation>,
    /// The protection that it gets, where it fails under the machine's strongest.
    pub protection: Option<Protection>,
    /// The conditions and families that it cannot depend on. `None` until it has been recorded.
    pub ruled_out: Option<Vec<String>>,
    /// `None` until a passing run of it has been recorded with its clock reads.
    pub clock_use: Option<crate::model::ClockUse>,
    pub skipping: super::virtual_time::Skipping,
    /// What its first recorded run has used. A resumed hunt does not have it.
    pub uses: Option<crate::model::Uses>,
    /// Whether it starts threads in its own program. `None` until it has been recorded.
    pub has_threads: Option<bool>,

    pub runs: BTreeMap<StageId, u64>,
    /// The stages that have taken it through the plan.
    pub tried: BTreeSet<StageId>,
    /// Those that have also given it their thorough pass.
    pub thorough: BTreeSet<StageId>,
    pub not_tried: Vec<NotTried>,
    pub failures: Vec<DistinctFailure>,
    pub findings: Vec<Finding>,

    /// The runs that nothing was done to and that had the machine to themselves.
    pub plain: Counts,
    /// The first of those to fail, and which run of the test that was.
    pub by_chance: Option<(Failure, u64)>,
    /// A failure among the other tests of its binary, as `cargo test` runs them.
    pub failed_in_company: Option<PlainFailure>,
    /// It hangs or ends its process, and so is left out of the other tests' runs.
    pub is_disruptive: bool,
    /// Its last run was provoked into failing, or interrupted, and may have left files behind
    /// that trip the next one.
    pub is_disturbed: bool,
    /// It has passed with a longer limit where the usual one took it for hung.
    pub is_slow: bool,
    /// It fails where one process is forked for many runs, so each seed needs a start of its own.
    pub fails_in_forks: bool,
    /// How many of its failures could not be had again alone.
    pub vanished: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Health {
    #[default]
    Unknown,
    Passes,
    /// It has failed every run so far. Unless a way is found to make it pass, it is broken.
    Failing,
    Broken,
    /// It did not end in the time that it could be given.
    Overdue,
    SkipsItself,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub took: Duration,
    pub cpu: Duration,
}

impl Cost {
    pub(crate) fn of(ran: &Outcome) -> Cost {
        Cost { took: ran.took, cpu: ran.cpu }
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), |sum, it| Cost {
            took: sum.took + it.took,
            cpu: sum.cpu + it.cpu,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct PlainFailure {
    pub failure: Failure,
    /// What brings the other tests into the run.
    pub company: Vec<Provocation>,
    pub counts: Counts,
}

impl TestState {
    /// Whether it is hunted and can pass, and so whether there is anything to provoke.
    pub(crate) fn is_live(&self) -> bool {
        self.health == Health::Passes
    }

    /// Whether it passes with nothing special, and so can be judged in a run with others.
    pub(crate) fn is_sociable(&self) -> bool {
        self.is_live() && self.needs.is_empty() && self.protection.is_none()
    }

    /// How long a passing run takes; zero until one has been seen.
    pub(crate) fn took(&self) -> Duration {
        self.usual.unwrap_or_default().took
    }

    pub(crate) fn runs_in(&self, stage: StageId) -> u64 {
        self.runs.get(&stage).copied().unwrap_or(0)
    }

    pub(crate) fn all_runs(&self) -> u64 {
        self.runs.values().sum()
    }

    /// Under `--from`, one for a different failure does not count, so that the search goes on.
    pub(crate) fn has_error(&self) -> bool {
        let is_wanted = |finding: &&Finding| finding.failure.matches_log != Some(false);
        self.findings.iter().filter(is_wanted).any(|finding| finding.severity == Severity::Error)
    }

    /// Whether a recorded run has shown that it cannot depend on this condition or family.
    pub(crate) fn rules_out(&self, name: &str) -> bool {
        self.ruled_out.iter().flatten().any(|out| out == name)
    }

    /// Says that something could not be tried. An entry that names a stage excuses it from that.
    pub(crate) fn skip(&mut self, what: &str, stage: Option<StageId>, reason: &str) {
        let entry = NotTried { what: what.to_owned(), stage, reason: reason.to_owned() };
        if !self.not_tried.contains(&entry) {
            self.not_tried.push(entry);
        }
    }

    /// Keeps a failure for the report, whether or not it is ever explained.
    pub(crate) fn keep_failure(&mut self, failure: &Failure) {
        let has_room = self.failures.len() < MOST_FAILURES;
        match self.failures.iter_mut().find(|kept| kept.failure.is_like(failure)) {
            Some(kept) => kept.count += 1,
            None if has_room => {
                self.failures.push(DistinctFailure { failure: failure.clone(), count: 1 });
            }
            None => {}
        }
    }

    /// Drops its plain failures, once they have proved to come from how the hunt ran it.
    pub(crate) fn forget_plain_failures(&mut self) {
        (self.by_chance, self.failed_in_company, self.plain) = (None, None, Counts::default());
        self.failures.clear();
    }
}

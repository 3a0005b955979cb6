//! The hunt: baseline, provoke, confirm, minimise, record.
//!
//! Each stage provokes many runs at once. A failure there is only a suspicion: it is taken up with
//! no other run active, and becomes a finding only against a control.

mod baseline;
mod case;
mod chance;
mod company;
mod conditions;
mod extras;
mod findings;
mod investigate;
mod leaks;
mod ledger;
mod order;
mod plan;
mod reruns;
mod running;
mod scope;
mod shuffles;
mod since;

pub(crate) use case::CaseId;
pub(crate) use findings::Draft;
pub(crate) use investigate::Confirmed;
pub(crate) use scope::Scope;

use crate::config::Settings;
use crate::exec::Lab;
use crate::frameworks::{Suite, Target};
use crate::model::{Provocation, Report, Stage, Test, TestIndex, Verdict};
use crate::output::Progress;
use case::Case;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// How many runs at once.
    pub jobs: usize,
    pub seed: u64,
    pub budget: Option<Duration>,
    /// How long a test may take before its baseline is known, if the user said.
    pub timeout: Option<Duration>,
    /// The pause above which a used-up time budget is only a note.
    pub tolerance: Duration,
}

pub(crate) struct Hunt {
    pub lab: Lab,
    pub options: Options,
    /// Its tests are in the order of `cases`.
    pub report: Report,
    pub settings: Settings,
    targets: Vec<Arc<Target>>,
    binaries: Vec<company::Binary>,
    cases: Vec<Case>,
    /// The hunted cases, which come first. The rest are extras.
    by_place: HashMap<TestIndex, CaseId>,
    extras: HashMap<TestIndex, CaseId>,
    /// Whether it hunts a shard, or one tier after another, and so needs extras.
    in_parts: bool,
    stage: Stage,
    /// The sets of conditions that have explained a failure, the most recent first.
    hints: Vec<Vec<Provocation>>,
    ledger: ledger::Ledger,
    progress: Progress,
}

impl Hunt {
    /// A hunt of the tests at `places`, which saves nothing until it is told where.
    pub(crate) fn new(
        lab: Lab,
        suite: Suite,
        places: &[TestIndex],
        options: Options,
        settings: Settings,
    ) -> Hunt {
        let report = ledger::blank_report(&lab, &suite, places, &options);
        Hunt {
            lab,
            options,
            report,
            settings,
            binaries: suite.targets.iter().map(|_| company::Binary::default()).collect(),
            targets: suite.targets.into_iter().map(Arc::new).collect(),
            cases: places.iter().map(|&place| Case { place, ..Case::default() }).collect(),
            by_place: places.iter().copied().zip(0..).collect(),
            extras: HashMap::new(),
            in_parts: false,
            stage: Stage::Baseline,
            hints: Vec::new(),
            ledger: ledger::Ledger::new(),
            progress: Progress::new(),
        }
    }

    pub(crate) fn test(&self, case: CaseId) -> &Test {
        &self.report.tests[case]
    }

    pub(crate) fn place(&self, case: CaseId) -> TestIndex {
        self.cases[case].place
    }

    pub(crate) fn target(&self, case: CaseId) -> &Target {
        &self.targets[self.place(case).0]
    }

    /// The case for a test of the target at `target`, if that test is hunted and not mere company.
    pub(crate) fn case_of(&self, target: usize, test: &str) -> Option<CaseId> {
        let index = self.targets[target].tests.binary_search_by(|name| name.as_str().cmp(test));
        self.by_place.get(&(target, index.ok()?)).copied()
    }

    /// How long a passing run takes, once one has been seen.
    pub(crate) fn baseline(&self, case: CaseId) -> Option<Duration> {
        let milliseconds = self.test(case).baseline_ms?;
        Duration::try_from_secs_f64(milliseconds / 1000.0).ok()
    }

    /// Whether it can pass, and so whether there is anything to provoke.
    pub(crate) fn is_live(&self, case: CaseId) -> bool {
        self.test(case).baseline_ms.is_some() && self.test(case).verdict != Verdict::Broken
    }

    /// `cases`, target by target.
    pub(crate) fn by_target(&self, cases: &[CaseId]) -> Vec<Vec<CaseId>> {
        let mut groups = std::collections::BTreeMap::<usize, Vec<CaseId>>::new();
        for &case in cases {
            groups.entry(self.place(case).0).or_default().push(case);
        }
        groups.into_values().collect()
    }
}

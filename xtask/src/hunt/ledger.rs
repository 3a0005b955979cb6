//! Keeping the report current: what each test has been through, its verdict, and the saved file.

use super::{CaseId, Hunt, Options, chance::RANDOM, plan};
use crate::exec::{Lab, Stop};
use crate::frameworks::{Suite, Target, git_commit};
use crate::model::{Ending, FORMAT, NotTried, Report, Severity, Stage, Test, TestIndex, Verdict};
use crate::output::ReportFile;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The least time between two saves of mere progress. Findings are saved at once.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// The wait is also this many times what a save takes, so that a big report costs 2% of the time.
const SAVE_SHARE: u32 = 50;

pub(super) struct Ledger {
    path: Option<ReportFile>,
    start: Instant,
    /// What earlier hunts spent on this report.
    earlier_seconds: f64,
    next_save: Instant,
}

impl Ledger {
    pub(super) fn new() -> Ledger {
        let start = Instant::now();
        Ledger { path: None, start, earlier_seconds: 0.0, next_save: start + SAVE_EVERY }
    }
}

pub(super) fn blank_test(target: &Target, index: usize) -> Test {
    let name = &target.tests[index];
    Test {
        id: target.id(name, ""),
        package: target.package.clone(),
        target_kind: target.kind,
        target: target.name.clone(),
        name: name.clone(),
        build: None,
        optional: false,
        ruled_out: Vec::new(),
        verdict: Verdict::Incomplete,
        runs: 0,
        baseline_ms: None,
        tried: Default::default(),
        not_tried: Vec::new(),
        needs: Vec::new(),
        failures: Vec::new(),
        accepted: None,
        findings: Vec::new(),
    }
}

pub(super) fn blank_report(
    lab: &Lab,
    suite: &Suite,
    places: &[TestIndex],
    options: &Options,
) -> Report {
    let test = |&(target, test): &TestIndex| blank_test(&suite.targets[target], test);
    let (plan, left_out) = plan::stages(lab.menu());
    Report {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        source: suite.source.clone(),
        commit: git_commit(&suite.root),
        seed: options.seed,
        shard: None,
        whole_suite: suite.whole,
        selection: None,
        ending: Ending::Running,
        seconds: 0.0,
        seconds_needed: None,
        protection: None,
        plan,
        conditions: lab.menu().uses(),
        not_tried: [suite.not_tried.clone(), left_out].concat(),
        tests: places.iter().map(test).collect(),
    }
}

impl Hunt {
    pub(crate) fn save_to(&mut self, path: ReportFile) {
        self.ledger.path = Some(path);
    }

    /// Goes on from what an earlier hunt of the same code saved.
    pub(crate) fn resume(&mut self, earlier: Report) -> Result<()> {
        let ours = &self.report;
        let differs = [
            (earlier.commit != ours.commit, "another commit"),
            (earlier.shard != ours.shard, "another shard"),
            (
                earlier.plan != ours.plan || earlier.conditions != ours.conditions,
                "other conditions",
            ),
        ];
        if let Some((_, what)) = differs.iter().find(|(differs, _)| *differs) {
            bail!("--resume: the report is from a hunt with {what}; drop --resume to start afresh");
        }
        let mut by_id: HashMap<_, _> =
            earlier.tests.into_iter().map(|t| (t.id.clone(), t)).collect();
        for case in 0..self.cases.len() {
            let Some(test) = by_id.remove(&self.test(case).id) else { continue };
            let random = self.target(case).id(&test.name, RANDOM);
            let alone = |found: &&crate::model::Finding| found.recipe.with == test.needs;
            if let Some(found) = test.findings.iter().filter(alone).find(|found| found.id == random)
            {
                self.cases[case].plain = found.with_trigger;
                self.cases[case].by_chance = Some((found.failure.clone(), found.first_failed_run));
            }
            self.report.tests[case] = test;
        }
        if let Some(test) = by_id.values().find(|test| !test.findings.is_empty()) {
            bail!(
                "--resume: the report has a finding for `{test}`, which this hunt leaves out; \
                 pass the same flags as before, or drop --resume to start afresh"
            );
        }
        for entry in earlier.not_tried.into_iter().filter(|entry| entry.stage.is_some()) {
            self.skip_for_all(entry);
        }
        self.ledger.earlier_seconds = earlier.seconds;
        Ok(())
    }

    /// Says that the test has been through `stage`.
    pub(crate) fn mark(&mut self, case: CaseId, stage: Stage) {
        self.report.tests[case].tried.insert(stage);
    }

    /// Says that something could not be tried on the test. An entry that names a stage also
    /// excuses the test from it.
    pub(crate) fn skip(&mut self, case: CaseId, entry: NotTried) {
        let entries = &mut self.report.tests[case].not_tried;
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }

    /// [`Hunt::skip`] for every test.
    pub(crate) fn skip_for_all(&mut self, entry: NotTried) {
        if !self.report.not_tried.contains(&entry) {
            self.report.not_tried.push(entry);
        }
    }

    /// Whether the test has been through `stage`, or is excused from it.
    pub(crate) fn is_through(&self, case: CaseId, stage: Stage) -> bool {
        let test = self.test(case);
        let mut excuses = test.not_tried.iter().chain(&self.report.not_tried);
        test.tried.contains(&stage) || excuses.any(|entry| entry.stage == Some(stage))
    }

    /// Called after every run.
    pub(super) fn tick(&mut self, took: Duration) -> Result<(), Stop> {
        self.progress.tick(took, self.lab.time_left());
        if Instant::now() >= self.ledger.next_save {
            self.save()?;
        }
        Ok(())
    }

    /// Settles the verdicts as they stand, and writes the report.
    pub(crate) fn save(&mut self) -> Result<()> {
        let extras = self.report.tests.split_off(self.by_place.len());
        let saved = self.save_hunted();
        self.report.tests.extend(extras);
        saved
    }

    fn save_hunted(&mut self) -> Result<()> {
        let start = Instant::now();
        for case in 0..self.report.tests.len() {
            self.report.tests[case].verdict = self.verdict(case);
        }
        self.settings.accept(&mut self.report);
        let seconds = self.ledger.earlier_seconds + self.ledger.start.elapsed().as_secs_f64();
        self.report.seconds = (seconds * 10.0).round() / 10.0;
        if let Some(path) = &self.ledger.path {
            path.save(&mut self.report)?;
        }
        self.ledger.next_save = Instant::now() + SAVE_EVERY.max(start.elapsed() * SAVE_SHARE);
        Ok(())
    }

    fn verdict(&self, case: CaseId) -> Verdict {
        let test = self.test(case);
        let through = |&stage: &Stage| self.is_through(case, stage);
        if test.verdict == Verdict::Broken {
            Verdict::Broken
        } else if test.findings.iter().any(|finding| finding.severity == Severity::Error) {
            Verdict::Flaky
        } else if self.is_live(case) && self.report.plan.iter().all(through) {
            Verdict::Steady
        } else {
            Verdict::Incomplete
        }
    }
}

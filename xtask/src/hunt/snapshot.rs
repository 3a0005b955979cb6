//! The report, as a snapshot of what is known.

use super::{Health, Knowledge, TestId, Tier};
use crate::conditions::{Choice, LEFT_OUT};
use crate::frameworks::{Suite, git_commit};
use crate::model::{
    Ending, FORMAT, Failure, Family, Finding, NotTried, Protection, Report, Severity, StageId,
    Test, Verdict,
};
use clap::ValueEnum;
use std::time::Duration;

/// A report with no test yet.
pub(super) fn head(
    suite: &Suite,
    plan: Vec<StageId>,
    chosen: &Choice,
    protection: Protection,
    seed: u64,
) -> Report {
    let left_out = (Family::value_variants().iter())
        .filter(|family| family.stage().is_some() && !chosen.has(**family))
        .map(|family| NotTried { what: family.to_string(), stage: None, reason: LEFT_OUT.into() });
    Report {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        source: suite.source.clone(),
        commit: git_commit(&suite.root),
        seed,
        shard: None,
        whole_suite: suite.whole,
        selection: None,
        log: None,
        ending: Ending::Running,
        seconds: 0.0,
        seconds_needed: None,
        protection: Some(protection),
        plan,
        conditions: chosen.uses(),
        not_tried: suite.not_tried.iter().cloned().chain(left_out).collect(),
        tests: Vec::new(),
    }
}

impl Knowledge {
    /// The report after `spent`, when the plan needs about `plan_left` more.
    pub(super) fn snapshot(
        &self,
        ending: Ending,
        spent: Duration,
        plan_left: Option<Duration>,
    ) -> Report {
        // The head has what earlier hunts spent on this report.
        let seconds = self.head.seconds + spent.as_secs_f64();
        let mut tests: Vec<Test> = self.hunted().map(|test| self.stored(test)).collect();
        let is_logged = |it: &Finding| it.failure.matches_log == Some(true);
        tests.sort_by_key(|test| !test.findings.iter().any(is_logged));
        Report {
            ending,
            seconds: (seconds * 10.0).round() / 10.0,
            seconds_needed: plan_left.map(|left| (seconds + left.as_secs_f64()).ceil()),
            log: self.stored_log(&tests),
            tests,
            ..self.head.clone()
        }
    }

    fn stored(&self, test: TestId) -> Test {
        let (state, binary) = (&self.tests[test], self.binary(test));
        let is_live = state.is_live();
        let is_unexplained =
            |it: &Failure| !state.findings.iter().any(|found| found.failure.has_root_of(it));
        let mut stored = Test {
            id: self.stored_id(test, ""),
            package: binary.target.package.clone(),
            target_kind: binary.target.kind,
            target: binary.target.name.clone(),
            name: state.name.clone(),
            build: binary.build.clone(),
            optional: state.tier != Some(Tier::Required),
            verdict: self.verdict(test),
            runs: state.runs.values().sum(),
            baseline_ms: is_live.then(|| state.took().as_micros() as f64 / 1000.0),
            tried: state.tried.clone(),
            thorough: state.thorough.clone(),
            not_tried: state.not_tried.clone(),
            ruled_out: state.ruled_out.clone().unwrap_or_default(),
            needs: state.needs.clone(),
            protection: state.protection,
            failures: state
                .failures
                .iter()
                .filter(|it| is_unexplained(&it.failure))
                .cloned()
                .collect(),
            accepted: None,
            findings: state.findings.clone(),
        };
        self.judge_by_log(test, &mut stored);
        stored
    }

    fn verdict(&self, test: TestId) -> Verdict {
        let state = &self.tests[test];
        match state.health {
            Health::Broken | Health::Failing => Verdict::Broken,
            _ if state.findings.iter().any(|it| it.severity == Severity::Error) => Verdict::Flaky,
            _ if self.is_covered(test) => Verdict::Steady,
            _ => Verdict::Incomplete,
        }
    }
}

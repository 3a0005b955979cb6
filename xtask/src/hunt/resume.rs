//! `--resume`: taking over what an earlier hunt of the same programs saved.

use super::{Cost, Health, Knowledge, TestId};
use crate::model::{Kind, Report, StageId, Test, Verdict};
use anyhow::{Result, bail};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

impl Knowledge {
    /// Notes what each hunted binary is now. `outputs` are the hunt's own files.
    pub(crate) fn digest_builds(&mut self, outputs: &[PathBuf]) {
        let outputs: Vec<&Path> = outputs.iter().map(PathBuf::as_path).collect();
        for binary in &mut self.binaries {
            if self.tests[binary.tests.clone()].iter().any(|test| test.tier.is_some()) {
                binary.build = binary.target.build_digest(&outputs);
            }
        }
    }

    /// Keeps the results for each binary that has not changed since.
    pub(crate) fn resume(&mut self, earlier: Report) -> Result<()> {
        let ours = &self.head;
        let differs = [
            (earlier.commit != ours.commit, "another commit"),
            (earlier.shard != ours.shard, "another shard"),
            (what_is_tried(&earlier) != what_is_tried(ours), "other conditions"),
        ];
        if let Some((_, what)) = differs.iter().find(|(differs, _)| *differs) {
            bail!("--resume: the report is from a hunt with {what}; drop --resume to start afresh");
        }
        let mut by_id: HashMap<_, _> =
            earlier.tests.into_iter().map(|test| (test.id.clone(), test)).collect();
        let mut has_kept_any = false;
        for test in self.hunted().collect::<Vec<_>>() {
            let stored = by_id.remove(&self.stored_id(test, ""));
            let build = &self.binary(test).build;
            if let Some(stored) = stored.filter(|it| build.is_some() && it.build == *build) {
                self.restore(test, stored);
                has_kept_any = true;
            }
        }
        let is_current = |test: &Test| self.binaries.iter().any(|it| it.build == test.build);
        let is_hunted = |test: &Test| self.binaries.iter().any(|it| it.target.name == test.target);
        let mut left_out = by_id.values().filter(|test| is_current(test) || !is_hunted(test));
        if let Some(test) = left_out.find(|test| !test.findings.is_empty()) {
            bail!(
                "--resume: the report has a finding for `{test}`, which this hunt leaves out; \
                 pass the same flags as before, or drop --resume to start afresh"
            );
        }
        if has_kept_any {
            for entry in earlier.not_tried.iter().filter(|entry| entry.stage.is_some()) {
                self.skip_for_all(&entry.what, entry.stage, &entry.reason);
            }
            self.head.seconds = earlier.seconds;
        }
        Ok(())
    }

    /// A test whose baseline was not settled starts afresh, and keeps only its findings.
    fn restore(&mut self, test: TestId, stored: Test) {
        let state = &mut self.tests[test];
        let alone = stored.findings.iter().filter(|found| found.recipe.with == stored.needs);
        if let Some(found) = alone.into_iter().find(|found| found.kind == Kind::Random) {
            state.plain = found.with_trigger;
            state.by_chance = Some((found.failure.clone(), found.first_failed_run));
        }
        (state.findings, state.failures) = (stored.findings, stored.failures);
        // Which stages made them is not stored, and later ones count their own runs from 1.
        state.runs.insert(StageId::Baseline, stored.runs);
        if !stored.tried.contains(&StageId::Baseline) {
            return;
        }
        let took = stored.baseline_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        state.usual = took.map(|took| Cost { took, cpu: Duration::ZERO });
        let is_broken = stored.verdict == Verdict::Broken;
        state.health = if is_broken { Health::Broken } else { Health::Passes };
        state.is_disruptive = is_broken;
        state.ruled_out = Some(stored.ruled_out).filter(|names| !names.is_empty());
        (state.tried, state.thorough) = (stored.tried, stored.thorough);
        (state.needs, state.protection) = (stored.needs, stored.protection);
        state.not_tried = stored.not_tried;
    }
}

/// The stages and conditions of a hunt. Pairs are more of the same conditions.
fn what_is_tried(report: &Report) -> (Vec<&StageId>, BTreeSet<&str>) {
    let conditions = report.conditions.iter().filter(|condition| condition.not_tried.is_none());
    (
        report.plan.iter().filter(|&&stage| stage != StageId::Pairs).collect(),
        conditions.map(|condition| condition.name.as_str()).collect(),
    )
}

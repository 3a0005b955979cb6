//! `--from`: the failures of a CI log, which the hunt sets out to bring about again.

mod hints;
mod matching;
mod places;

use super::{Health, Knowledge, TestId, Tier};
use crate::frameworks::log::{CiLog, Found};
use crate::model::{
    Failure, Finding, Kind, Log, LoggedFailure, Outcome, Provocation, Severity, StageId, Status,
    Test, TestIndex, Trial, Verdict,
};
use hints::Hints;
use matching::Expected;
use std::path::Path;

/// How many times its usual share of the time a stage gets when a logged message points to it.
const HINTED_SHARE: u32 = 4;

/// One failure of the log.
pub(super) struct Wanted {
    /// As the report has it, before anything is matched.
    logged: LoggedFailure,
    /// The tests that it may be.
    tests: Vec<TestId>,
    /// `None` if the log does not show how the test failed, so that any failure will do.
    expected: Option<Expected>,
    /// The tests that ran with it in CI, nearest in time first.
    siblings: Vec<TestId>,
    hints: Hints,
}

/// The tests to hunt. The others of their binaries are there as company.
pub(crate) fn tests(found: &Found) -> Vec<(TestIndex, Tier)> {
    found.iter().flatten().map(|&test| (test, Tier::Required)).collect()
}

impl Knowledge {
    /// Sets the hunt on the failures of `log`, in the checkout at `root`.
    pub(crate) fn follow_log(&mut self, log: &CiLog, found: &Found, root: &Path) {
        self.head.log = Some(Log { file: log.name.clone(), failures: Vec::new() });
        for (entry, tests) in log.entries.iter().zip(found) {
            let tests: Vec<TestId> = tests.iter().map(|&test| self.id(test)).collect();
            let failure = entry.failure.as_ref();
            let named = |name: &String| self.named(*tests.first()?, name);
            let logged = LoggedFailure {
                test: entry.to_string(),
                candidates: tests.iter().map(|&test| self.stored_id(test, "")).collect(),
                failure: failure.cloned(),
                matched: false,
            };
            let expected = failure.map(|it| Expected::new(it, root, log.commit.as_deref()));
            self.wanted.push(Wanted {
                logged,
                expected: if entry.is_doctest() {
                    expected.map(Expected::of_doctest)
                } else {
                    expected
                },
                siblings: entry.neighbours.iter().filter_map(named).collect(),
                hints: Hints::of(entry),
                tests,
            });
        }
    }

    fn wanted_of(&self, test: TestId) -> impl Iterator<Item = &Wanted> {
        self.wanted.iter().filter(move |wanted| wanted.tests.contains(&test))
    }

    /// The tests that ran with `test` in CI, nearest in time first.
    pub(crate) fn logged_siblings(&self, test: TestId) -> impl Iterator<Item = TestId> {
        self.wanted_of(test).flat_map(|wanted| wanted.siblings.iter().copied())
    }

    /// The conditions that the test's logged failures point to.
    pub(crate) fn hinted_conditions(&self, test: TestId) -> Vec<&'static str> {
        let is_hinted = |name: &&str| self.wanted_of(test).any(|it| it.hints.has_condition(name));
        self.chosen.in_use().map(|condition| condition.name).filter(is_hinted).collect()
    }

    /// By how much to multiply the stage's share of the time.
    pub(super) fn share_factor(&self, stage: StageId) -> u32 {
        let is_hinted = self.wanted.iter().any(|wanted| wanted.hints.has_stage(stage));
        if is_hinted { HINTED_SHARE } else { 1 }
    }

    /// Marks each failure of a run as the logged one or not. That is provisional: which of its values
    /// vary by themselves shows only over several runs.
    pub(super) fn compare_with_log(&mut self, trial: &Trial, outcome: &mut Outcome) {
        let subject = self.id(trial.subject);
        let others = outcome.others.iter_mut().map(|(name, status)| (Some(&*name), status));
        for (name, status) in others.chain([(None, &mut outcome.status)]) {
            let Status::Failed(failure) = status else { continue };
            let Some(test) = name.map_or(Some(subject), |it| self.named(subject, it)) else {
                continue;
            };
            let wanted = self.wanted.iter_mut().filter(|wanted| wanted.tests.contains(&test));
            for expected in wanted.filter_map(|wanted| wanted.expected.as_mut()) {
                expected.observe(&trial.provocations, failure);
                let matches = expected.is(failure, &trial.provocations);
                failure.matches_log = failure.matches_log.max(Some(matches));
            }
        }
    }

    /// Whether each logged failure has a cause that leaves nothing to look for.
    pub(super) fn has_explained_log(&self) -> bool {
        self.has_matched_log(names_its_cause)
    }

    /// Whether that holds for those of `test`, so that the time is better spent on the others.
    pub(super) fn has_explained(&self, test: TestId) -> bool {
        self.wanted_of(test).map(|it| self.has_matched(it, names_its_cause)).min() == Some(true)
    }

    /// Whether each logged failure that is here has a broken test or a finding that `is_enough`.
    pub(super) fn has_matched_log(&self, is_enough: fn(&Finding) -> bool) -> bool {
        let is_done = |it: &Wanted| it.tests.is_empty() || self.has_matched(it, is_enough);
        !self.wanted.is_empty() && self.wanted.iter().all(is_done)
    }

    fn has_matched(&self, wanted: &Wanted, is_enough: fn(&Finding) -> bool) -> bool {
        // The scheduler asks all the time, and to compare messages is slow.
        let may_match = |failure: &Failure| failure.matches_log != Some(false);
        wanted.tests.iter().map(|&test| &self.tests[test]).any(|state| {
            let mut findings = state.findings.iter().filter(|it| may_match(&it.failure));
            let mut plain = state.failures.iter().map(|it| &it.failure).filter(|it| may_match(it));
            findings.any(|finding| is_enough(finding) && wanted.is_finding(finding))
                || state.health == Health::Broken
                    && plain.any(|it| wanted.is_plain(it, &state.needs))
        })
    }

    /// Whether the finding is a logged failure, if the log shows how its test failed.
    pub(super) fn matches_log(&self, test: TestId, finding: &Finding) -> Option<bool> {
        let shown = self.wanted_of(test).filter_map(|wanted| wanted.expected.as_ref());
        shown.map(|expected| expected.is_finding(finding)).max()
    }

    /// Gives each failure of the stored test its last word on whether it is the logged one.
    pub(super) fn judge_by_log(&self, test: TestId, stored: &mut Test) {
        let shown = || self.wanted_of(test).filter(|wanted| wanted.expected.is_some());
        if shown().next().is_none() {
            return;
        }
        for finding in &mut stored.findings {
            finding.failure.matches_log = self.matches_log(test, finding);
            // A note is for what is unlikely to happen by itself, and this has happened.
            if finding.failure.matches_log == Some(true) {
                finding.severity = Severity::Error;
            }
        }
        let order = |it: &Finding| (it.failure.matches_log != Some(true), !names_its_cause(it));
        stored.findings.sort_by_key(order);
        for failure in stored.failures.iter_mut().map(|distinct| &mut distinct.failure) {
            failure.matches_log = Some(shown().any(|it| it.is_plain(failure, &stored.needs)));
        }
        let findings = &stored.findings;
        stored
            .failures
            .retain(|seen| !findings.iter().any(|it| it.failure.has_root_of(&seen.failure)));
        if stored.verdict != Verdict::Broken
            && stored.findings.iter().any(|it| it.severity == Severity::Error)
        {
            stored.verdict = Verdict::Flaky;
        }
    }

    /// The log as the report has it, given the stored tests.
    pub(super) fn stored_log(&self, tests: &[Test]) -> Option<Log> {
        let stored = |wanted: &Wanted| {
            let accounts = |test: &Test| {
                let mut plain = test.failures.iter().filter(|_| test.verdict == Verdict::Broken);
                test.findings
                    .iter()
                    .any(|it| it.severity == Severity::Error && wanted.is_finding(it))
                    || plain.any(|it| wanted.is_plain(&it.failure, &test.needs))
            };
            let candidates =
                tests.iter().filter(|test| wanted.logged.candidates.contains(&test.id));
            LoggedFailure { matched: candidates.into_iter().any(accounts), ..wanted.logged.clone() }
        };
        Some(Log { failures: self.wanted.iter().map(stored).collect(), ..self.head.log.clone()? })
    }
}

impl Wanted {
    fn is_finding(&self, finding: &Finding) -> bool {
        self.expected.as_ref().map_or(finding.kind != Kind::Leak, |it| it.is_finding(finding))
    }

    /// For a failure with nothing done to the test but what it `needs`.
    fn is_plain(&self, failure: &Failure, needs: &[Provocation]) -> bool {
        self.expected.as_ref().is_none_or(|expected| expected.is(failure, needs))
    }
}

/// A bare rate, a busy machine or a long stall shows that the failure is real. A shorter pause or a
/// seed may yet show where it comes from.
fn names_its_cause(finding: &Finding) -> bool {
    let is_load =
        |it: &Provocation| matches!(it, Provocation::Condition(name) if name == hints::LOAD);
    let is_bare = finding.recipe.with == finding.recipe.without;
    let is_stall = finding.kind == Kind::Timing && finding.severity == Severity::Note;
    !(is_bare || is_stall || finding.recipe.with.iter().any(is_load))
}

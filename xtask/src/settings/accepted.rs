//! The findings that a project has chosen to live with.

use super::{FILE, Settings};
use crate::provoke::Family;
use crate::report::{Report, Stage, Test, Verdict};
use clap::ValueEnum;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Accepted {
    /// A finding's, or a broken test's.
    pub id: String,
    pub reason: String,
    /// An id does not tell its test, so only with this can part of a suite show the entry stale.
    pub test: Option<String>,
    pub line: usize,
}

impl Settings {
    /// Marks what is accepted, and nothing else: a resumed report may hold older marks.
    pub(crate) fn accept(&self, report: &mut Report) {
        let reasons: HashMap<_, _> =
            self.accepted.iter().map(|entry| (entry.id.as_str(), &entry.reason)).collect();
        let reason = |id: &str| reasons.get(id).map(|&reason| reason.clone());
        for test in &mut report.tests {
            test.accepted = reason(&test.id).filter(|_| test.verdict == Verdict::Broken);
            for finding in &mut test.findings {
                finding.accepted = reason(&finding.id);
            }
        }
    }

    /// A line for each entry that matches nothing, although this hunt would have found it.
    pub(crate) fn stale(&self, report: &Report) -> Vec<String> {
        if self.accepted.is_empty() || self.lacked_a_family(report) {
            return Vec::new();
        }
        let broken = report.tests.iter().filter(|test| test.verdict == Verdict::Broken);
        let findings = report.findings().map(|(_, finding)| &finding.id);
        let found: HashSet<_> = broken.map(|test| &test.id).chain(findings).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for test in &report.tests {
            by_name.entry(test.name.clone()).or_default().push(test);
            by_name.entry(test.to_string()).or_default().push(test);
        }
        let whole = report.whole_suite && report.shard.is_none();
        let is_through = |test: &Test| is_through(test, report);
        let all_through = whole && report.tests.iter().all(is_through);

        let why_stale = |entry: &Accepted| {
            let Some(name) = &entry.test else {
                return all_through.then(|| "the whole suite was hunted without it".to_owned());
            };
            let Some(tests) = by_name.get(name) else {
                return whole.then(|| format!("no test is called `{name}`"));
            };
            // Another binary, which was left out, may have a test of the same bare name.
            let is_sure = whole || tests.iter().any(|test| test.to_string() == *name);
            (is_sure && tests.iter().all(|test| is_through(test)))
                .then(|| format!("`{name}` was hunted without it"))
        };
        let line = |entry: &Accepted| {
            let Accepted { id, line, .. } = entry;
            let why = why_stale(entry)?;
            Some(format!(
                "{FILE}:{line}: the accepted finding {id} no longer matches: {why}; \
                 if it is fixed, remove the entry"
            ))
        };
        self.accepted.iter().filter(|entry| !found.contains(&entry.id)).filter_map(line).collect()
    }

    /// Whether the hunt lacked a family that these settings ask for. Any entry may belong to it.
    fn lacked_a_family(&self, report: &Report) -> bool {
        let is_wanted = |family: &Family| {
            (self.only.is_empty() || self.only.contains(family))
                && !self.without.contains(&family.to_string())
        };
        let is_missing = |family: &Family| match family {
            Family::Company => !report.plan.contains(&Stage::Company),
            Family::Leaks => !report.plan.contains(&Stage::Leaks),
            Family::Timing => !report.plan.contains(&Stage::Timing),
            _ => {
                let members = report.conditions.iter().filter(|it| it.family == *family);
                let mut wanted = members.filter(|it| !self.without.contains(&it.name)).peekable();
                wanted.peek().is_some() && wanted.all(|it| it.not_tried.is_some())
            }
        };
        Family::value_variants().iter().any(|family| is_wanted(family) && is_missing(family))
    }
}

/// A flaky test can be short of the plan too, a broken one is never provoked, and a machine that
/// denies tracing finds no race.
fn is_through(test: &Test, report: &Report) -> bool {
    matches!(test.verdict, Verdict::Steady | Verdict::Flaky)
        && report.plan.iter().all(|stage| test.tried.contains(stage))
        && test.not_tried.iter().chain(&report.not_tried).all(|it| it.stage != Some(Stage::Timing))
}

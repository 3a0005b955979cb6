//! The findings that a project has chosen to live with.

use super::{FILE, Settings};
use crate::model::{Family, Report, StageId, Test, Verdict};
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

/// What it means that a hunt has no finding for an entry.
#[derive(PartialEq)]
enum Absence {
    Stale(String),
    Unsure,
    /// It is another shard's, or another selection's, to judge.
    Elsewhere,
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
        let line = |(Accepted { id, line, .. }, absence): (&Accepted, Absence)| {
            let Absence::Stale(why) = absence else { return None };
            Some(format!(
                "{FILE}:{line}: the accepted finding {id} no longer matches: {why}; \
                 if it is fixed, remove the entry"
            ))
        };
        self.unmatched(report).into_iter().filter_map(line).collect()
    }

    /// One line for the entries that match nothing, in a hunt too narrow to call them stale.
    pub(crate) fn unchecked(&self, report: &Report) -> Option<String> {
        const MOST_NAMED: usize = 10;
        let unsure = self.unmatched(report).into_iter().filter(|it| it.1 == Absence::Unsure);
        let mut ids: Vec<_> = unsure.map(|(entry, _)| entry.id.clone()).collect();
        let more = ids.split_off(ids.len().min(MOST_NAMED)).len();
        ids.extend((more > 0).then(|| format!("and {more} more")));
        (!ids.is_empty()).then(|| {
            format!(
                "accepted in {FILE} and not matched: {}; only a hunt that leaves nothing out \
                 can tell that they are stale",
                ids.join(", ")
            )
        })
    }

    fn unmatched(&self, report: &Report) -> Vec<(&Accepted, Absence)> {
        let broken = report.tests.iter().filter(|test| test.verdict == Verdict::Broken);
        let findings = report.findings().map(|(_, finding)| &finding.id);
        let found: HashSet<_> = broken.map(|test| &test.id).chain(findings).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for test in &report.tests {
            by_name.entry(test.name.clone()).or_default().push(test);
            by_name.entry(test.to_string()).or_default().push(test);
        }
        let whole = report.whole_suite && report.shard.is_none();
        let had_every_family = !self.lacked_a_family(report);
        let is_through = |test: &Test| had_every_family && is_through(test, report);
        // A broken test is never provoked, so it may be hiding the finding.
        let all_through = whole && report.tests.iter().all(is_through);

        let absence = |entry: &Accepted| {
            let Some(name) = &entry.test else {
                return match report.shard {
                    _ if all_through => {
                        Absence::Stale("the whole suite was hunted without it".into())
                    }
                    Some(_) => Absence::Elsewhere,
                    None => Absence::Unsure,
                };
            };
            match by_name.get(name) {
                None if whole => Absence::Stale(format!("no test is called `{name}`")),
                None => Absence::Elsewhere,
                // Another binary, which was left out, may have a test of the same bare name.
                Some(tests) if !whole && tests.iter().all(|it| it.to_string() != *name) => {
                    Absence::Unsure
                }
                Some(tests) if tests.iter().all(|test| is_through(test)) => {
                    Absence::Stale(format!("`{name}` was hunted without it"))
                }
                Some(_) => Absence::Unsure,
            }
        };
        let unmatched = self.accepted.iter().filter(|entry| !found.contains(&entry.id));
        unmatched.map(|entry| (entry, absence(entry))).collect()
    }

    /// Whether the hunt lacked a family that these settings ask for. Any entry may belong to it.
    fn lacked_a_family(&self, report: &Report) -> bool {
        let is_wanted = |family: &Family| {
            (self.only.is_empty() || self.only.contains(family))
                && !self.without.contains(&family.to_string())
        };
        let is_missing = |family: &Family| match family.stage() {
            Some(stage) => !report.plan.contains(&stage),
            None => {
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
        && test
            .not_tried
            .iter()
            .chain(&report.not_tried)
            .all(|it| !matches!(it.stage, Some(StageId::Timing | StageId::Memory)))
}

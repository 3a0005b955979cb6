//! The families of a report, and how many of its tests each has covered.
//!
//! A family is a set of conditions, or a stage of its own. Both are read off the report,
//! so the page shows a new one with no change here or in its script.

use crate::model::{
    ConditionUse, Family, Finding, Kind, Pause, Provocation, Report, StageId, Test, Verdict,
};
use crate::output::words;
use clap::ValueEnum;
use serde::Serialize;
use std::collections::BTreeSet;

/// One line of the coverage. A test that skips itself is in none of its numbers.
#[derive(Debug, Default, PartialEq, Serialize)]
pub(super) struct Covered<'a> {
    name: String,
    /// Why no test met it.
    left_out: Option<&'a str>,
    /// Tests with an error of this family, and the id of the first.
    failed: usize,
    first_error: Option<&'a str>,
    /// Tests that went through it with no error, or for which it cannot matter.
    passed: usize,
    /// Tests on which it cannot be tried.
    excused: usize,
    /// Tests that the hunt did not get to.
    unreached: usize,
}

/// A column of the grid that is no condition.
#[derive(Serialize)]
pub(super) struct StageColumn {
    stage: StageId,
    name: String,
    about: String,
}

/// The columns of the grid in which a finding shows.
#[derive(Serialize)]
pub(super) struct Columns<'a> {
    stage: StageId,
    conditions: Vec<&'a str>,
}

pub(super) fn columns_of(finding: &Finding) -> Columns<'_> {
    Columns { stage: stage_of(finding), conditions: conditions_of(finding).collect() }
}

/// The stages of the plan, and those that went beyond it, but for the conditions.
pub(super) fn stage_columns(report: &Report) -> Vec<StageColumn> {
    let mut stages: BTreeSet<_> = report.tests.iter().flat_map(stages_of).collect();
    stages.extend(&report.plan);
    stages.remove(&StageId::Conditions);
    let column = |stage: StageId| {
        let name = if stage == StageId::Baseline { "alone".into() } else { stage.to_string() };
        let about = ABOUT.iter().find(|(known, _)| *known == name);
        let about = about.map_or_else(|| format!("the `{name}` family"), |(_, it)| (*it).into());
        StageColumn { stage, name, about }
    };
    stages.into_iter().map(column).collect()
}

/// What a column means, where its name does not say.
const ABOUT: &[(&str, &str)] = &[
    ("alone", "alone, as things are"),
    ("company", "the other tests of its binary"),
    ("leaks", "a look for processes left behind"),
    ("reruns", "plain reruns"),
    ("random", "other random values"),
    ("clock", "other dates and times"),
    ("timing", "pauses at system calls"),
    ("memory", "pauses at atomics, locks and channels"),
    ("pairs", "two conditions together"),
];

fn stages_of(test: &Test) -> impl Iterator<Item = StageId> {
    test.tried.iter().chain(&test.thorough).copied().chain(test.findings.iter().map(stage_of))
}

/// The conditions that make the difference.
fn conditions_of(finding: &Finding) -> impl Iterator<Item = &str> {
    let culprits = finding.recipe.with.iter().filter(|it| !finding.recipe.without.contains(it));
    culprits.filter_map(Provocation::condition)
}

/// The stage whose way of provoking a finding uses, whichever stage came upon it.
fn stage_of(finding: &Finding) -> StageId {
    match finding.kind {
        Kind::Environment if finding.has_clock() => StageId::Clock,
        Kind::Environment => match conditions_of(finding).count() {
            0 => StageId::Baseline,
            1 => StageId::Conditions,
            _ => StageId::Pairs,
        },
        Kind::Order | Kind::Concurrency => StageId::Company,
        Kind::Timing if finding.pause().is_some_and(Pause::is_in_memory) => StageId::Memory,
        Kind::Timing => StageId::Timing,
        Kind::Leak => StageId::Leaks,
        Kind::Random if finding.has_seed() => StageId::Random,
        Kind::Random => StageId::Reruns,
    }
}

/// A line for each family that the report knows of.
pub(super) fn coverage(report: &Report) -> Vec<Covered<'_>> {
    let mut stages: BTreeSet<_> = report.tests.iter().flat_map(stages_of).collect();
    stages.extend(words::claimed_stages(report));
    let line = |family: &Family| {
        let name = family.to_string();
        let stage = family.stage().filter(|stage| stages.contains(stage));
        let all: Vec<_> = report.conditions.iter().filter(|it| it.family == *family).collect();
        let in_use: Vec<_> = all.iter().copied().filter(|it| it.not_tried.is_none()).collect();
        let is_about_it =
            |what: &str, its: Option<StageId>| what == name || its.is_some() && its == stage;
        let for_all = report.not_tried.iter().find(|it| is_about_it(&it.what, it.stage));
        let left_out = match for_all {
            Some(entry) => Some(entry.reason.as_str()),
            None if stage.is_some() || !in_use.is_empty() => None,
            None => Some(all.first()?.not_tried.as_deref()?),
        };
        let member = Member { report, name: &name, stage, conditions: in_use };
        Some(member.count(Covered { name: name.clone(), left_out, ..Covered::default() }))
    };
    Family::value_variants().iter().filter_map(line).collect()
}

/// What makes up one family in one report.
struct Member<'a, 'n> {
    report: &'a Report,
    name: &'n str,
    stage: Option<StageId>,
    conditions: Vec<&'a ConditionUse>,
}

impl<'a> Member<'a, '_> {
    fn count(&self, mut covered: Covered<'a>) -> Covered<'a> {
        let report = self.report;
        let stage = self.stage.unwrap_or(StageId::Conditions);
        for test in report.tests.iter().filter(|test| !report.excuses(test, StageId::Baseline)) {
            let error = test.findings.iter().find(|it| it.needs_fixing() && self.owns(it));
            covered.first_error = covered.first_error.or(error.map(|it| it.id.as_str()));
            let is_excused = report.excuses(test, stage) || self.is_excused_by_name(test);
            *match error {
                Some(_) => &mut covered.failed,
                None if covered.left_out.is_some() => &mut covered.excused,
                None if test.ruled_out.iter().any(|it| it == self.name) => &mut covered.passed,
                None if is_excused || test.verdict == Verdict::Broken => &mut covered.excused,
                None if test.tried.contains(&stage) => &mut covered.passed,
                None if test.thorough.contains(&stage) => &mut covered.passed,
                None => &mut covered.unreached,
            } += 1;
        }
        covered
    }

    fn owns(&self, finding: &Finding) -> bool {
        let is_ours = |name| self.conditions.iter().any(|it| it.name == name);
        self.stage == Some(stage_of(finding)) || conditions_of(finding).any(is_ours)
    }

    /// Whether each of its conditions was left out for the test.
    fn is_excused_by_name(&self, test: &Test) -> bool {
        let is_left_out = |it: &&ConditionUse| test.not_tried.iter().any(|own| own.what == it.name);
        self.stage.is_none() && self.conditions.iter().all(is_left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::LEFT_OUT;
    use crate::model::NotTried;
    use crate::model::sample::{excuse, flaky, report, test};

    /// Failed, passed, excused and unreached.
    fn numbers(report: &Report, family: &str) -> [usize; 4] {
        let line = coverage(report).into_iter().find(|it| it.name == family).unwrap();
        [line.failed, line.passed, line.excused, line.unreached]
    }

    #[test]
    fn each_test_counts_once_for_each_family() {
        let mut zoned = flaky("zoned", Kind::Environment, "a time zone");
        zoned.findings[0].recipe.with = vec![Provocation::Condition("west".into())];
        let mut late = test("late", Verdict::Incomplete);
        late.ruled_out.push("signals".into());
        let mut untraced = test("untraced", Verdict::Steady);
        untraced.not_tried.push(excuse(StageId::Timing));
        let mut skipping = test("skipping", Verdict::Incomplete);
        skipping.not_tried.push(excuse(StageId::Baseline));
        let mut report = report([zoned, late, untraced, skipping, test("b", Verdict::Broken)]);
        assert_eq!(numbers(&report, "locale"), [1, 1, 1, 1]);
        assert_eq!(numbers(&report, "signals"), [0, 3, 1, 0]);
        assert_eq!(numbers(&report, "timing"), [0, 1, 2, 1]);

        // That stage still runs, for the `machine` family's sake.
        report.not_tried.push(NotTried {
            what: "company".into(),
            stage: None,
            reason: LEFT_OUT.into(),
        });
        assert_eq!(numbers(&report, "company"), [0, 0, 4, 0]);
    }
}

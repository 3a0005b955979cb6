//! JUnit XML. A case fails exactly when its test makes the exit status 1.
//!
//! GitLab shows neither the output of a case that passed nor a second case of the same name.

use super::text;
use crate::model::{DistinctFailure, Report, StageId, TargetKind, Test, Verdict, count};
use crate::util::atomic;
use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

pub(super) fn write(path: &Path, report: &Report) -> Result<()> {
    let mut suites = BTreeMap::new();
    for (test, name) in report.tests.iter().zip(names(&report.tests)) {
        let suite = suites.entry(binary(test)).or_insert_with_key(|name| TestSuite::new(name));
        suite.add_test_case(case(test, name));
    }
    let mut junit = quick_junit::Report::new("flake-hunt");
    junit.set_time(seconds(report.seconds)).add_test_suites(suites.into_values());
    atomic::write(path, |file| {
        file.write_all(junit.to_string().map_err(io::Error::other)?.as_bytes())
    })
}

/// The name that nextest gives it, so that a dashboard keeps one history for a test.
fn binary(Test { package, target_kind, target, .. }: &Test) -> String {
    text::line(&match target_kind {
        TargetKind::Command => "command".to_owned(),
        TargetKind::Lib => package.clone(),
        TargetKind::Test => format!("{package}::{target}"),
        kind => format!("{package}::{kind}/{target}"),
    })
}

/// A name for each test that no other has, even with its class and its punctuation ignored.
/// Only names that would clash get anything added.
fn names(tests: &[Test]) -> Vec<String> {
    fn extend_clashes(names: &mut [String], addition: impl Fn(usize) -> String) {
        let key = |name: &String| name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let mut uses = HashMap::<_, usize>::new();
        names.iter().for_each(|name| *uses.entry(key(name)).or_default() += 1);
        for (at, name) in names.iter_mut().enumerate().filter(|(_, name)| uses[&key(name)] > 1) {
            *name += &format!(" ({})", addition(at));
        }
    }
    let mut names: Vec<_> = tests.iter().map(|test| text::line(&test.name)).collect();
    extend_clashes(&mut names, |at| binary(&tests[at]));
    extend_clashes(&mut names, |at| text::line(&tests[at].id));
    names
}

fn case(test: &Test, name: String) -> TestCase {
    let mut details = Vec::new();
    let mut worst = None;
    if test.verdict == Verdict::Broken {
        let failure = test.usual_failure();
        let accepted = test.accepted.as_ref().map(|reason| format!("Accepted: {reason}\n"));
        let (id, accepted) = (&test.id, accepted.unwrap_or_default());
        let message = text::failure(failure);
        details.push(format!("broken {id}: it always fails\n{accepted}{message}"));
        details.push(failure.output.clone());
        worst = test.accepted.is_none().then(|| ("broken".to_owned(), "it always fails"));
    }
    for finding in &test.findings {
        details.push(text::finding(finding, &finding.replay));
        details.push(finding.failure.output.clone());
        if finding.needs_fixing() {
            worst.get_or_insert((finding.kind.to_string(), &finding.trigger));
        }
    }
    for DistinctFailure { failure, count: times } in test.unconfirmed() {
        let (times, message) = (count(*times as usize, "time"), text::failure(failure));
        details.push(format!("unconfirmed: it failed {times} in the search\n{message}"));
        details.push(failure.output.clone());
    }
    let mut details = Some(text::lines(&details.join("\n\n"))).filter(|it| !it.is_empty());

    let mut status = TestCaseStatus::success();
    if let Some((kind, trigger)) = worst {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(kind).set_message(text::line(trigger));
        status.set_description(details.take().unwrap_or_default());
    } else if let Some(reason) = why_skipped(test) {
        status = TestCaseStatus::skipped();
        status.set_message(text::line(&reason)).set_description(text::line(&reason));
    }
    let mut case = TestCase::new(name, status);
    case.set_classname(binary(test));
    case.time = test.baseline_ms.map(|millis| seconds(millis / 1000.0));
    case.system_out = details.map(Into::into);
    case
}

/// Why a test with nothing to fix is no plain pass either.
fn why_skipped(test: &Test) -> Option<String> {
    let unconfirmed = test.unconfirmed().next().map(|distinct| {
        let message = text::failure(&distinct.failure);
        format!("unconfirmed: {}", message.lines().next().unwrap_or_default())
    });
    let incomplete = (test.verdict == Verdict::Incomplete).then(|| {
        let never_ran = test.not_tried.iter().find(|it| it.stage == Some(StageId::Baseline));
        let ended = "the hunt ended before this test had been through the plan";
        format!("incomplete: {}", never_ran.map_or(ended, |entry| &entry.reason))
    });
    let accepted = test.findings.iter().map(|it| &it.accepted).chain([&test.accepted]).flatten();
    let accepted = accepted.map(|reason| format!("accepted: {reason}")).next();
    let reasons: Vec<_> = [unconfirmed, incomplete, accepted].into_iter().flatten().collect();
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

fn seconds(number: f64) -> Duration {
    Duration::try_from_secs_f64(number).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::test;

    #[test]
    fn no_two_cases_have_one_name() {
        let in_binary =
            |target: &str, name| Test { target: target.into(), ..test(name, Verdict::Steady) };
        let mut tests = [("a", "same"), ("b", "same"), ("a", "own"), ("a", "x<"), ("a", "x>")]
            .map(|(target, name)| in_binary(target, name));
        (tests[3].id, tests[4].id) = ("01".into(), "02".into());
        let expected =
            ["same (app::a)", "same (app::b)", "own", "x< (app::a) (01)", "x> (app::a) (02)"];
        assert_eq!(names(&tests), expected);
    }
}

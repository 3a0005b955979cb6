//! JUnit XML. A case fails exactly when its test makes the exit status 1.

use super::text;
use crate::model::{Report, TargetKind, Test, Verdict};
use crate::util::atomic;
use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

pub(super) fn write(path: &Path, report: &Report) -> Result<()> {
    let mut suites = BTreeMap::new();
    for test in &report.tests {
        let suite = suites.entry(binary(test)).or_insert_with_key(|name| TestSuite::new(name));
        suite.add_test_case(case(test));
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

fn case(test: &Test) -> TestCase {
    let mut details = Vec::new();
    let mut worst = None;
    if test.verdict == Verdict::Broken {
        let failure = text::usual_failure(test);
        let accepted = test.accepted.as_ref().map(|reason| format!("Accepted: {reason}\n"));
        let (id, accepted) = (&test.id, accepted.unwrap_or_default());
        let message = text::failure(&failure);
        details.push(format!("broken {id}: it always fails\n{accepted}{message}"));
        details.push(failure.output);
        worst = test.accepted.is_none().then(|| ("broken".to_owned(), "it always fails"));
    }
    for finding in &test.findings {
        details.push(text::finding(finding, &finding.replay));
        details.push(finding.failure.output.clone());
        if finding.needs_fixing() {
            worst.get_or_insert((finding.kind.to_string(), &finding.trigger));
        }
    }
    let mut details = Some(text::lines(&details.join("\n\n"))).filter(|it| !it.is_empty());

    let mut status = TestCaseStatus::success();
    if let Some((kind, trigger)) = worst {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(kind).set_message(text::line(trigger));
        status.set_description(details.take().unwrap_or_default());
    } else if test.verdict == Verdict::Incomplete {
        status = TestCaseStatus::skipped();
        status.set_message("incomplete: the hunt ended before this test had been through the plan");
    } else if let Some(reason) = accepted(test) {
        status = TestCaseStatus::skipped();
        status.set_message(text::line(&format!("accepted: {reason}")));
    }
    let mut case = TestCase::new(text::line(&test.name), status);
    case.set_classname(binary(test));
    case.time = test.baseline_ms.map(|millis| seconds(millis / 1000.0));
    case.system_out = details.map(Into::into);
    case
}

fn accepted(test: &Test) -> Option<&String> {
    test.accepted.as_ref().or_else(|| test.findings.iter().find_map(|it| it.accepted.as_ref()))
}

fn seconds(number: f64) -> Duration {
    Duration::try_from_secs_f64(number).unwrap_or_default()
}

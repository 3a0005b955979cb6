//! What a hunt with `--from` has to say about each failure of its log.

use super::words::claimed_stages;
use crate::model::{Cause, Ending, Failure, LoggedFailure, Report, Test, Verdict, count};
use std::collections::BTreeSet;

/// How a cause stands to the log, if the log shows how its test failed.
pub(super) fn mark(cause: &Cause) -> Option<&'static str> {
    let matches = cause.first().failure.matches_log?;
    Some(if matches { "matches the log" } else { "a different failure from the one in the log" })
}

/// What became of one logged failure.
#[derive(serde::Serialize)]
pub(super) struct Account {
    pub is_matched: bool,
    /// Such as `nothing matches`.
    pub label: &'static str,
    /// The test and how it failed, and then what there is to add.
    pub lines: Vec<String>,
}

/// One for each failure of the log, those with no match first.
pub(super) fn accounts(report: &Report) -> Vec<Account> {
    let failures = report.log.iter().flat_map(|log| &log.failures);
    let mut accounts: Vec<Account> = failures.map(|logged| account(report, logged)).collect();
    accounts.sort_by_key(|account| account.is_matched);
    accounts
}

fn account(report: &Report, logged: &LoggedFailure) -> Account {
    let tests = report.candidates(logged);
    let how = logged.failure.as_ref().map_or("the log does not show how it failed".into(), said);
    let mut lines = vec![format!("{}: {how}", logged.test)];
    let label = match &logged.failure {
        _ if tests.is_empty() => {
            lines.push("this checkout lacks that test, or it needs other features".to_owned());
            "not hunted"
        }
        None if logged.matched => "made to fail",
        Some(_) if logged.matched => "matched",
        _ => {
            lines.extend(near_miss(report, logged, &tests));
            lines.extend([tried(report, &tests), next_step(report)]);
            "nothing matches"
        }
    };
    Account { is_matched: logged.matched, label, lines }
}

fn said(failure: &Failure) -> String {
    /// A line of a terminal.
    const LONGEST: usize = 100;
    let place = failure.location.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    let words = failure.message.split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{place}{}…", &words[..end]),
        None => place + &words,
    }
}

fn near_miss(report: &Report, logged: &LoggedFailure, tests: &[&Test]) -> Option<String> {
    let place = logged.failure.as_ref().and_then(|failure| failure.location.as_ref());
    let mut unconfirmed = tests.iter().flat_map(|test| test.unconfirmed());
    let mut findings = tests.iter().flat_map(|test| &test.findings);
    let text = if unconfirmed.any(|seen| seen.failure.matches_log == Some(true)) {
        "it failed so in the search, but no cause for that could be confirmed"
    } else if place.is_some() && findings.any(|it| it.failure.location.as_ref() == place) {
        "a finding above fails at that line with another message; it may still be the cause"
    } else if tests.iter().all(|test| test.verdict == Verdict::Broken) {
        "it always fails here, in another way; mend that first"
    } else {
        report.has_other_failure(logged).then_some(
            "the test also fails as shown above, which may or may not have the same cause",
        )?
    };
    Some(text.to_owned())
}

fn tried(report: &Report, tests: &[&Test]) -> String {
    let (mut done, mut open) = (Vec::new(), Vec::new());
    for stage in claimed_stages(report) {
        let is_done = tests.iter().all(|test| report.has_tried(test, stage));
        if is_done { &mut done } else { &mut open }.push(stage.to_string());
    }
    let in_use = report.conditions.iter().filter(|condition| condition.not_tried.is_none());
    let families: BTreeSet<_> = in_use.map(|condition| condition.family).collect();
    let families: Vec<String> = families.iter().map(ToString::to_string).collect();
    for stage in done.iter_mut().filter(|stage| *stage == "conditions") {
        *stage += &format!(" ({})", families.join(", "));
    }
    let runs = count(tests.iter().map(|test| test.runs as usize).sum(), "run");
    let of = if tests.len() > 1 { format!(" of {} tests", tests.len()) } else { String::new() };
    let list = |label: &str, stages: Vec<String>| match stages.is_empty() {
        true => String::new(),
        false => format!("{label}{}", stages.join(", ")),
    };
    format!("tried in {runs}{of}{}{}", list(": ", done), list("; not through: ", open))
}

fn next_step(report: &Report) -> String {
    let longer = match report.ending {
        Ending::PlanDone => "`--budget 10m` goes on with other seeds",
        _ => "`--resume` with a larger `--budget` goes on",
    };
    format!("{longer}; or CI differs in its commit, profile, system or services")
}

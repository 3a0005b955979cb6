//! A report as a terminal or a log shows it.

use crate::conditions::LEFT_OUT;
use crate::model::{Ending, Failure, Finding, Kind, Report, Severity, Stage, Test, Verdict, count};
use anstyle::{AnsiColor, Style};
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();

/// A list longer than this is cut; the report has all of it.
const MOST_LISTED: usize = 10;

/// A reader that has gone away is no reason to lose the report.
pub(crate) fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

/// `text` with nothing in it that drives a terminal or starts a line.
pub(crate) fn inert(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
    text.chars().map(shown).collect()
}

pub(crate) fn name(test: &Test) -> String {
    format!("{BOLD}{}{BOLD:#}", inert(&test.to_string()))
}

pub(super) fn label(finding: &Finding) -> String {
    let (style, word) = match finding.severity {
        _ if finding.accepted.is_some() => (DIM, "accepted"),
        Severity::Error => (RED, "error"),
        Severity::Note => (YELLOW, "note"),
    };
    format!("{style}{word}[{}]{style:#}", finding.kind)
}

pub(super) fn broken_label(test: &Test) -> String {
    let (style, word) = if test.accepted.is_some() { (DIM, "accepted") } else { (RED, "error") };
    format!("{style}{word}[broken]{style:#}")
}

/// Prints the findings by trigger, the broken tests, what was not tried and the totals.
pub(crate) fn summary(report: &Report) {
    let mut out = String::new();
    for group in report.by_trigger() {
        write_group(&mut out, &group);
    }
    let with = |verdict| report.tests.iter().filter(move |test| test.verdict == verdict);
    list(&mut out, with(Verdict::Broken), |out, test| {
        line(out, 0, "", "");
        let _ = writeln!(out, "{} {}: it always fails", broken_label(test), name(test));
        line(out, 4, "id", &test.id);
        test.failures.iter().for_each(|kept| write_failure(out, &kept.failure));
        test.accepted.iter().for_each(|reason| line(out, 4, "accepted", reason));
    });
    out.push('\n');
    write_not_tried(&mut out, report);

    let steady = with(Verdict::Steady).count();
    let unconfirmed = with(Verdict::Steady).filter(|test| !test.failures.is_empty()).count();
    if steady > 0 {
        line(&mut out, 0, "steady means", &steady_means(report));
    }
    if unconfirmed > 0 {
        let tests = count(unconfirmed, "steady test");
        line(
            &mut out,
            0,
            "unconfirmed",
            &format!(
                "{tests} failed in the search but never again alone; the report has the output"
            ),
        );
    }
    let verdicts = [
        (Verdict::Flaky, RED),
        (Verdict::Broken, RED),
        (Verdict::Incomplete, YELLOW),
        (Verdict::Steady, GREEN),
    ];
    let totals = verdicts.map(|(verdict, style)| match with(verdict).count() {
        0 => format!("0 {verdict}"),
        number => format!("{style}{number} {verdict}{style:#}"),
    });
    let runs = count(report.tests.iter().map(|test| test.runs as usize).sum(), "test run");
    let ending = match report.ending {
        Ending::Interrupted | Ending::Running => ", interrupted",
        Ending::BudgetSpent if with(Verdict::Incomplete).count() > 0 => ", out of budget",
        Ending::BudgetSpent | Ending::PlanDone => "",
    };
    let (seconds, seed) = (report.seconds, report.seed);
    let _ = writeln!(out, "{} ({runs} in {seconds:.1} s{ending}; seed {seed})", totals.join(", "));
    print(&out);
}

/// Prints the accepted entries that match nothing, and where the report is.
pub(crate) fn closing(stale: &[String], report: &Path) {
    let mut out = String::new();
    stale.iter().for_each(|entry| line(&mut out, 0, "stale", entry));
    line(&mut out, 0, "report", &report.to_string_lossy());
    print(&out);
}

/// Prints one finding in full.
pub(crate) fn finding(test: &Test, finding: &Finding) {
    let mut out = String::new();
    write_group(&mut out, &[(test, finding)]);
    print(&out);
}

pub(crate) fn failure(failure: &Failure) {
    let mut out = String::new();
    write_failure(&mut out, failure);
    print(&out);
}

fn write_group(out: &mut String, group: &[(&Test, &Finding)]) {
    let first = group[0].1;
    let _ = writeln!(out, "\n{} {BOLD}{}{BOLD:#}", label(first), inert(&first.trigger));
    list(out, group.iter(), |out, (test, finding)| {
        let (with, without) = (finding.with_trigger, finding.without_trigger);
        let what = if finding.kind == Kind::Leak { "leaked" } else { "failed" };
        let _ = write!(out, "  {}: {what} in {with} runs", name(test));
        let _ = if without.runs > 0 {
            writeln!(out, " with this, {without} without")
        } else {
            writeln!(out)
        };
        if let Some(reason) = &finding.accepted {
            return line(out, 4, "accepted", reason);
        }
        write_failure(out, &finding.failure);
        if let Some(race) = &finding.race {
            out.push('\n');
            race.draw().lines().for_each(|text| line(out, 4, "", text));
            out.push('\n');
        }
        for (label, command) in
            [("replay", Some(&finding.replay)), ("by hand", finding.shell.as_ref())]
        {
            command
                .into_iter()
                .filter(|text| !text.is_empty())
                .for_each(|text| line(out, 4, label, text));
        }
    });
    if first.accepted.is_none() {
        line(out, 2, "fix", &first.fix);
    }
}

fn write_failure(out: &mut String, failure: &Failure) {
    let mut lines = failure.message.lines();
    let place = failure.location.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
    line(out, 4, "", &format!("{place}{}", lines.next().unwrap_or_default()));
    lines.for_each(|text| line(out, 6, "", text));
}

fn write_not_tried(out: &mut String, report: &Report) {
    let mut by_reason = BTreeMap::<&str, Vec<String>>::new();
    for condition in &report.conditions {
        let Some(reason) = &condition.not_tried else { continue };
        let whole_family = report.conditions.iter().all(|other| {
            other.family != condition.family || other.not_tried.as_deref() == Some(LEFT_OUT)
        });
        let what = if whole_family { condition.family.to_string() } else { condition.name.clone() };
        by_reason.entry(reason).or_default().push(what);
    }
    for entry in &report.not_tried {
        by_reason.entry(&entry.reason).or_default().push(entry.what.clone());
    }
    for test in &report.tests {
        for entry in &test.not_tried {
            by_reason.entry(&entry.reason).or_default().push(format!("{} for {test}", entry.what));
        }
    }
    list(out, by_reason.into_iter(), |out, (reason, mut whats)| {
        whats.dedup();
        let more = whats.split_off(whats.len().min(MOST_LISTED)).len();
        whats.extend((more > 0).then(|| format!("and {more} more")));
        line(out, 0, "not tried", &format!("{}: {reason}", whats.join(", ")));
    });
}

fn steady_means(report: &Report) -> String {
    let conditions = report.conditions.iter().filter(|condition| condition.not_tried.is_none());
    let conditions = count(conditions.count(), "condition");
    let excused = |stage: Stage| report.not_tried.iter().any(|entry| entry.stage == Some(stage));
    let tried = report.plan.iter().filter(|&&stage| !excused(stage)).map(|stage| match stage {
        Stage::Baseline => "passed alone".to_owned(),
        Stage::Conditions => format!("under {conditions}"),
        Stage::Company => "in company".to_owned(),
        Stage::Leaks => "with no leak".to_owned(),
        Stage::Reruns => "when rerun".to_owned(),
        Stage::Timing => "when paused at system calls".to_owned(),
        Stage::Pairs => "under every pair of conditions".to_owned(),
    });
    tried.collect::<Vec<_>>().join(", ")
}

fn line(out: &mut String, indent: usize, label: &str, text: &str) {
    let label = if label.is_empty() { String::new() } else { format!("{DIM}{label}:{DIM:#} ") };
    let _ = writeln!(out, "{}", format!("{:indent$}{label}{}", "", inert(text)).trim_end());
}

fn list<T>(out: &mut String, mut items: impl Iterator<Item = T>, write: impl Fn(&mut String, T)) {
    items.by_ref().take(MOST_LISTED).for_each(|item| write(out, item));
    let more = items.count();
    if more > 0 {
        line(out, 2, "", &format!("and {more} more, which the report has"));
    }
}

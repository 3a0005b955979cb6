//! A report as a terminal or a log shows it.

mod entry;
mod summary;

pub(super) use summary::summary;

use super::masking::masked;
use crate::model::{Case, Cause, Failure, Finding, Severity, Standing, Test};
use crate::util::secrets;
use anstyle::{AnsiColor, Style};
use entry::Detail;
use std::io::Write;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();

/// All that goes to stdout goes through here, and so has its secrets masked.
pub(crate) fn print(text: &str) {
    // A reader that has gone away is no reason to lose the report.
    let _ = anstream::stdout().write_all(secrets::mask_whole(text).as_bytes());
}

fn print_lines(lines: &[String]) {
    print(&(lines.join("\n") + "\n"));
}

/// `text` with no secret in it, and nothing that drives a terminal or starts a line.
pub(crate) fn inert(text: &str) -> String {
    escaped(&secrets::mask(text))
}

fn escaped(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
    text.chars().map(shown).collect()
}

pub(crate) fn name(test: &Test) -> String {
    format!("{BOLD}{}{BOLD:#}", inert(&test.to_string()))
}

fn standing(finding: &Finding) -> Standing {
    match finding.severity {
        _ if finding.accepted.is_some() => Standing::Accepted,
        Severity::Error => Standing::Error,
        Severity::Note => Standing::Note,
    }
}

pub(super) fn label(finding: &Finding) -> String {
    label_of(standing(finding), &finding.kind.to_string())
}

pub(super) fn broken_label(test: &Test) -> String {
    label_of(if test.accepted.is_some() { Standing::Accepted } else { Standing::Error }, "broken")
}

fn label_of(standing: Standing, kind: &str) -> String {
    let (style, word) = match standing {
        Standing::Error => (RED, "error"),
        Standing::Unconfirmed => (YELLOW, "warning"),
        Standing::Accepted => (DIM, "accepted"),
        Standing::Note => (YELLOW, "note"),
    };
    format!("{style}{word}[{kind}]{style:#}")
}

/// Prints one finding in full.
pub(crate) fn finding(test: &Test, finding: &Finding) {
    let Ok(finding) = &masked(finding) else { return };
    let case = Case { index: 0, test, failure: &finding.failure, finding: Some(finding) };
    let cause = Cause { standing: standing(finding), cases: vec![case] };
    print_lines(&entry::lines(&cause, Detail::Full));
}

pub(crate) fn failure(failure: &Failure) {
    let Ok(failure) = masked(failure) else { return };
    print_lines(&entry::failure(&failure, None, failure.location.is_none(), Detail::Full));
}

/// `text`, which is already masked, after an indent and a label that may be empty.
fn line(indent: usize, label: &str, text: &str) -> String {
    let label = if label.is_empty() { String::new() } else { format!("{DIM}{label}:{DIM:#} ") };
    format!("{:indent$}{label}{}", "", escaped(text)).trim_end().to_owned()
}

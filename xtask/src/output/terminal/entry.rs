//! One cause, in more or fewer lines.

use super::{BOLD, inert, label_of, line, name};
use crate::model::{Case, Cause, Failure, Finding, Kind, Location, Standing, Verdict, count};
use crate::output::source::{self, Span};
use crate::output::{log, race, text, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    Line,
    /// Enough to act on: where it failed, the fix and the replay command.
    Brief,
    Full,
}

/// The width of a list of names, which is rustfmt's for a line of code.
const WIDTH: usize = 100;

/// What a test said is cut here: two lines of a terminal.
const LONGEST_QUOTE: usize = 2 * WIDTH;

/// The lines with which libtest and the panic handler surround every failure.
const BOILERPLATE: [&str; 7] = [
    "running 1 test",
    "test result: ",
    "failures:",
    "---- ",
    "thread '",
    "note: run with `RUST_BACKTRACE",
    "note: Some details are omitted",
];

impl Detail {
    fn choose(self, brief: usize, full: usize) -> usize {
        if self == Detail::Full { full } else { brief }
    }

    fn span(self) -> Span {
        if self == Detail::Full { Span::Whole } else { Span::MarkedLine }
    }
}

pub(super) fn lines(cause: &Cause, detail: Detail) -> Vec<String> {
    let (first, tests) = (cause.first(), cause.cases.len());
    let label = label_of(cause.standing, &cause.kind());
    let mark = log::mark(cause).map(|mark| format!(" [{mark}]")).unwrap_or_default();
    let title = format!("{label} {BOLD}{}{BOLD:#}{mark}", inert(cause.title()));
    let is_minor = cause.standing > Standing::Unconfirmed;
    let who = inert(&words::such_as(first.test, tests));
    if detail == Detail::Line && first.finding.is_none() {
        return vec![format!("{label} {BOLD}{who}{BOLD:#}: {}", inert(&headline(first.failure)))];
    }
    if detail == Detail::Line || is_minor {
        let mut lines = vec![format!("{title}: {who}")];
        lines.extend((detail > Detail::Line).then(|| match first.accepted() {
            Some(reason) => line(4, "accepted", &quote(reason)),
            None => line(4, "", &headline(first.failure)),
        }));
        return lines;
    }

    let reach = if tests > 1 { format!(" {BOLD}({tests} tests){BOLD:#}") } else { String::new() };
    let mut lines = vec![String::new(), title + &reach];
    lines.push(format!("  {}: {}", name(first.test), evidence(cause)));
    let with_output = first.finding.is_none() || first.failure.location.is_none();
    lines.extend(failure(first.failure, first.finding, with_output, detail));
    if let Some(finding) = first.finding {
        if let Some(race) = finding.race.as_ref().filter(|_| detail == Detail::Full) {
            lines.push(String::new());
            lines.extend(indented(race::draw(race)));
            lines.push(String::new());
        }
        let shell = finding.shell.as_ref().filter(|_| detail == Detail::Full);
        let commands = [("replay", Some(&finding.replay)), ("by hand", shell)];
        for (label, command) in commands {
            lines.extend(command.filter(|it| !it.is_empty()).map(|it| line(4, label, it)));
        }
    }
    lines.extend(others(cause, detail));
    lines.extend(first.finding.map(|finding| line(2, "fix", &finding.fix)));
    lines
}

fn evidence(cause: &Cause) -> String {
    let Case { test, finding, .. } = cause.first();
    let Some(finding) = finding else {
        if cause.standing != Standing::Unconfirmed {
            return format!("it always fails (id {})", inert(&test.id));
        }
        let failed: u64 = test.unconfirmed().map(|distinct| distinct.count).sum();
        let is_cut_short = test.verdict == Verdict::Incomplete;
        let more = if is_cut_short { "; the hunt ended before its plan was done" } else { "" };
        return format!("failed in {failed} of {}{more}", count(test.runs as usize, "run"));
    };
    let (with, without) = (finding.with_trigger, finding.without_trigger);
    let what = if finding.kind == Kind::Leak { "leaked" } else { "failed" };
    // Any other finding has its rate in its trigger.
    let rate = finding.rate.filter(|_| finding.race.is_some());
    let rate =
        rate.map(|it| format!("; by itself it fails in {:.1}% of runs", it.estimate * 100.0));
    match without.runs {
        0 => format!("{what} in {with} runs"),
        _ => format!(
            "{what} in {with} runs with this, {without} without{}",
            rate.unwrap_or_default()
        ),
    }
}

/// The message, and if asked the end of whatever else the run printed.
pub(super) fn failure(
    failure: &Failure,
    finding: Option<&Finding>,
    with_output: bool,
    detail: Detail,
) -> Vec<String> {
    let first = if failure.excerpts.is_empty() { headline(failure) } else { first_line(failure) };
    let mut lines = vec![line(4, "", &first)];
    let rest = failure.message.lines().skip(1).take(detail.choose(2, 7));
    lines.extend(rest.map(|text| line(6, "", &quote(text))));
    if with_output {
        let is_said = |text: &str| failure.message.lines().any(|it| it.trim_end().ends_with(text));
        let output = text::lines(&failure.output);
        // After this, libtest only lists the names of the failed tests.
        let output = output.rsplit_once("\nfailures:\n    ").map_or(&*output, |(own, _)| own);
        let is_news = |text: &&str| {
            let is_result = text.starts_with("test ") && text.contains(" ...");
            let is_frame = is_result || BOILERPLATE.iter().any(|start| text.starts_with(start));
            !is_frame && !text.trim().is_empty() && !is_said(text.trim())
        };
        // A backtrace would push out what the test itself printed.
        let own = output.lines().take_while(|text| *text != "stack backtrace:");
        let news: Vec<_> = own.filter(is_news).collect();
        let last = &news[news.len().saturating_sub(detail.choose(3, 10))..];
        lines.extend(last.iter().map(|text| line(4, "", &format!("| {}", quote(text)))));
    }
    lines.extend(indented(source::draw(failure, finding, detail.span())));
    let is_quoted = |place: &&Location| failure.excerpts.iter().any(|it| it.is_at(place));
    let elsewhere =
        failure.location.iter().filter(|it| failure.test_line.is_some() && !is_quoted(it));
    lines.extend(elsewhere.map(|place| line(4, "panicked at", &place.to_string())));
    lines
}

fn indented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|text| line(4, "", &text))
}

/// The other tests with the cause. Every broken test is named if that fits in a dozen lines, since
/// each makes `cargo test` fail today.
fn others(cause: &Cause, detail: Detail) -> Vec<String> {
    let most_lines = detail.choose(1, if cause.first().finding.is_none() { 12 } else { 2 });
    let mut rows: Vec<String> = Vec::new();
    for (named, case) in cause.cases.iter().enumerate().skip(1) {
        let (name, is_full) = (quote(&case.test.to_string()), rows.len() == most_lines);
        match rows.last_mut() {
            Some(row) if row.len() + name.len() < WIDTH - 10 => *row += &format!(", {name}"),
            Some(row) if is_full => {
                *row += &format!(", and {} more", cause.cases.len() - named);
                break;
            }
            _ => rows.push(name),
        }
    }
    let row = |(at, row): (usize, &String)| match at {
        0 => line(2, "also", row),
        _ => line(8, "", row),
    };
    rows.iter().enumerate().map(row).collect()
}

fn headline(failure: &Failure) -> String {
    let place = failure.places().next().map(|place| format!("{place}: ")).unwrap_or_default();
    place + &first_line(failure)
}

fn first_line(failure: &Failure) -> String {
    quote(failure.message.lines().next().unwrap_or_default())
}

fn quote(text: &str) -> String {
    let text = text.replace('\t', "    ");
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

//! The step summary.
//!
//! Users' text stands only inside blocks of HTML with no blank line, where Markdown means nothing.

use crate::model::{Case, Cause, Standing, Test, count};
use crate::output::{Shown, log, text, words};

/// GitHub refuses the whole of a summary over 1 MiB, and the step may have written some already.
const MOST_BYTES: usize = 500_000;
/// More than anyone reads in one list; the page has them all.
const MOST_LISTED: usize = 20;

pub(super) fn markdown(Shown { report, stale, status, .. }: &Shown) -> String {
    let headline = match report.tests.iter().filter(|test| test.needs_fixing()).count() {
        0 if report.log.as_ref().is_some_and(|log| !log.is_matched()) => {
            "nothing matches the log".to_owned()
        }
        0 if report.log.is_none() && report.shortfall().is_some() => {
            "nothing found in a partial hunt".to_owned()
        }
        0 => "nothing to fix".to_owned(),
        tests => count(tests, "test") + " to fix",
    };
    let shard = report.shard.map(|shard| format!(", shard {}/{}", shard.index, shard.of));
    let (shard, totals) = (shard.unwrap_or_default(), text::totals(report));
    let mut page = format!("\n## flake-hunt{shard}: {headline}\n\n{totals}\n\n");
    page.extend(words::coverage(report, *status).iter().map(|line| format!("> {line}\n\n")));
    let account = |it: log::Account| {
        let lines: Vec<_> = it.lines.iter().map(|line| code(line)).collect();
        format!("<b>{}</b>: {}", it.label, lines.join("<br>"))
    };
    page += &section("The log's failures", true, log::accounts(report).into_iter().map(account));
    page += &section("Accepted, and no longer found", true, stale.iter().map(|line| code(line)));

    let causes = report.causes();
    for (at, block) in causes.iter().map(cause).enumerate() {
        if page.len() + block.len() > MOST_BYTES {
            page += &format!("The report has {}.\n\n", count(causes.len() - at, "more cause"));
            break;
        }
        page += &block;
    }
    let omissions = words::omissions(report).into_iter();
    let omissions = omissions.map(|(what, why)| format!("{}: {}", code(&what), code(why)));
    let grounds = words::grounds(report).into_iter();
    let grounds = grounds.map(|(label, text)| format!("{label}: {}", code(&text)));
    page + &section("What was tried", false, grounds) + &section("Not tried", false, omissions)
}

/// Its tests, and the first one's failure in full.
fn cause(cause: &Cause) -> String {
    let standing = match cause.standing {
        Standing::Error => "error",
        Standing::Unconfirmed => "failure",
        Standing::Accepted => "accepted",
        Standing::Note => "note",
    };
    let (kind, title, tests) =
        (cause.kind(), code(cause.title()), count(cause.cases.len(), "test"));
    let mark = log::mark(cause).map(|mark| format!(" ({mark})")).unwrap_or_default();
    let heading = format!("<b>{kind}</b> {standing}, {tests}: {title}{mark}");
    let tests = list(cause.cases.iter().map(|case: &Case| {
        let failed = case.finding.map(|it| format!(" failed {} runs", it.with_trigger));
        let accepted = case.accepted().map(|reason| format!(" accepted: {}", code(reason)));
        let [failed, accepted] = [failed, accepted].map(Option::unwrap_or_default);
        format!("{}{failed} ({}){accepted}", name(case.test), code(case.id()))
    }));
    let first = cause.first();
    let mut body = format!("{tests}<pre>{}</pre>", escape(&super::story(first)));
    if first.finding.is_none() {
        body += &format!("<pre>{}</pre>", escape(&text::lines(&first.failure.output)));
    }
    details(&heading, cause.standing == Standing::Error, &body)
}

fn section(title: &str, is_open: bool, items: impl Iterator<Item = String>) -> String {
    let mut items = items.peekable();
    match items.peek() {
        Some(_) => details(&format!("<b>{title}</b>"), is_open, &list(items)),
        None => String::new(),
    }
}

fn details(heading: &str, is_open: bool, body: &str) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}><summary>{heading}</summary>{body}</details>\n\n")
}

fn list(mut items: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = items.by_ref().take(MOST_LISTED).collect();
    shown.extend(Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("{rest} more")));
    format!("<ul><li>{}</li></ul>", shown.join("</li><li>"))
}

fn name(test: &Test) -> String {
    code(&test.to_string())
}

/// Inside `<code>`, GitHub makes no link and no mention of anything.
fn code(text: &str) -> String {
    // Keeps the lists, which are not counted against the size of the summary, small.
    const LONGEST: usize = 400;
    format!("<code>{}</code>", escape(&text::line(text).chars().take(LONGEST).collect::<String>()))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\n', "&#10;")
}

//! The step summary.
//!
//! Users' text stands only inside blocks of HTML with no blank line, where Markdown means nothing.

use super::super::text;
use crate::model::{Finding, Report, Test, Verdict, count};

/// GitHub refuses the whole of a summary over 1 MiB, and the step may have written some already.
const MOST_BYTES: usize = 500_000;
/// More than anyone reads in one list; the page has them all.
const MOST_LISTED: usize = 20;

pub(super) fn markdown(report: &Report, stale: &[String]) -> String {
    let to_fix = report.tests.iter().filter(|test| test.needs_fixing()).count();
    let headline =
        if to_fix == 0 { "nothing to fix".to_owned() } else { count(to_fix, "test") + " to fix" };
    let shard = report.shard.map(|shard| format!(", shard {}/{}", shard.index, shard.of));
    let (shard, totals) = (shard.unwrap_or_default(), text::totals(report));
    let mut page = format!("\n## flake-hunt{shard}: {headline}\n\n{totals}\n\n");

    let mut broken: Vec<_> =
        report.tests.iter().filter(|it| it.verdict == Verdict::Broken).collect();
    broken.sort_by_key(|test| test.accepted.is_some());
    let broken = broken.iter().map(|test| {
        let failure = text::failure(&text::usual_failure(test));
        let failure = failure.lines().next().unwrap_or_default();
        format!("{} {}: {}", name(test), accepted(&test.accepted), code(failure))
    });
    page += &section("Always failing", true, broken);
    page += &section("Accepted, and no longer found", true, stale.iter().map(|line| code(line)));

    let groups = report.by_trigger();
    for (at, group) in groups.iter().enumerate() {
        let block = cause(group);
        if page.len() + block.len() > MOST_BYTES {
            page += &format!("The report has {}.\n\n", count(groups.len() - at, "more cause"));
            break;
        }
        page += &block;
    }
    let conditions = report.conditions.iter();
    let conditions = conditions.filter_map(|it| Some((&it.name, it.not_tried.as_ref()?)));
    let omissions = report.not_tried.iter().map(|it| (&it.what, &it.reason)).chain(conditions);
    let omissions = omissions.map(|(what, why)| format!("{}: {}", code(what), code(why)));
    page + &section("Not tried", false, omissions)
}

/// One trigger: its tests, and the first one's finding in full.
fn cause(group: &[(&Test, &Finding)]) -> String {
    let (_, first) = group[0];
    let standing = match first.accepted {
        Some(_) => "accepted".to_owned(),
        None => first.severity.to_string(),
    };
    let (kind, trigger, tests) = (first.kind, code(&first.trigger), count(group.len(), "test"));
    let heading = format!("<b>{kind}</b> {standing}, {tests}: {trigger}");
    let tests = list(group.iter().map(|(test, finding)| {
        let Finding { id, with_trigger, .. } = finding;
        let accepted = accepted(&finding.accepted);
        format!("{} failed {with_trigger} runs ({}) {accepted}", name(test), code(id))
    }));
    let story = escape(&text::finding(first, &super::replay_elsewhere(first)));
    details(&heading, first.needs_fixing(), &format!("{tests}<pre>{story}</pre>"))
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

fn accepted(reason: &Option<String>) -> String {
    reason.as_ref().map(|reason| format!("accepted: {}", code(reason))).unwrap_or_default()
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

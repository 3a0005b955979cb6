//! Findings in plain words, for the forms that have no layout.

use super::race;
use super::source::{self, Span};
use crate::model::{Failure, Finding, Report, Verdict, count};

/// `text` on one line, with each control character as its picture. XML can hold all of it.
pub(super) fn line(text: &str) -> String {
    text.chars().map(visible).collect()
}

/// What a program printed, in its lines and without its colours.
pub(super) fn lines(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    // A full parser of escapes would swallow whatever follows one that is cut short.
    while let Some((before, after)) = rest.split_once("\x1b[") {
        plain.push_str(before);
        let tail = after.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        rest = tail.strip_prefix(['m', 'K']).unwrap_or_else(|| {
            plain.push_str("\x1b[");
            after
        });
    }
    plain.push_str(rest);
    plain.lines().map(|text| line(&text.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

fn visible(c: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or(c),
        '\x7f'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}

/// Everything about a finding but the run's output.
pub(super) fn finding(finding: &Finding, replay: &str) -> String {
    let Finding { id, kind, severity, trigger, with_trigger, without_trigger, .. } = finding;
    let mut parts = vec![format!("{kind} {severity} {id}: {trigger}")];
    parts.extend(finding.accepted.as_ref().map(|reason| format!("Accepted: {reason}")));
    parts.push(match without_trigger.runs {
        0 => format!("It failed {with_trigger} runs."),
        _ => format!("It failed {with_trigger} runs with this, and {without_trigger} without."),
    });
    parts.extend(finding.rate.map(|rate| {
        let [estimate, low, high] = [rate.estimate, rate.low, rate.high].map(|it| it * 100.0);
        format!(
            "By itself it fails in {estimate:.1}% of runs (95% interval: {low:.1}% to {high:.1}%)."
        )
    }));
    parts.push(failure(&finding.failure));
    parts.extend(source::draw(&finding.failure, Some(finding), Span::Whole));
    parts.extend(finding.race.iter().flat_map(race::draw));
    parts.push(format!("Likely fix: {}", finding.fix));
    parts.push(format!("Replay: {replay}"));
    parts.extend(finding.shell.as_ref().map(|shell| format!("Without flake-hunt: {shell}")));
    lines(&parts.join("\n"))
}

pub(super) fn failure(failure: &Failure) -> String {
    lines(&match &failure.location {
        Some(location) => format!("{location}: {}", failure.message),
        None => failure.message.clone(),
    })
}

pub(super) fn totals(report: &Report) -> String {
    let verdicts = [Verdict::Broken, Verdict::Flaky, Verdict::Incomplete, Verdict::Steady];
    let shares = verdicts.into_iter().filter_map(|verdict| {
        let number = report.tests.iter().filter(|test| test.verdict == verdict).count();
        (number > 0).then(|| format!(", {number} {verdict}"))
    });
    format!("{}{}.", count(report.tests.len(), "test"), shares.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_go_and_text_stays() {
        assert_eq!(lines("\x1b[1;31merror\x1b[0m:\tx\r\ny"), "error:    x\ny");
        assert_eq!(lines("a\x1b]0;title\nb\x1b[12"), "a␛]0;title\nb␛[12");
        assert_eq!(line("a\nb\0\u{ffff}"), "a␊b␀\u{fffd}");
    }
}

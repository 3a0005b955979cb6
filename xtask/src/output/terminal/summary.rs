//! What a hunt prints at its end. However much it found, that fits two screens.

use super::entry::{self, Detail};
use super::{GREEN, RED, YELLOW, line, print_lines};
use crate::model::{Cause, Ending, Report, Standing, Verdict, count};
use crate::output::{Shown, log, words};
use std::path::Path;

/// Two screens of a laptop's terminal.
const MOST_LINES: usize = 90;

/// The lines that one list below the findings may take.
const MOST_LISTED: usize = 6;

/// Prints the causes, what the verdicts rest on, the totals, and where the rest is.
pub(in crate::output) fn summary(
    shown: &Shown,
    unchecked: Option<&str>,
    path: &Path,
    page: Option<&Path>,
) {
    let mut foot = foot(shown, unchecked);
    foot.push(line(0, "report", &path.to_string_lossy()));
    foot.extend(page.map(|page| line(0, "page", &page.to_string_lossy())));
    let rest = if page.is_some() { "the page" } else { "the report, and in the page of `--html`" };
    print_lines(&[causes(shown.report, MOST_LINES - foot.len(), rest), foot].concat());
}

/// The causes in at most `room` lines. `rest` says where the others are.
fn causes(report: &Report, room: usize, rest: &str) -> Vec<String> {
    let causes = report.causes();
    let mut lines = Vec::new();
    let mut hidden = Vec::new();
    let mut was_long = true;
    // Three lines are kept for the blank ones around the short entries, and for the last.
    for (cause, detail) in causes.iter().zip(details(&causes, room.saturating_sub(3))) {
        let Some(detail) = detail else {
            hidden.push(cause);
            continue;
        };
        let entry = entry::lines(cause, detail);
        let is_long = entry[0].is_empty();
        lines.extend((was_long && !is_long).then(String::new));
        lines.extend(entry);
        was_long = is_long;
    }
    if !hidden.is_empty() {
        let errors = hidden.iter().filter(|cause| cause.standing == Standing::Error).count();
        let more = count(hidden.len(), "more cause");
        lines.push(format!("and {more}, {} among them: in {rest}", count(errors, "error")));
    }
    lines
}

/// How much of each cause fits in `room` lines. `None` leaves it out.
fn details(causes: &[Cause], room: usize) -> Vec<Option<Detail>> {
    // The kinds take turns, so that a flood of one does not hide the best of another.
    let sort = |at: usize| (causes[at].standing, causes[at].kind());
    let mut turns = vec![0; causes.len()];
    for at in 1..causes.len() {
        turns[at] = if sort(at) == sort(at - 1) { turns[at - 1] + 1 } else { 0 };
    }
    // A note is worth a quarter of an error.
    let turn = |at: usize| turns[at] * if causes[at].standing == Standing::Error { 1 } else { 4 };
    let mut order: Vec<usize> = (0..causes.len()).collect();
    order.sort_by_key(|&at| turn(at));

    let mut details = vec![None; causes.len()];
    let mut used = 0;
    let mut raise = |at: usize, detail: Detail| {
        let size = |detail| entry::lines(&causes[at], detail).len();
        // A long entry among short ones also costs the blank line after it.
        let cost = |detail| size(detail) + usize::from(turns[at] == 0 && detail > Detail::Line);
        let wanted = used + cost(detail) - details[at].map_or(0, cost).min(cost(detail));
        let fits = details[at] < Some(detail) && wanted <= room;
        if fits {
            (details[at], used) = (Some(detail), wanted);
        }
        fits || details[at] >= Some(detail)
    };
    // A third of the room shows how wide the trouble is, and the rest what to do first.
    let listed = &order[..order.len().min(room / 3)];
    listed.iter().for_each(|&at| _ = raise(at, Detail::Line));
    let best = || listed.iter().copied().filter(|&at| turns[at] == 0);
    best().for_each(|at| _ = raise(at, Detail::Brief));
    best().for_each(|at| _ = raise(at, Detail::Full));
    for detail in [Detail::Brief, Detail::Full] {
        _ = listed.iter().all(|&at| raise(at, detail));
    }
    _ = order.iter().all(|&at| raise(at, Detail::Line));
    details
}

fn foot(Shown { report, stale, status, .. }: &Shown, unchecked: Option<&str>) -> Vec<String> {
    let omissions = words::omissions(report).into_iter();
    let mut lines = vec![String::new()];
    lines
        .extend(list("not tried", omissions.map(|(what, why)| format!("{what}: {why}")).collect()));
    lines.extend(words::grounds(report).iter().map(|(label, text)| line(0, label, text)));
    lines.extend(list("stale", stale.clone()));
    lines.extend(unchecked.map(|text| line(0, "", text)));
    lines.push(totals(report));
    if report.log.is_some() {
        return [lines, of_log(report)].concat();
    }
    let (style, label) = match report.shortfall() {
        Some(_) if *status == 2 => (RED, "not a pass"),
        Some(_) => (YELLOW, "partial hunt"),
        None => (GREEN, "covered"),
    };
    for (at, text) in words::coverage(report, *status).iter().enumerate() {
        lines.push(match at {
            0 => format!("{style}{label}:{style:#} {text}"),
            _ => line(2, "", text),
        });
    }
    lines
}

/// What became of the failures of the log.
fn of_log(report: &Report) -> Vec<String> {
    let mut accounts = log::accounts(report);
    let more = accounts.split_off(accounts.len().min(MOST_LISTED));
    let mut lines = Vec::new();
    for account in accounts {
        let (style, label) = (if account.is_matched { GREEN } else { RED }, account.label);
        lines.push(format!("{style}{label}:{style:#} {}", line(0, "", &account.lines[0])));
        lines.extend(account.lines[1..].iter().map(|text| line(2, "", text)));
    }
    if !more.is_empty() {
        let matched = more.iter().filter(|account| account.is_matched).count();
        lines.push(format!(
            "and {} of the log, {matched} matched",
            count(more.len(), "more failure")
        ));
    }
    lines
}

fn list(label: &str, mut texts: Vec<String>) -> Vec<String> {
    if texts.len() > MOST_LISTED {
        let more = texts.split_off(MOST_LISTED - 1).len();
        texts.push(format!("and {more} more, which the page has"));
    }
    texts.iter().map(|text| line(0, label, text)).collect()
}

fn totals(report: &Report) -> String {
    let with = |verdict| report.tests.iter().filter(|test| test.verdict == verdict).count();
    let verdicts = [
        (Verdict::Flaky, RED),
        (Verdict::Broken, RED),
        (Verdict::Incomplete, YELLOW),
        (Verdict::Steady, GREEN),
    ];
    let totals = verdicts.map(|(verdict, style)| match with(verdict) {
        0 => format!("0 {verdict}"),
        number => format!("{style}{number} {verdict}{style:#}"),
    });
    let runs = count(report.tests.iter().map(|test| test.runs as usize).sum(), "test run");
    let ending = match report.ending {
        Ending::Interrupted | Ending::Running => ", interrupted",
        Ending::BudgetSpent if with(Verdict::Incomplete) > 0 => ", out of budget",
        Ending::BudgetSpent | Ending::PlanDone | Ending::LogMatched => "",
    };
    let (seconds, seed) = (report.seconds, report.seed);
    format!("{} ({runs} in {seconds:.1} s{ending}; seed {seed})", totals.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{excuse, flaky, report, test};
    use crate::model::{DistinctFailure, Failure, Kind, NotTried, Severity, StageId, Test};

    fn printed(report: &Report) -> String {
        let status = report.exit_status(false);
        let foot = foot(&Shown { report, root: ".".into(), stale: Vec::new(), status }, None);
        let lines = [causes(report, MOST_LINES - foot.len(), "the page"), foot].concat();
        anstream::adapter::strip_str(&lines.join("\n")).to_string()
    }

    fn broken(name: &str, message: &str, output: &str) -> Test {
        let mut test = test(name, Verdict::Broken);
        let failure = &mut test.failures[0].failure;
        (failure.message, failure.output) = (message.to_owned(), output.to_owned());
        test
    }

    fn unconfirmed(name: &str) -> Test {
        let failure = Failure { message: format!("{name} went wrong"), ..Failure::default() };
        let failures = vec![DistinctFailure { failure, count: 1 }];
        Test { failures, ..test(name, Verdict::Steady) }
    }

    #[test]
    fn a_shared_cause_is_one_entry_with_its_number_of_tests() {
        let zone = |n| flaky(&format!("t{n}"), Kind::Environment, "a time zone");
        let text = printed(&report((0..73).map(zone)));
        assert!(text.contains("error[environment] a time zone (73 tests)"), "{text}");
        assert_eq!((text.matches("replay:").count(), text.matches("fix:").count()), (1, 1));
        assert!(text.lines().count() < 15, "{text}");
    }

    #[test]
    fn a_note_takes_two_lines() {
        let mut tests = [1, 2].map(|n| flaky(&format!("t{n}"), Kind::Environment, "a stack"));
        tests.iter_mut().for_each(|test| test.findings[0].severity = Severity::Note);
        let note = "note[environment] a stack: 2 tests, such as it t1\n    \
            tests/it.rs:7: it went wrong\n\n";
        assert!(printed(&report(tests)).contains(note));
    }

    #[test]
    fn broken_tests_are_all_named_with_what_one_printed() {
        let output = "\nrunning 1 test\ntest a ... FAILED\n\nfailures:\n\n---- a stdout ----\n\
            USER is unset\nthread 'a' panicked at t.rs:1:1:\nno user\n\n\nfailures:\n    a\n\n\
            test result: FAILED. 0 passed";
        let name = |n| format!("a_module_of_tests::one_of_them_{n:02}");
        let text = printed(&report((0..24).map(|n| broken(&name(n), "no user", output))));
        assert!(text.contains("    no user\n    | USER is unset\n  also: "), "{text}");
        assert!((0..24).all(|n| text.contains(&name(n))), "{text}");
    }

    #[test]
    fn a_flood_fits_two_screens_and_shows_the_best_of_each_kind() {
        // Failures that differ only in digits would be one cause.
        let word = |n: usize| "x".repeat(n + 1);
        let long = "a line\n".repeat(300);
        let kinds = [Kind::Environment, Kind::Order, Kind::Leak, Kind::Timing];
        let findings = (0..80).map(|n| flaky(&format!("f{n}"), kinds[n % 4], &word(n)));
        let broken = (0..30).map(|n| broken(&format!("b{n}"), &(word(n) + "\n" + &long), "out"));
        let unconfirmed = (0..40).map(|n| unconfirmed(&word(n)));
        let rest = (0..2250).map(|n| {
            let not_tried = vec![NotTried { reason: n.to_string(), ..excuse(StageId::Timing) }];
            Test { not_tried, ..test(&format!("t{n}"), Verdict::Incomplete) }
        });
        let text = printed(&report(findings.chain(broken).chain(unconfirmed).chain(rest)));
        assert!((MOST_LINES - 10..=MOST_LINES).contains(&text.lines().count()), "{text}");
        let best = ["f0", "f1", "f2", "f3"].map(|name| format!("it {name}: "));
        let rest = ["| out", "x went wrong", "errors among them"];
        for part in best.iter().map(String::as_str).chain(rest) {
            assert!(text.contains(part), "{part} is not in:\n{text}");
        }
    }
}

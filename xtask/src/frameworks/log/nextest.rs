//! The failures in the output of cargo-nextest, in each layout that it has had.

use super::{Binary, Entry, HUNG, LEAKED, Who, nearest_first, panics};
use crate::frameworks::plain_failure;

/// A line such as `TRY 2 FAIL [   0.030s] ( 2/10) app::it name`, and what was printed under it.
struct Status<'a> {
    /// `FAIL`, without the attempt.
    word: &'a str,
    binary: &'a str,
    test: &'a str,
    output: Vec<&'a str>,
}

/// The failures, how many tests passed, and the lines that are not nextest's.
pub(super) fn read(lines: &[String]) -> (Vec<Entry>, usize, Vec<&str>) {
    let (mut statuses, mut rest) = (Vec::<Status>::new(), Vec::new());
    let (mut is_inside, mut indent) = (false, "");
    for line in lines {
        if let Some(mut status) = status(line) {
            // Without capture, a test prints between its start and its result.
            let start =
                statuses.last_mut().filter(|it| it.word == "START" && it.test == status.test);
            status.output = start.map(|it| std::mem::take(&mut it.output)).unwrap_or_default();
            statuses.push(status);
            (is_inside, indent) = (true, "");
        } else if !is_inside || is_next_command(line) {
            rest.push(line.as_str());
            is_inside = false;
        } else if let Some(status) = statuses.last_mut() {
            if is_rule(line) {
                // Only the newest layout indents its headings, and it indents the output further.
                indent = if line.starts_with("  ") { "    " } else { "" };
                status.output.push("");
            } else if !line.starts_with("error: test run failed") {
                status.output.push(line.strip_prefix(indent).unwrap_or(line));
            }
        }
    }
    let passed = statuses.iter().filter(|status| status.word == "PASS").count();
    ((0..statuses.len()).filter_map(|at| entry(&statuses, at)).collect(), passed, rest)
}

fn status(line: &str) -> Option<Status<'_>> {
    let (label, rest) = line.trim_start().split_once(" [")?;
    let word =
        label.strip_prefix("TRY ").and_then(|it| Some(it.split_once(' ')?.1)).unwrap_or(label);
    let is_label = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || " +-/".contains(c);
    let (time, mut rest) = rest.split_once("] ")?;
    let time = time.trim_start_matches(['>', ' ']);
    let is_time =
        time.is_empty() || time.ends_with('s') && time.starts_with(|c: char| c.is_ascii_digit());
    if !word.starts_with(|c: char| c.is_ascii_uppercase())
        || !word.chars().all(is_label)
        || !is_time
    {
        return None;
    }
    // The counts of stress runs and of tests.
    for (open, close) in [('[', "] "), ('(', ") ")] {
        let count = rest.trim_start().strip_prefix(open).and_then(|it| it.split_once(close));
        rest = count.map_or(rest, |(_, after)| after);
    }
    let (binary, test) = rest.trim_start().split_once(' ')?;
    Some(Status { word, binary, test: test.trim(), output: Vec::new() })
}

/// Whether the line heads a test's output, or the summary.
fn is_rule(line: &str) -> bool {
    let streams = ["STDOUT", "STDERR", "OUTPUT"];
    let is_old = line.starts_with(['-', '─']) && streams.iter().any(|it| line.contains(it));
    let word = line.trim_start().strip_suffix(" ───").or(line.trim_start().strip_suffix(" ---"));
    is_old
        || word.is_some_and(|word| streams.iter().any(|it| it.eq_ignore_ascii_case(word)))
        || line.starts_with("────────────")
        || line == "------------"
}

/// Whether nextest is over, and `cargo test` has begun.
fn is_next_command(line: &str) -> bool {
    Binary::in_heading(line).is_some() || line.starts_with("    Finished ")
}

fn entry(statuses: &[Status], at: usize) -> Option<Entry> {
    let Status { word, binary, test, output } = &statuses[at];
    let same = |other: &&Status| (other.binary, other.test) == (*binary, *test);
    let is_slow = || statuses.iter().filter(same).any(|other| other.word == "SLOW");
    let is_last = || !statuses[at + 1..].iter().any(|other| same(&other));
    let failure = match *word {
        "TIMEOUT" | "TMT" => Some(plain_failure(HUNG, &output.join("\n"))),
        // The job ran out of time, or was cancelled. Only a slow test can be to blame for that.
        "SLOW" | "TERMINATING" | "TRMNTG" if is_last() => Some(plain_failure(HUNG, "")),
        "SIGTERM" | "SIGINT" | "TERM" | "INT" => Some(is_slow().then(|| plain_failure(HUNG, ""))?),
        "LEAK-FAIL" | "LKFAIL" => Some(plain_failure(LEAKED, &output.join("\n"))),
        "FAIL" | "FAIL + LEAK" | "FL+LK" | "XFAIL" => panics::read(output, None),
        _ if word.starts_with("FLAKY") || word.starts_with("FLKY") => None,
        "ABORT" => {
            let said = output.iter().rev().find_map(|line| panics::signal_in(line));
            panics::read(output, said.map(panics::killed_by).as_deref())
        }
        _ => {
            let signal = format!("SIG{}", word.trim_start_matches("SIG"));
            signal.parse::<nix::sys::signal::Signal>().ok()?;
            panics::read(output, Some(&panics::killed_by(&signal)))
        }
    };
    let in_binary = |all: &[Status<'_>]| all.iter().filter(|it| it.binary == *binary).count();
    let order: Vec<&str> =
        statuses.iter().filter(|it| it.binary == *binary).map(|it| it.test).collect();
    Some(Entry {
        binaries: vec![Binary::with_id(binary)],
        who: Who::Named(vec![(*test).to_owned()]),
        failure,
        neighbours: nearest_first(&order, in_binary(&statuses[..at])),
        is_isolated: true,
    })
}

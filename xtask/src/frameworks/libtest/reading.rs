//! How each test of a run fared, from the run's status and output.

use super::dialect::{split_kind, without_kind};
use super::transcript::{self, Said, Transcript};
use crate::frameworks::{End, Selection, Target, escapes, failure};
use crate::model::{Outcome, Status};
use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;

pub(super) fn outcome(target: &Target, selection: &Selection, end: &End, output: &str) -> Outcome {
    let plain = escapes::strip_colours(output);
    let found = transcript::read(&plain, &with_namesakes(target, selection));
    let alone = selection.tests.len() == 1;
    let Some(announced) = found.announced else {
        // A harness that lists as libtest does and prints otherwise, or one that refuses the flags.
        let plain_run = alone && selection.shuffle.is_none();
        return if plain_run { end.outcome(output) } else { Outcome::default() };
    };

    let closed = found.closed.as_ref().filter(|failed| match end {
        End::Exited(status) => status.success() == failed.is_empty() && status.signal().is_none(),
        _ => false,
    });
    let failed = |test: &str| {
        let section = found.sections.get(test).copied();
        let fallback = section.and_then(|text| text.trim().lines().next()).unwrap_or("it failed");
        Status::Failed(match if alone { Some(output) } else { section } {
            Some(own) => failure::read(own, fallback),
            // Its output was lost with the process, and any panic here is another test's.
            None => failure::plain_failure(fallback, output),
        })
    };
    let reported: HashSet<&str> = found.order.iter().copied().collect();
    let has_run = |test: &str| reported.contains(test);
    let blamed = closed.is_none().then(|| to_blame(&found, selection, has_run));
    let status = |test: &str| match (closed, found.said.get(test)) {
        _ if blamed == Some(test) => Status::Failed(end.failure(output)),
        (Some(failures), _) if failures.contains(test) => failed(test),
        (_, Some(Said::Ignored)) => Status::Skipped,
        // A filter that matches nothing gives a run that passes.
        (Some(_), None) if announced < selection.tests.len() && !has_run(test) => Status::Unknown,
        (Some(_), _) | (None, Some(Said::Ok)) => Status::Passed,
        (None, Some(Said::Failed)) => failed(test),
        (None, Some(Said::Started) | None) => Status::Unknown,
    };
    let others = selection.tests.iter().filter(|&&test| test != selection.subject);
    Outcome {
        status: status(selection.subject),
        others: others.map(|&test| (test.to_owned(), status(test))).collect(),
        order: found.order.iter().filter(|it| selection.has(it)).map(|&it| it.to_owned()).collect(),
        cut_short: closed.is_none(),
        ..Outcome::default()
    }
}

/// The selected tests, and the trials that a filter cannot always tell from them.
fn with_namesakes<'a>(target: &'a Target, selection: &Selection<'a>) -> Vec<&'a str> {
    if !target.unfiltered.iter().any(|test| split_kind(test).is_some()) {
        return selection.tests.clone();
    }
    let names: HashSet<&str> = selection.tests.iter().map(|test| without_kind(test)).collect();
    let all = target.unfiltered.iter().map(String::as_str);
    all.filter(|test| names.contains(without_kind(test))).collect()
}

/// The test that a run which did not close properly is put down to. On one thread that is known.
/// On several it is any that had not finished, and minimising the company finds the rest.
fn to_blame<'a>(
    found: &Transcript,
    selection: &Selection<'a>,
    has_run: impl Fn(&str) -> bool,
) -> &'a str {
    let tests = || [selection.subject].into_iter().chain(selection.tests.iter().copied());
    let in_progress = tests().find(|test| found.said.get(test) == Some(&Said::Started));
    let unfinished = || tests().find(|test| !has_run(test));
    in_progress.or_else(unfinished).unwrap_or(selection.subject)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::ExitStatus;

    /// A letter for each of `tests`, or the message of its failure.
    fn fared(tests: &[&str], end: &End, output: &str) -> Vec<String> {
        let unselected = ["a"].iter().filter(|test| !tests.contains(test));
        let target = Target::simulated("it", tests.iter().chain(unselected));
        let (subject, tests) = (tests[0], tests.to_vec());
        let selection =
            Selection { subject, tests, threads: None, shuffle: None, needs_seed: false };
        let Outcome { status, others, .. } = outcome(&target, &selection, end, output);
        let word = |status| match status {
            Status::Failed(failure) => failure.message,
            other => format!("{other:?}")[..1].to_owned(),
        };
        [status].into_iter().chain(others.into_iter().map(|(_, it)| it)).map(word).collect()
    }

    fn exited(code: i32) -> End<'static> {
        End::Exited(ExitStatus::from_raw(code << 8))
    }

    #[test]
    fn a_run_that_hangs_or_dies_keeps_the_results_before_it() {
        let tests = ["a", "b", "c", "d", "e"];
        for noise in ["", "text", "line\n", "\x1b]0;title", "\x1b[", "\x1bP", "\x1b[32m", "\x1b"] {
            let one_thread = format!(
                "\nrunning 5 tests\ntest a ... {noise}ok\ntest b ... {noise}FAILED\n\
                 test c ... {noise}ok\ntest d ... {noise}"
            );
            let several = format!(
                "\nrunning 5 tests\n{noise}test c ... ok\n{noise}test a ... ok\n\
                 {noise}test b ... FAILED\n{noise}"
            );
            let ends = [
                (End::Hung("it hung", ""), "it hung"),
                (exited(3), "it exited with status 3"),
                (exited(0), "it exited with status 0 in mid-test"),
            ];
            for (end, message) in &ends {
                for output in [&one_thread, &several] {
                    let expected = ["P", "it failed", "P", message, "U"];
                    assert_eq!(fared(&tests, end, output), expected, "{output:?}");
                }
            }
        }
    }

    #[test]
    fn trials_of_one_name_are_told_apart_by_their_kinds() {
        let output = "\nrunning 4 tests\ntest [long] a ... FAILED\ntest [k]    a ... ok\n\
            test        a ... \x1b]0;titleFAILED\ntest [z]    a ... ignored\n\nfailures:\n\n\
            ---- a ----\nfirst\n\n---- a ----\nsecond\n\n\nfailures:\n    a\n    a\n\n\
            test result: \x1b[31mFAILED\x1b[0m. 1 passed\n";
        let tests = ["[k] a", "[long] a", "[z] a", "a"];
        assert_eq!(fared(&tests, &exited(101), output), ["P", "first", "S", "second"]);
        // The trial with no kind cannot be skipped while these run, and its failure is not theirs.
        assert_eq!(fared(&tests[..3], &exited(101), output), ["P", "first", "S"]);
        let output = "\nrunning 2 tests\ntest [k] a ... ok\ntest     a ... FAILED\n\nfailures:\n\n\
            ---- a ----\nsecond\n\n\nfailures:\n    a\n\ntest result: FAILED. 1 passed\n";
        assert_eq!(fared(&["[k] a"], &exited(101), output), ["P"]);
    }

    #[test]
    fn a_test_that_the_filter_missed_has_not_passed() {
        let output = "\nrunning 0 tests\n\ntest result: ok. 0 passed; 1 filtered out\n";
        assert_eq!(fared(&["a"], &exited(0), output), ["U"]);
    }
}

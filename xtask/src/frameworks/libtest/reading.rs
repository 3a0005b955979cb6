//! How each test of a run fared, from the run's status and output.

use super::transcript::{self, Said, Transcript};
use crate::frameworks::{End, Selection, failure};
use crate::model::{Outcome, Status};
use std::os::unix::process::ExitStatusExt;

pub(super) fn outcome(selection: &Selection, end: &End, output: &str) -> Outcome {
    let plain = match output.contains('\x1b') {
        true => anstream::adapter::strip_str(output).to_string().into(),
        false => std::borrow::Cow::from(output),
    };
    let found = transcript::read(&plain, |name| selection.has(name));
    let alone = selection.tests.len() == 1;
    if !found.began {
        // A harness that lists as libtest does and prints otherwise, or one that refuses the flags.
        let plain_run = alone && selection.shuffle.is_none();
        return if plain_run { end.outcome(output) } else { Outcome::default() };
    }

    let closed = found.closed.as_ref().filter(|failed| match end {
        End::Exited(status) => status.success() == failed.is_empty() && status.signal().is_none(),
        _ => false,
    });
    let failed = |test: &str| {
        let shown = if alone { Some(output) } else { found.sections.get(test).copied() };
        let fallback = found.sections.get(test).and_then(|text| text.trim().lines().next());
        Status::Failed(failure::read(shown.unwrap_or(output), fallback.unwrap_or("it failed")))
    };
    let blamed = closed.is_none().then(|| to_blame(&found, selection));
    let status = |test: &str| match (closed, found.said.get(test)) {
        _ if blamed == Some(test) => Status::Failed(end.failure(output)),
        (Some(failures), _) if failures.contains(test) => failed(test),
        (_, Some(Said::Ignored)) => Status::Skipped,
        (Some(_), _) | (None, Some(Said::Ok)) => Status::Passed,
        (None, Some(Said::Failed)) => failed(test),
        (None, Some(Said::Started) | None) => Status::Unknown,
    };
    let others = selection.tests.iter().filter(|&&test| test != selection.subject);
    Outcome {
        status: status(selection.subject),
        others: others.map(|&test| (test.to_owned(), status(test))).collect(),
        order: found.order.iter().map(|&test| test.to_owned()).collect(),
        cut_short: closed.is_none(),
        ..Outcome::default()
    }
}

/// The test that a run which did not close properly is put down to. On one thread that is known.
/// On several it is any that had not finished, and minimising the company finds the rest.
fn to_blame<'a>(found: &Transcript, selection: &Selection<'a>) -> &'a str {
    let tests = || [selection.subject].into_iter().chain(selection.tests.iter().copied());
    let in_progress = tests().find(|test| found.said.get(test) == Some(&Said::Started));
    let unfinished = || tests().find(|test| !found.order.contains(test));
    in_progress.or_else(unfinished).unwrap_or(selection.subject)
}

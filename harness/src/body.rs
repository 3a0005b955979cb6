//! Calling a test's function, and judging what it did.

use std::any::Any;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::ExitCode;

use steadfast_fixtures::Undecided;

use crate::outcome::Verdict;
use crate::registry::{Body, Target, Test};
use crate::{libtest, snapshots};

/// What `skip!` unwinds with.
struct Skipped(String);

#[doc(hidden)]
pub fn skip(reason: std::fmt::Arguments) -> ! {
    let reason = reason.to_string();
    libtest::note_skip(&reason);
    resume_unwind(Box::new(Skipped(reason)))
}

/// Runs the test on the calling thread.
pub(crate) fn run(target: &Target, test: &Test) -> Verdict {
    let undecided = if test.options.returns_a_value { Some(collect_sandboxes()) } else { None };
    // A sandbox is kept when a panic drops it, but not for a skip or an expected panic.
    let judged = steadfast_fixtures::unless_expected(|| {
        let mut code = ExitCode::FAILURE;
        let call =
            || snapshots::run(target, test, &mut || code = __rust_begin_short_backtrace(test));
        match judge(test, catch_unwind(AssertUnwindSafe(call)).map(|()| code)) {
            failure @ Verdict::Failed(_) => Err(failure),
            other => Ok(other),
        }
    });
    let verdict = judged.unwrap_or_else(|failure| failure);
    if let Some(undecided) = undecided {
        let _ = io::stderr().write_all(undecided.decide(verdict.is_failure()).as_bytes());
    }
    verdict
}

fn collect_sandboxes() -> Undecided {
    let undecided = Undecided::new();
    undecided.collect();
    undecided
}

/// std ends a short backtrace at a function with this name, so the runner's frames are left out.
#[inline(never)]
fn __rust_begin_short_backtrace(test: &Test) -> ExitCode {
    // A tail call would leave no frame.
    std::hint::black_box(match test.body {
        Body::Function(function) => function(),
        Body::Trial(closure) => closure(),
        Body::Libtest => unreachable!("libtest runs this test"),
    })
}

/// Runs the test on a new thread that bears its name, as libtest does.
pub(crate) fn run_on_thread(target: &'static Target, test: &'static Test) -> Verdict {
    match std::thread::Builder::new().name(test.name().into()).spawn(|| run(target, test)) {
        Ok(thread) => thread.join().unwrap_or(Verdict::Failed(String::new())),
        Err(error) => Verdict::Failed(format!("cannot start a thread for the test: {error}")),
    }
}

/// The notes are libtest's, which tools and people know.
fn judge(test: &Test, result: Result<ExitCode, Box<dyn Any + Send>>) -> Verdict {
    if let Err(payload) = &result
        && let Some(Skipped(reason)) = payload.downcast_ref()
    {
        return Verdict::Ignored(reason.clone());
    }
    let (payload, expected) = match (result, test.options.should_panic) {
        (Ok(code), None) if code == ExitCode::SUCCESS => return Verdict::Passed,
        (_, None) => return Verdict::Failed(String::new()),
        (Ok(_), Some(_)) => {
            let place = match test.file {
                "" => String::new(),
                file => format!(" at {file}:{}:{}", test.line, test.column),
            };
            return Verdict::Failed(format!("test did not panic as expected{place}"));
        }
        (Err(_), Some("")) => return Verdict::Passed,
        (Err(payload), Some(expected)) => (payload, expected),
    };
    let found = match message(&*payload) {
        Some(message) if message.contains(expected) => return Verdict::Passed,
        Some(message) => {
            format!("panic did not contain expected string\n      panic message: {message:?}\n")
        }
        None => format!(
            "expected panic with string value,\n found non-string value: `{:?}`\n    ",
            (*payload).type_id()
        ),
    };
    Verdict::Failed(format!("{found} expected substring: {expected:?}"))
}

/// The text of a panic.
pub(crate) fn message(payload: &(dyn Any + Send)) -> Option<&str> {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref::<&str>().copied())
}

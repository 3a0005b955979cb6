//! Calling a test's function, and judging what it did.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::ExitCode;

use crate::outcome::Verdict;
use crate::registry::{Body, Target, Test};
use crate::snapshots;

/// What `skip!` unwinds with.
struct Skipped(String);

#[doc(hidden)]
pub fn skip(reason: std::fmt::Arguments) -> ! {
    resume_unwind(Box::new(Skipped(reason.to_string())))
}

/// Runs the test on the calling thread.
pub(crate) fn run(target: &Target, test: &Test) -> Verdict {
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
    judged.unwrap_or_else(|failure| failure)
}

/// std ends a short backtrace at a function with this name, so the runner's frames are left out.
#[inline(never)]
fn __rust_begin_short_backtrace(test: &Test) -> ExitCode {
    // A tail call would leave no frame.
    std::hint::black_box(match test.body {
        Body::Function(function) => function(),
        Body::Trial(closure) => closure(),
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
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let found = match message.or_else(|| payload.downcast_ref::<&str>().copied()) {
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

//! Running a target that keeps libtest's harness.
//!
//! Only rustc's own collection holds every test, whatever macro made it, and only libtest's `main`
//! can reach that collection. So the runner starts before `main`, and starts the binary again
//! whenever it needs libtest: to list the tests, and to run one that our attribute has not seen.
//! All that it relies on is libtest's command line and output.

mod chatter;
mod child;
mod listing;

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use child::{Child, note_skip};
pub(crate) use listing::tests;

use crate::isolation::{self, INSIDE};
use crate::registry::Target;
use crate::run::{self, Run};
use crate::{arguments, report};

/// What the loader calls before `main`. glibc passes `argc`, `argv` and `envp`.
#[doc(hidden)]
pub type Constructor = unsafe extern "C" fn(i32, usize, usize);

/// Whether `main!` has had its turn, or is known to get none here.
static HAS_MAIN: AtomicBool = AtomicBool::new(
    cfg!(miri) || cfg!(not(any(target_os = "linux", target_os = "macos", windows))),
);

/// Runs the target's tests and exits, or returns if this process is meant for libtest.
///
/// `finish_start` does what the loader would still do before `main`.
#[doc(hidden)]
pub fn take_over(target: &'static Target, finish_start: &dyn Fn()) {
    HAS_MAIN.store(true, Ordering::Relaxed);
    // That includes a test that starts its own binary again, to get a helper program.
    if isolation::is_inside_a_test() {
        return child::begin();
    }
    if arguments::words().iter().any(|word| word == "--bench") {
        return;
    }
    finish_start();
    std::process::exit(run::status(target, Vec::new()).into())
}

/// Opens each test that has our attribute, for when libtest calls it.
#[doc(hidden)]
#[inline(always)]
pub fn require_main() {
    if !HAS_MAIN.load(Ordering::Relaxed) {
        lacks_main();
    }
}

fn lacks_main() -> ! {
    report::aside(
        "error: this target has tests of steadfast's, but the runner is not in charge of it.\n\
         Call `steadfast::main!();` in its root.",
    );
    // A panic could be the one that a test expects.
    std::process::exit(run::FAILED.into())
}

/// This binary again, with libtest in charge.
fn command() -> Result<Command, String> {
    let binary = isolation::binary()?;
    let mut command = Command::new(binary);
    command.env(INSIDE, binary);
    Ok(command)
}

/// Leaves the whole run to libtest, in this very process where the system allows: a debugger stays
/// attached.
pub(crate) fn hand_over(run: &Run) -> Result<bool, String> {
    let mut libtest = command()?;
    libtest.args(run.arguments.for_libtest(&run.schedule.tests)).envs(isolation::variables(run));
    #[cfg(unix)]
    let status = Err(std::os::unix::process::CommandExt::exec(&mut libtest));
    #[cfg(not(unix))]
    let status = libtest.status();
    status
        .map(|status: std::process::ExitStatus| status.success())
        .map_err(|error| format!("cannot start the test binary again: {error}"))
}

//! The ways of keeping tests apart, from the best to none.

#[cfg(target_os = "linux")]
pub(crate) mod fork;
pub(crate) mod spawn;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use crate::outcome::Outcome;
use crate::run::Run;
use crate::schedule::Schedule;
use crate::{arguments, body, coverage, report, run_id, snapshots};

/// Names the binary whose test a process descends from.
pub(crate) const INSIDE: &str = "STEADFAST_INSIDE";

pub(crate) trait Isolation: Sync {
    /// Runs one test of the schedule, and tells `slow` what it is doing if it takes long. Many
    /// threads call this at once.
    fn run(&self, index: usize, slow: &dyn Fn(&str)) -> Outcome;

    /// Whether a signal has asked for the run to end.
    fn is_interrupted(&self) -> bool {
        false
    }

    /// Returns when everything that the run started has ended.
    fn finish(&self) {}
}

pub(crate) fn start(run: &'static Run) -> Result<Box<dyn Isolation>, String> {
    if run.arguments.in_process || run.runnable() == 0 {
        set_variables(run);
        return Ok(Box::new(InProcess(run)));
    }
    let why = if run.arguments.portable { "as asked" } else { "on this system" };
    #[cfg(target_os = "linux")]
    let why = match (!run.arguments.portable).then(fork::alone) {
        Some(Ok(alone)) => {
            let keepers = fork::Keepers::start(run, alone);
            return Ok(Box::new(
                keepers.map_err(|error| format!("cannot start the tests: {error}"))?,
            ));
        }
        Some(Err(why)) => why,
        None => why,
    };
    report::aside(&format!(
        "note: {why}, steadfast starts this binary again for each test. Processes that tests leave \
         behind are neither reported nor ended, and a timeout ends only the test's own process."
    ));
    Ok(Box::new(spawn::Spawn::new(run)?))
}

/// Whether a test has started its own binary again to run one function of it. That is how tests
/// get a helper program, and they expect its pid, output and exit status to be the function's.
pub(crate) fn is_helper_of_a_test(schedule: &Schedule) -> bool {
    schedule.tests.len() == 1 && is_inside_a_test()
}

/// Whether this process descends from a test of the same binary, or from its runner.
pub(crate) fn is_inside_a_test() -> bool {
    std::env::var_os(INSIDE).is_some_and(|parent| binary().is_ok_and(|me| me == parent))
}

/// This binary's path, as it was at the start: a build during the run may replace the file.
pub(crate) fn binary() -> Result<&'static Path, String> {
    static BINARY: OnceLock<std::io::Result<PathBuf>> = OnceLock::new();
    let binary = BINARY.get_or_init(std::env::current_exe).as_deref();
    binary.map_err(|error| format!("cannot find the test binary: {error}"))
}

/// What the process of a test has in its environment besides the user's variables.
pub(crate) fn variables(run: &Run) -> Vec<(String, OsString)> {
    let mut variables = snapshots::variables(run.target);
    variables.extend(binary().map(|binary| (INSIDE, binary.into())));
    variables.extend(coverage::variable().map(|(name, value)| (name, value.into())));
    variables.push((run_id::VARIABLE, run_id::get().into()));
    let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value));
    variables.chain(arguments::for_rusty_fork()).collect()
}

/// For tests that run in this very process. Where that is not safe, they go without.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn set_variables(run: &Run) {
    #[cfg(target_os = "linux")]
    if let Ok(mut alone) = fork::alone() {
        for (name, value) in variables(run) {
            let _ = alone.set_variable(&name, &value);
        }
    }
}

struct InProcess(&'static Run);

impl Isolation for InProcess {
    fn run(&self, index: usize, _: &dyn Fn(&str)) -> Outcome {
        let start = Instant::now();
        let verdict = body::run_on_thread(self.0.target, self.0.schedule.tests[index]);
        Outcome { time: start.elapsed(), ..verdict.into() }
    }

    fn finish(&self) {
        stop_shared_servers();
    }
}

fn stop_shared_servers() {
    #[cfg(all(target_os = "linux", feature = "server"))]
    crate::shared::stop_all();
}

//! The ways of keeping tests apart, from the best to none.

#[cfg(target_os = "linux")]
pub(crate) mod fork;
pub(crate) mod spawn;

use std::ffi::OsString;
use std::time::Instant;

use crate::outcome::Outcome;
use crate::run::Run;
use crate::schedule::Schedule;
use crate::{body, report, snapshots};

/// Names the binary whose test a process descends from.
const INSIDE: &str = "STEADFAST_INSIDE";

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
    let is_this_binary =
        |parent| std::env::current_exe().is_ok_and(|me| me.into_os_string() == parent);
    schedule.tests.len() == 1 && std::env::var_os(INSIDE).is_some_and(is_this_binary)
}

/// What the process of a test has in its environment besides the user's variables.
fn variables(run: &Run) -> Vec<(&'static str, OsString)> {
    let mut variables = snapshots::variables(run.target);
    variables.extend(std::env::current_exe().map(|binary| (INSIDE, binary.into())));
    variables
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

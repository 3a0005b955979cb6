//! The command line: one file or folder for each subcommand.

mod adopt;
mod flake_hunt;
mod merge;
mod points;
mod record;
mod replay;
mod traced;

use crate::exec::keeper;
use crate::util::secrets;
use clap::Parser;
use nix::sys::signal::{SigSet, Signal};
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;
use steadfast_sys::signal;

/// Makes rare test failures happen on purpose, and names their cause.
#[derive(Parser)]
#[command(name = "cargo-steadfast", bin_name = "cargo steadfast", version, after_help = STATUS)]
enum Job {
    /// Provoke failures in a project's tests, or in any command, and name their causes
    #[command(after_help = STATUS)]
    FlakeHunt(Box<flake_hunt::Args>),
    /// Apply a report's findings to the code as it is now
    Replay(replay::Args),
    /// Join the reports of a hunt's shards
    Merge(merge::Args),
    /// Start an app, run a client against it, stop the app and write a report
    Record(record::Args),
    /// Hand a project's test targets to the runner
    Adopt(Box<adopt::Args>),
    /// Run a command under the tracer, with no pause
    #[command(hide = true)]
    Traced(traced::Args),
    /// List where in a test binary a thread can be paused in memory
    #[command(hide = true)]
    Points(points::Args),
}

const STATUS: &str = "Exit status: 0 nothing to fix; 1 a finding or a failure; \
    2 the job could not be done, or a hunt did not get through its plan.";

pub(crate) fn run(mut arguments: Vec<OsString>) -> ExitCode {
    if let Some(status) = keeper::play_role() {
        return status;
    }
    // `cargo steadfast X` passes its own name first.
    if arguments.get(1).is_some_and(|first| first == "steadfast") {
        arguments.remove(1);
    }
    let job = match Job::try_parse_from(arguments) {
        Ok(job) => job,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    // A traced command gets the signals as they were inherited.
    if !matches!(job, Job::Traced(_)) {
        // With this ignored, the status of cargo or git could not be had.
        let _ = signal::set_default(signal::SIGCHLD);
        // A limit on file size is then an error like a full disk, and no sudden death.
        let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
    }
    job.run().unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {}", secrets::mask(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

impl Job {
    fn run(self) -> anyhow::Result<ExitCode> {
        steadfast_fixtures::try_scaled(Duration::ZERO).map_err(anyhow::Error::msg)?;
        match self {
            Job::FlakeHunt(args) => flake_hunt::run(*args),
            Job::Replay(args) => replay::run(args),
            Job::Merge(args) => merge::run(args),
            Job::Record(args) => record::run(args),
            Job::Adopt(args) => adopt::run(*args),
            Job::Points(args) => Ok(points::run(args)),
            Job::Traced(args) => Ok(traced::run(args)),
        }
    }
}

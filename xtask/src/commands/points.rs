//! `points`: lists where in a test program a thread can be paused in memory.

use crate::output::terminal::{inert, print};
use crate::tracer::points::Points;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A test binary of the project in the current directory
    program: PathBuf,
}

/// Exits with 2 if some are hidden.
pub(crate) fn run(args: Args) -> ExitCode {
    let points = Points::of(&args.program, &std::env::current_dir().unwrap_or_default());
    let (all, hidden) = points.list();
    let lines = all.map(|(name, code)| inert(&format!("{}: {name}", code.location)) + "\n");
    print(&lines.collect::<String>());
    hidden.inspect(|reason| eprintln!("error: {reason}"));
    ExitCode::from(if hidden.is_some() { 2 } else { 0 })
}

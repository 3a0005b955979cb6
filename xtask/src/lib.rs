//! flake-hunt and its companions.

mod atomic;
mod discover;
mod provoke;
mod race;
mod record;
mod report;
mod shell;
mod trace;

use clap::Parser;
use std::process::ExitCode;

#[derive(Parser)]
enum Job {
    Record(record::Args),
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let Job::Record(args) = Job::parse();
    record::run(args).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

//! Makes a rare test failure happen on purpose, names its cause and prints a replay command.
//!
//! This is all that a project's own xtask needs for `cargo xtask flake-hunt`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     match std::env::args().nth(1).as_deref() {
//!         Some("flake-hunt" | "replay" | "merge" | "record") => cargo_steadfast::main(),
//!         _ => std::process::ExitCode::FAILURE, // the project's other tasks
//!     }
//! }
//! ```
//!
//! Installed with `cargo install`, the same is `cargo steadfast flake-hunt`. It needs Linux; on
//! other systems it compiles, and says so when it is run.

#[cfg(target_os = "linux")]
mod commands;
#[cfg(target_os = "linux")]
mod conditions;
#[cfg(target_os = "linux")]
mod config;
#[cfg(target_os = "linux")]
mod exec;
#[cfg(target_os = "linux")]
mod frameworks;
#[cfg(target_os = "linux")]
mod hunt;
#[cfg(target_os = "linux")]
mod model;
#[cfg(target_os = "linux")]
mod output;
#[cfg(target_os = "linux")]
mod stages;
#[cfg(target_os = "linux")]
mod stats;
#[cfg(target_os = "linux")]
mod tracer;
#[cfg(target_os = "linux")]
mod util;

use std::process::ExitCode;

/// Runs the job that this process's arguments name: `flake-hunt`, `replay`, `merge`, `record` or
/// `adopt`.
///
/// A hunt starts this program again, with the same arguments, for the processes that run its tests.
/// So call this before doing any other work or starting a thread, and exit with what it returns.
pub fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    return commands::run(std::env::args_os().collect());
    #[cfg(not(target_os = "linux"))]
    {
        eprintln!("error: steadfast's commands need Linux; run them in a Linux machine or in CI");
        ExitCode::from(2)
    }
}

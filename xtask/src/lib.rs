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
mod atomic;
#[cfg(target_os = "linux")]
mod cli;
#[cfg(target_os = "linux")]
mod discover;
#[cfg(target_os = "linux")]
mod hunt;
#[cfg(target_os = "linux")]
mod judge;
#[cfg(target_os = "linux")]
mod keeper;
#[cfg(target_os = "linux")]
mod lab;
#[cfg(target_os = "linux")]
mod provoke;
#[cfg(target_os = "linux")]
mod race;
#[cfg(target_os = "linux")]
mod record;
#[cfg(target_os = "linux")]
mod replay;
#[cfg(target_os = "linux")]
mod report;
#[cfg(target_os = "linux")]
mod settings;
#[cfg(target_os = "linux")]
mod shell;
#[cfg(target_os = "linux")]
mod team;
#[cfg(target_os = "linux")]
mod trace;

use std::process::ExitCode;

/// Runs the job that this process's arguments name: `flake-hunt`, `replay`, `merge` or `record`.
///
/// A hunt starts this program again, with the same arguments, for the processes that run its tests.
/// So call this before doing any other work or starting a thread, and exit with what it returns.
pub fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    return cli::run(std::env::args_os().collect());
    #[cfg(not(target_os = "linux"))]
    {
        eprintln!("error: steadfast's commands need Linux; run them in a Linux machine or in CI");
        ExitCode::from(2)
    }
}

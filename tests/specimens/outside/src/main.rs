//! Prints the subject of the last commit in the current directory.

use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    match Command::new("git").args(["log", "-1", "--format=%s"]).status() {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

//! `traced`: runs a command as the hunt records it, for seeing what tracing alone does to it.

use crate::tracer::{self, Plan};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

/// Exits as a shell would say that the command did.
pub(crate) fn run(args: Args) -> ExitCode {
    let mut command = Command::new(&args.words[0]);
    command.args(&args.words[1..]);
    let plan = Plan { record: true, clocks: true, ..Plan::default() };
    let (status, trace) = tracer::run(&plan, command);
    if let Some(error) = trace.error {
        eprintln!("error: {error}");
    }
    let code = status.and_then(|status| status.code().or(status.signal().map(|n| 128 + n)));
    ExitCode::from(code.unwrap_or(2) as u8)
}

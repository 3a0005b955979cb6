//! `traced`: runs a command as the hunt records it, for seeing what tracing alone does to it.

use crate::tracer::{self, Plan};
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to do to the run, as JSON, instead of recording it
    #[arg(long, value_name = "JSON")]
    plan: Option<String>,
    /// Write what the tracer saw to this file, as JSON
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    words: Vec<OsString>,
}

/// Exits as a shell would say that the command did.
pub(crate) fn run(args: Args) -> ExitCode {
    let code = trace(args).inspect_err(|error| eprintln!("error: {error:#}"));
    ExitCode::from(code.unwrap_or(2) as u8)
}

fn trace(args: Args) -> Result<i32> {
    let mut command = Command::new(&args.words[0]);
    command.args(&args.words[1..]);
    let plan = match &args.plan {
        Some(json) => serde_json::from_str(json).context("--plan is no plan")?,
        None => Plan { record: true, clocks: true, ..Plan::default() },
    };
    let (status, trace) = tracer::run(&plan, command);
    if let Some(path) = &args.trace {
        fs::write(path, serde_json::to_vec(&trace)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if let Some(error) = trace.error {
        bail!(error);
    }
    let code = status.and_then(|status| status.code().or(status.signal().map(|n| 128 + n)));
    code.context("the tracer was told to end before the command did")
}

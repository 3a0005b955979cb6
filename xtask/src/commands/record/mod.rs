//! `record`: start an app, run a client against it, stop the app, and list what the client made.

mod artifacts;
mod client;
mod held;
mod report;

use anyhow::Context;
use held::HeldSignals;
use report::Report;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use steadfast_fixtures::{Launch, Reason};

/// Starts an app, runs a client against it, stops the app and writes a report
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The JSON file that says how to start the app
    #[arg(long, value_name = "FILE")]
    launch: PathBuf,
    /// The folder for report.json and for each run's artifacts
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The client and its arguments. It gets BASE_URL and an empty ARTIFACT_DIR
    #[arg(last = true, required = true, value_name = "CLIENT")]
    client: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let launch = Launch::try_from_file(&args.launch)?;
    steadfast_fixtures::try_scaled(launch.grace()).map_err(anyhow::Error::msg)?;
    // First, so that it is dropped last: that is when a held signal ends this process.
    let signals = HeldSignals::hold().context("cannot hold signals")?;
    let report_path = args.out.join("report.json");
    let artifact_dir = prepare(&args.out, &report_path).with_context(|| {
        format!("cannot use {} for --out; name a folder that can be written", args.out.display())
    })?;

    let mut report = Report::default();
    let (status, story) = match launch.try_start_unless(&|| signals.first().is_some()) {
        Ok(server) => {
            let client =
                client::run(&args.client, &server, &artifact_dir, launch.grace(), &signals);
            let stopped = match client.failure() {
                Some(how) => server.stop_after_failure(how),
                None => server.stop(),
            };
            let outcome = match stopped.reason() {
                Some(_) => (1, stopped.to_string()),
                None => (0, String::new()),
            };
            report.ran(client, stopped);
            outcome
        }
        Err(error) => {
            report.never_ready(&error);
            let app_failed =
                matches!(error.reason(), Reason::ServerExitedBeforeReady | Reason::ServerNotReady);
            (if app_failed { 1 } else { 2 }, error.to_string())
        }
    };
    report.artifacts = artifacts::list(&artifact_dir);
    report.signal = signals.first().map(|signal| signal.as_str());
    let written = report.write(&report_path);

    // Not `eprintln!`, which panics once the terminal has closed.
    let _ = story.lines().try_for_each(|line| writeln!(io::stderr(), "{line}"));
    written?;
    let _ = writeln!(io::stderr(), "{}; see {}", report.summary(), report_path.display());
    Ok(ExitCode::from(status))
}

/// Returns this run's artifact folder.
fn prepare(out: &Path, report: &Path) -> io::Result<PathBuf> {
    std::fs::create_dir_all(out)?;
    let artifact_dir = artifacts::fresh_dir(&out.canonicalize()?)?;
    // If this run is killed, the last one's report must not pass for its own.
    match std::fs::remove_file(report) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(artifact_dir),
    }
}

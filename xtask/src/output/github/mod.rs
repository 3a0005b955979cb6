//! What GitHub Actions shows: annotations on the lines of a change, and a summary of the step.

mod annotations;
mod summary;

use super::{Shown, text};
use crate::model::{Case, Finding};
use crate::util::shell;
use anyhow::{Context, Result};
use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

/// What lets workflow commands work again, once they are stopped.
static RESUME: OnceLock<String> = OnceLock::new();

pub(super) fn is_here() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// GitHub obeys any line of a log that looks like a command, even one that a test printed.
pub(super) fn stop_commands() {
    RESUME.get_or_init(|| {
        let token = format!("steadfast-{:032x}", fastrand::u128(..));
        // With stdout closed, nothing else will reach the log either.
        _ = writeln!(io::stdout(), "::stop-commands::{token}");
        token
    });
}

pub(super) fn resume_commands() {
    if let Some(token) = RESUME.get() {
        _ = writeln!(io::stdout(), "::{token}::");
    }
}

pub(super) fn publish(shown: &Shown) -> Result<()> {
    for line in annotations::lines(shown) {
        _ = writeln!(io::stdout(), "{line}");
    }
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(summary::markdown(shown).as_bytes()))
        .with_context(|| format!("cannot write the step summary {}", path.display()))
}

/// All that is known of a case, but the run's output.
fn story(case: Case) -> String {
    match case.finding {
        Some(finding) => text::finding(finding, &replay_elsewhere(finding)),
        None => text::failure(case.failure),
    }
}

/// The reader is never on the runner, so the command names the report as it is once downloaded.
fn replay_elsewhere(finding: &Finding) -> String {
    let words = shlex::split(&finding.replay).unwrap_or_default();
    let report = words.iter().skip_while(|word| *word != "replay").nth(1);
    let name = report.and_then(|path| Path::new(path).file_name()?.to_str());
    let name = name.unwrap_or("report.json");
    shell::words(["cargo", "steadfast", "replay", name, "--finding", &finding.id])
}

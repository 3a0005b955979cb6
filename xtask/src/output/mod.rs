//! The forms that a report takes beside its JSON.

mod github;
mod history;
mod junit;
mod log;
mod masking;
mod page;
mod progress;
mod race;
mod source;
mod store;
pub(crate) mod terminal;
mod text;
mod words;

pub(crate) use history::ReportFile;
pub(crate) use progress::Progress;

use crate::config::Settings;
use crate::model::{Report, Source};
use crate::util::{atomic, secrets};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "outputs")]
pub(crate) struct Outputs {
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "In CI")]
    junit: Option<PathBuf>,

    /// Also write one self-contained page
    #[arg(long, value_name = "FILE", help_heading = "In CI")]
    html: Option<PathBuf>,

    /// On GitHub Actions, write no annotations and no step summary: for shards that get merged
    #[arg(long, help_heading = "In CI")]
    no_annotations: bool,
}

/// What every form is made from.
struct Shown<'a> {
    /// With its secrets masked.
    report: &'a Report,
    /// Where the project's files are.
    root: PathBuf,
    /// A line for each accepted finding that is no longer found.
    stale: Vec<String>,
    /// The exit status.
    status: u8,
}

impl Outputs {
    /// The files that it was asked to write.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.junit.iter().chain(&self.html)
    }

    /// Call it before the work, and before anything that a test printed is shown.
    pub(crate) fn prepare(&self) -> Result<()> {
        self.junit.iter().chain(&self.html).try_for_each(|path| atomic::check(path))?;
        if self.junit.is_some() && self.junit == self.html {
            bail!("--junit and --html name the same file; give each its own");
        }
        if github::is_here() {
            github::stop_commands();
        }
        Ok(())
    }

    /// Shows the report that has been saved at `path`, in the terminal and in each form asked for,
    /// and gives the exit status. With `partial`, an unfinished hunt may pass.
    pub(crate) fn conclude(
        &self,
        report: &Report,
        settings: &Settings,
        path: &Path,
        partial: bool,
    ) -> Result<ExitCode> {
        let stale: Vec<_> = settings.stale(report).iter().map(|it| secrets::mask(it)).collect();
        let (root, unchecked) = (checkout(report), settings.unchecked(report));
        let report = &*masking::masked(report)?;
        let shown = Shown { report, root, stale, status: report.exit_status(partial) };
        terminal::summary(&shown, unchecked.as_deref(), path, self.html.as_deref());
        self.publish(&shown)?;
        Ok(ExitCode::from(shown.status))
    }

    /// A form that cannot be written does not cost the others.
    fn publish(&self, shown: &Shown) -> Result<()> {
        let junit = self.junit.as_ref().map_or(Ok(()), |path| junit::write(path, shown.report));
        let page = self.html.as_ref().map_or(Ok(()), |path| page::write(path, shown));
        github::resume_commands();
        let is_wanted = github::is_here() && !self.no_annotations;
        let github = if is_wanted { github::publish(shown) } else { Ok(()) };
        junit.and(page).and(github)
    }
}

/// Where a report's project is on this machine, which need not be the one that hunted it.
pub(crate) fn checkout(report: &Report) -> PathBuf {
    let (Source::Cargo { workspace: root, .. } | Source::Command { directory: root, .. }) =
        &report.source;
    if root.is_dir() { root.clone() } else { std::env::current_dir().unwrap_or_default() }
}

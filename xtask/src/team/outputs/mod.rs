//! The forms that a report takes beside its JSON.

mod github;
mod junit;
mod page;
mod text;

use crate::report::Report;
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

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

impl Outputs {
    /// Call it before the work, and before anything that a test printed is shown.
    pub(crate) fn prepare(&self) -> Result<()> {
        for path in self.junit.iter().chain(&self.html) {
            check_writable(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if self.junit.is_some() && self.junit == self.html {
            bail!("--junit and --html name the same file; give each its own");
        }
        if github::is_here() {
            github::stop_commands();
        }
        Ok(())
    }

    /// Call it once the report is saved. A form that cannot be written does not cost the others.
    pub(crate) fn publish(&self, report: &Report, stale: &[String]) -> Result<()> {
        let junit = self.junit.as_ref().map_or(Ok(()), |path| junit::write(path, report));
        let page = self.html.as_ref().map_or(Ok(()), |path| page::write(path, report, stale));
        github::resume_commands();
        let is_wanted = github::is_here() && !self.no_annotations;
        let github = if is_wanted { github::publish(report, stale) } else { Ok(()) };
        junit.and(page).and(github)
    }
}

/// A bad path should not wait for the end of a night's hunt to be noticed.
fn check_writable(path: &Path) -> Result<()> {
    if path.is_dir() {
        bail!("it is a directory; name a file");
    }
    // A device or a pipe is written in place.
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    let path = std::path::absolute(path)?;
    let folder = path.ancestors().skip(1).find(|up| up.exists()).unwrap_or(Path::new("/"));
    tempfile::tempfile_in(folder).map(drop).with_context(|| {
        format!("no file can be made in {}; choose another place", folder.display())
    })
}

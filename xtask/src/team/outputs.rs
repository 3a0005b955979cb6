//! The forms that a report takes beside its JSON.

use crate::report::Report;
use anyhow::Result;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "outputs")]
pub(crate) struct Outputs {
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "In CI")]
    junit: Option<PathBuf>,

    /// Also write one self-contained page
    #[arg(long, value_name = "FILE", help_heading = "In CI")]
    html: Option<PathBuf>,
}

impl Outputs {
    pub(crate) fn prepare(&self) -> Result<()> {
        Ok(())
    }

    pub(crate) fn publish(&self, _report: &Report, _stale: &[String]) -> Result<()> {
        anyhow::ensure!(self.junit.is_none() && self.html.is_none(), "not written yet");
        Ok(())
    }
}

//! Hunting in CI: choosing a part of the suite, joining the parts, and reports that people read.

pub(crate) mod merge;
mod outputs;
mod scope;
mod since;

pub(crate) use outputs::Outputs;
pub(crate) use scope::Scope;

use crate::report::{Report, Source};
use std::path::PathBuf;

/// Where a report's project is on this machine, which need not be the one that hunted it.
fn checkout(report: &Report) -> PathBuf {
    let (Source::Cargo { workspace: root, .. } | Source::Command { directory: root, .. }) =
        &report.source;
    if root.is_dir() { root.clone() } else { std::env::current_dir().unwrap_or_default() }
}

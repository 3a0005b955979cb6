//! The tests that a hunt works on.

use super::Target;
use crate::model::{NotTried, Source, TestIndex};
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub(crate) struct Suite {
    pub source: Source,
    /// The workspace, or the directory that a command runs in.
    pub root: PathBuf,
    /// Where the report goes when no place is given.
    pub output_dir: PathBuf,
    pub targets: Vec<Target>,
    /// Whether no test of the workspace was left out by a flag or a filter.
    pub whole: bool,
    pub not_tried: Vec<NotTried>,
}

impl Suite {
    pub(crate) fn places(&self) -> impl Iterator<Item = TestIndex> {
        let targets = self.targets.iter().enumerate();
        targets.flat_map(|(at, target)| (0..target.tests.len()).map(move |test| (at, test)))
    }
}

#[cfg(test)]
impl Suite {
    /// A suite that exists nowhere, for tests that start no process.
    pub(crate) fn simulated(targets: Vec<Target>) -> Suite {
        Suite {
            source: Source::Cargo { workspace: PathBuf::new(), build_flags: Vec::new() },
            root: PathBuf::new(),
            output_dir: PathBuf::new(),
            targets,
            whole: true,
            not_tried: Vec::new(),
        }
    }
}

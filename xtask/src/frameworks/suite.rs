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
    /// The files that the hunt itself writes, which are no change to the project.
    pub outputs: Vec<PathBuf>,
    /// The folder of each package of the workspace, whether or not it is hunted.
    pub members: Vec<PathBuf>,
    pub targets: Vec<Target>,
    /// Whether no test of the workspace was left out by a flag or a filter.
    pub whole: bool,
    pub not_tried: Vec<NotTried>,
}

impl Suite {
    pub(super) fn empty(source: Source, root: PathBuf, output_dir: PathBuf) -> Suite {
        let (outputs, members, targets, not_tried) = Default::default();
        Suite { source, root, output_dir, outputs, members, targets, whole: false, not_tried }
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = TestIndex> {
        let targets = self.targets.iter().enumerate();
        targets.flat_map(|(at, target)| (0..target.tests.len()).map(move |test| (at, test)))
    }
}

#[cfg(test)]
impl Suite {
    /// A suite that exists nowhere, for tests that start no process.
    pub(crate) fn simulated(targets: Vec<Target>) -> Suite {
        let (workspace, build_flags, started_in) = Default::default();
        let source = Source::Cargo { workspace, build_flags, started_in };
        Suite { targets, whole: true, ..Suite::empty(source, PathBuf::new(), PathBuf::new()) }
    }
}

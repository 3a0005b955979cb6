//! The tests that a hunt works on.

use crate::model::{NotTried, Source, TargetKind, TestIndex};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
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

/// One test binary, or one command.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub package: String,
    pub kind: TargetKind,
    pub name: String,
    /// The crate's root file; empty where that is not known.
    pub source_file: PathBuf,
    pub program: PathBuf,
    /// What every run of it starts with.
    pub args: Vec<OsString>,
    /// The package's directory, where `cargo test` runs it.
    pub directory: PathBuf,
    /// What cargo adds to the environment.
    pub env: Vec<(OsString, OsString)>,
    /// The selected tests, sorted. Filled in by `list`.
    pub tests: Vec<String>,
    pub protocol: Protocol,
}

/// How much of libtest's command line a target speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    /// None: it is one test, and its exit status is the result.
    ExitStatus,
    Libtest {
        /// Whether a run with no filter runs exactly the selected tests.
        all_selected: bool,
    },
}

impl Suite {
    pub(crate) fn places(&self) -> impl Iterator<Item = TestIndex> {
        let targets = self.targets.iter().enumerate();
        targets.flat_map(|(at, target)| (0..target.tests.len()).map(move |test| (at, test)))
    }
}

impl Target {
    /// A number that depends on nothing but the names of this target and of `test`, and on `cause`.
    /// Stored ids and shards are made from it, so it must never change.
    pub(crate) fn digest(&self, test: &str, cause: &str) -> u64 {
        let key = [&self.package, &self.kind.to_string(), &self.name, test, cause].join("\0");
        Sha256::digest(key).iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }

    /// 40 bits: among 10,000 findings, two share an id once in 20,000 suites.
    pub(crate) fn id(&self, test: &str, cause: &str) -> String {
        format!("{:010x}", self.digest(test, cause) >> 24)
    }
}

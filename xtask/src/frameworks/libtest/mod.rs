//! Cargo's test binaries: libtest, and the harnesses that take its command line.

mod arguments;
mod dialect;
mod labels;
mod listing;
mod reading;
mod transcript;

pub(super) use dialect::{Dialect, without_kind};

use super::cargo;
use super::{Ask, CommandLine, End, Filter, Framework, Probe, Project, Selection, Suite, Target};
use crate::model::Outcome;
use anyhow::Result;
use std::path::Path;

/// One seed in `n` puts the subject last among `n` tests, so this many fail to only 1 time in 10⁸.
const SEEDS_PER_TEST: u64 = 20;

#[derive(Debug)]
pub(super) struct Libtest {}

pub(super) const LIBTEST: Libtest = Libtest {};

impl Framework for Libtest {
    fn build(&self, project: &Project, scratch: &Path, suite: &mut Suite) -> Result<()> {
        match project {
            Project::Cargo(workspace) => cargo::build(workspace, scratch, suite),
            Project::Archive { file, directory, .. } => {
                cargo::archive::add(file, directory, scratch, suite)
            }
            Project::Command { .. } => Ok(()),
        }
    }

    fn list(&self, target: &mut Target, filter: &Filter, ask: Ask) -> Result<usize> {
        listing::list(target, filter, ask)
    }

    fn command_line(&self, target: &Target, selection: &Selection) -> CommandLine {
        arguments::command_line(target, selection)
    }

    fn read(&self, target: &Target, selection: &Selection, end: &End, output: &str) -> Outcome {
        reading::outcome(target, selection, end, output)
    }

    fn runs_several_tests(&self) -> bool {
        true
    }

    fn is_single_threaded(&self, target: &Target) -> bool {
        target.variable("RUST_TEST_THREADS").is_some_and(|threads| threads == "1")
    }

    /// libtest has no flag that lists in shuffled order, but with `--bench` it goes through the
    /// tests in that order and runs none of them.
    fn seed_for_last(&self, target: &Target, selection: &Selection, probe: Probe) -> Option<u64> {
        let mut shuffled = selection.clone();
        for seed in 0..SEEDS_PER_TEST * selection.tests.len() as u64 {
            shuffled.shuffle = Some(seed);
            let mut line = self.command_line(target, &shuffled);
            line.arguments.insert(0, "--bench".to_owned());
            let output = probe(&line)?;
            let order = transcript::read(&output, &selection.tests).order;
            if *order.last()? == selection.subject {
                return Some(seed);
            }
        }
        None
    }
}

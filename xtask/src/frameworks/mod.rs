//! Building a project, finding its tests, and telling how to run them and how they fared.
//!
//! Each kind of test program is one [`Framework`]. Other folders reach it through [`Target`].

mod backtrace;
mod by_hand;
mod cargo;
mod command;
mod digest;
mod doctest;
mod end;
mod escapes;
mod failure;
mod filter;
mod libtest;
pub(crate) mod log;
mod panics;
mod parts;
mod project;
mod selection;
pub(crate) mod source;
mod suite;
mod target;

pub(crate) use by_hand::by_hand;
pub(crate) use cargo::{CargoFlags, Workspace};
pub(crate) use doctest::{Built, build_doctests, next_batch};
pub(crate) use end::End;
pub(crate) use failure::plain_failure;
pub(crate) use filter::Filter;
pub(crate) use project::{Project, git, git_commit};
pub(crate) use selection::Selection;
pub(crate) use suite::Suite;
pub(crate) use target::Target;

use crate::model::Outcome;
use anyhow::Result;
use std::path::Path;

/// A new kind of test is one more entry here.
const FRAMEWORKS: [&dyn Framework; 3] =
    [&libtest::LIBTEST, &doctest::Doctests, &command::AnyCommand];

/// One kind of test program.
trait Framework: std::fmt::Debug + Sync {
    /// Builds the project's targets of this kind, if it has any, and adds them to `suite`.
    fn build(&self, project: &Project, scratch: &Path, suite: &mut Suite) -> Result<()>;

    /// Fills in the tests of `target` that `filter` admits, and returns how many more it would
    /// admit if they were not ignored. A target that proves to be of another kind is handed over.
    fn list(&self, target: &mut Target, filter: &Filter, ask: Ask) -> Result<usize>;

    /// What makes `target` run exactly the selected tests.
    fn command_line(&self, target: &Target, selection: &Selection) -> CommandLine;

    /// How each selected test fared in a run that printed `output`.
    fn read(&self, target: &Target, selection: &Selection, end: &End, output: &str) -> Outcome;

    /// Whether one process can run several tests, and report on each.
    fn runs_several_tests(&self) -> bool;

    /// Whether the project has it run one test at a time.
    fn is_single_threaded(&self, target: &Target) -> bool;

    /// A shuffle seed with which the subject runs last, if there is one.
    fn seed_for_last(&self, target: &Target, selection: &Selection, probe: Probe) -> Option<u64>;
}

/// What one run adds to the words and the environment that every run of its target has.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CommandLine {
    pub arguments: Vec<String>,
    pub env: Vec<(&'static str, String)>,
}

/// Gives what a target prints for some arguments, if it succeeds.
type Ask<'a> = &'a mut dyn FnMut(&Target, &[String]) -> Result<Option<String>>;

/// Gives what the target at hand prints for a command line that runs no test, if it succeeds.
type Probe<'a> = &'a mut dyn FnMut(&CommandLine) -> Option<String>;

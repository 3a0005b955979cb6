//! Any program as one test, whose exit status is the result.

use super::{Ask, CommandLine, End, Filter, Framework, Probe, Project, Selection, Suite, Target};
use crate::conditions::program_in;
use crate::model::{Outcome, TargetKind};
use crate::util::shell;
use anyhow::{Result, bail};
use std::path::Path;

/// The command after `--`, or a test binary that cannot list its tests.
#[derive(Debug)]
pub(super) struct AnyCommand;

impl Framework for AnyCommand {
    fn build(&self, project: &Project, _scratch: &Path, suite: &mut Suite) -> Result<()> {
        if let Project::Command { directory, words } = project {
            suite.targets.push(target(directory, words)?);
        }
        Ok(())
    }

    /// A command's one test is named when it is built.
    fn list(&self, _: &mut Target, _: &Filter, _: Ask) -> Result<usize> {
        Ok(0)
    }

    fn command_line(&self, _: &Target, _: &Selection) -> CommandLine {
        CommandLine::default()
    }

    fn read(&self, _: &Target, _: &Selection, end: &End, output: &str) -> Outcome {
        end.outcome(output)
    }

    fn runs_several_tests(&self) -> bool {
        false
    }

    fn is_single_threaded(&self, _: &Target) -> bool {
        false
    }

    fn seed_for_last(&self, _: &Target, _: &Selection, _: Probe) -> Option<u64> {
        None
    }
}

pub(super) fn target(directory: &Path, words: &[String]) -> Result<Target> {
    let Some((program, arguments)) = words.split_first() else { bail!("the command is empty") };
    let name = program.rsplit('/').next().unwrap_or(program);
    Ok(Target {
        program: program_in(directory, program),
        args: arguments.iter().map(Into::into).collect(),
        directory: directory.to_owned(),
        tests: vec![shell::words(words)],
        ..Target::new(&AnyCommand, TargetKind::Command, name)
    })
}

//! Doctests, each as a target with one test.
//!
//! rustdoc builds a doctest, runs it once and deletes it. So it is given a runner that keeps the
//! program and runs nothing, and the hunt then runs that like any other. All of this is stable Rust.
//! Building is slow, and so waits until a doctest's turn has come: see [`build_doctests`].

mod build;
mod library;
mod name;
mod place;

pub(crate) use build::{Built, build_doctests, next_batch};

use super::{Ask, CommandLine, End, Filter, Framework, Probe, Project, Selection, Suite, Target};
use crate::model::{NotTried, Outcome, Status, TargetKind};
use anyhow::Result;
use library::Library;
use name::Name;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Debug)]
pub(super) struct Doctests;

/// What a [`Target`] needs besides, to be a doctest.
#[derive(Clone, Debug)]
pub(crate) struct Doctest {
    library: Arc<Library>,
    name: Name,
    is_ignored: bool,
    built: OnceLock<Built>,
}

impl Framework for Doctests {
    fn build(&self, project: &Project, scratch: &Path, suite: &mut Suite) -> Result<()> {
        let Project::Cargo(workspace) = project else { return Ok(()) };
        for library in library::all(workspace, &scratch.join("doctests"))? {
            match library.list() {
                Ok((library, ignored)) => suite.targets.extend(targets(library, &ignored)),
                Err(error) if workspace.asks_for_doctests() => return Err(error),
                Err(error) => suite.not_tried.push(NotTried {
                    what: "doctests".to_owned(),
                    stage: None,
                    reason: format!("{error:#}"),
                }),
            }
        }
        Ok(())
    }

    fn list(&self, target: &mut Target, filter: &Filter, _: Ask) -> Result<usize> {
        let Some(Doctest { name, is_ignored, .. }) = &target.doctest else { return Ok(0) };
        let runs = filter.include_ignored || *is_ignored == filter.ignored;
        let is_admitted = filter.admits(name.as_str());
        target.tests = Vec::from_iter((runs && is_admitted).then(|| name.as_str().to_owned()));
        Ok(usize::from(is_admitted && *is_ignored && !runs))
    }

    fn command_line(&self, target: &Target, _: &Selection) -> CommandLine {
        let number = match target.built() {
            Some(Built::Program { merged: Some(merged), .. }) => Some(merged.number.to_string()),
            _ => None,
        };
        let env = number.map(|number| (build::NUMBER, number)).into_iter().collect();
        CommandLine { env, ..CommandLine::default() }
    }

    fn read(&self, target: &Target, _: &Selection, end: &End, output: &str) -> Outcome {
        let (Some(doctest), mut outcome) = (&target.doctest, end.outcome(output)) else {
            return Outcome::default();
        };
        let should_panic =
            matches!(target.built(), Some(Built::Program { should_panic: true, .. }));
        if should_panic && matches!(end, End::Exited(_)) {
            let calm = super::plain_failure("test did not panic as expected", output);
            outcome.status = if outcome.passed() { Status::Failed(calm) } else { Status::Passed };
        }
        if let Status::Failed(failure) = &mut outcome.status {
            doctest.locate(failure);
        }
        outcome
    }

    fn runs_several_tests(&self) -> bool {
        false
    }

    fn is_single_threaded(&self, target: &Target) -> bool {
        super::libtest::LIBTEST.is_single_threaded(target)
    }

    fn seed_for_last(&self, _: &Target, _: &Selection, _: Probe) -> Option<u64> {
        None
    }
}

fn targets(library: Library, ignored: &[Name]) -> Vec<Target> {
    let library = Arc::new(library);
    let target = |(at, name): (usize, &Name)| Target {
        package: library.package.clone(),
        source_file: library.source_file.clone(),
        runner: library.runner.clone(),
        // Stored pauses know a program by its file's name, which is the one that rustdoc gives it.
        program: library.folder.join(at.to_string()).join("rust_out"),
        directory: library.run_directory.clone(),
        env: library.env.clone(),
        doctest: Some(Doctest {
            library: library.clone(),
            name: name.clone(),
            is_ignored: ignored.contains(name),
            built: OnceLock::new(),
        }),
        ..Target::new(&Doctests, TargetKind::Doc, &library.name)
    };
    library.tests.iter().enumerate().map(target).collect()
}

impl Target {
    /// What came of building a doctest, once that has been done.
    pub(crate) fn built(&self) -> Option<&Built> {
        self.doctest.as_ref()?.built.get()
    }

    /// Whether it is a doctest that [`build_doctests`] has yet to be called on.
    pub(crate) fn awaits_build(&self) -> bool {
        self.doctest.is_some() && self.built().is_none()
    }
}

impl Doctest {
    /// Its name without its line, which edits above it change: `src/lib.rs - parse #2`.
    pub(super) fn lasting_name(&self) -> String {
        let is_before = |it: &&Name| it.item() == self.name.item() && it.line() <= self.name.line();
        format!("{} #{}", self.name.item(), self.library.tests.iter().filter(is_before).count())
    }

    /// Whether a log may mean it by `logged`. One that has moved is any doctest of its item.
    pub(super) fn is_logged_as(&self, logged: &str) -> bool {
        Name::parse(&logged.replace('\\', "/")).is_some_and(|logged| {
            let has_moved = !self.library.tests.contains(&logged);
            logged == self.name || has_moved && logged.item() == self.name.item()
        })
    }

    /// What chooses it after `cargo test --doc --`, with as few others as can be.
    pub(super) fn filter(&self) -> &str {
        self.name.filter(&self.library.tests)
    }

    /// The files that decide what it does: its own, and the libraries that it is linked with.
    pub(super) fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        [self.file()].into_iter().chain(self.library.linked())
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.library.directory.join(self.name.file())
    }

    /// From its opening fence to its closing one.
    pub(crate) fn lines(&self) -> RangeInclusive<u32> {
        place::block(&std::fs::read_to_string(self.file()).unwrap_or_default(), self.name.line())
    }
}

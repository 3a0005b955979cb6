//! One program that holds tests, and all that the rest of the hunter can ask about it.

use super::cargo::Nextest;
use super::doctest::Doctest;
use super::libtest::{Dialect, without_kind};
use super::{CommandLine, End, Framework, Probe, Selection};
use crate::model::{Outcome, TargetKind};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// One test binary, one doctest, or one command.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub package: String,
    pub kind: TargetKind,
    pub name: String,
    /// The crate's root file; empty where that is not known.
    pub source_file: PathBuf,
    /// The `runner` of cargo's config, with its arguments; empty where there is none.
    pub runner: Vec<OsString>,
    pub program: PathBuf,
    /// The arguments that every run of it starts with.
    pub args: Vec<OsString>,
    /// The package's directory, where `cargo test` runs it.
    pub directory: PathBuf,
    /// What cargo adds to the environment.
    pub env: Vec<(OsString, OsString)>,
    /// The selected tests, sorted. Filled in by `Filter::list`; tests may be removed after that.
    pub tests: Vec<String>,
    /// Every test that it runs when it is given no filter, sorted.
    pub(super) unfiltered: Vec<String>,
    /// The programs and shared libraries that were built with it, which its tests may use.
    pub(super) built_with: Vec<PathBuf>,
    /// The triple that it was built for.
    pub(super) platform: String,
    /// The variables that cargo's config names.
    pub(super) configured: Vec<OsString>,
    /// For a binary out of an archive.
    pub(super) nextest: Option<Nextest>,
    pub doctest: Option<Doctest>,
    pub(super) dialect: Dialect,
    pub(super) framework: &'static dyn Framework,
}

impl Target {
    /// A target of which nothing else is known yet.
    pub(super) fn new(framework: &'static dyn Framework, kind: TargetKind, name: &str) -> Target {
        Target {
            package: String::new(),
            kind,
            name: name.to_owned(),
            source_file: PathBuf::new(),
            runner: Vec::new(),
            program: PathBuf::new(),
            args: Vec::new(),
            directory: PathBuf::new(),
            env: Vec::new(),
            tests: Vec::new(),
            unfiltered: Vec::new(),
            built_with: Vec::new(),
            platform: String::new(),
            configured: Vec::new(),
            nextest: None,
            doctest: None,
            dialect: Dialect::default(),
            framework,
        }
    }

    /// Whether its harness is libtest, as far as its listing shows. That runs no test on its main
    /// thread.
    pub(crate) fn is_libtest(&self) -> bool {
        self.runs_several_tests() && self.dialect == Dialect::default()
    }

    /// Whether one process can run several of its tests, and report on each.
    pub(crate) fn runs_several_tests(&self) -> bool {
        self.framework.runs_several_tests()
            && !self.nextest.as_ref().is_some_and(Nextest::needs_process_per_test)
    }

    /// Whether its tests are functions, which a backtrace shows by their names.
    pub(crate) fn runs_libtest(&self) -> bool {
        self.framework.runs_several_tests()
    }

    /// Whether the project runs it on one thread, so that its tests never overlap.
    pub(crate) fn is_single_threaded(&self) -> bool {
        self.framework.is_single_threaded(self)
    }

    /// The files that a rebuild would replace: its own program, then what its tests may use.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &Path> {
        [&self.program].into_iter().chain(&self.built_with).map(PathBuf::as_path)
    }

    /// The words that every run starts with: the runner's, the program, and its arguments.
    pub(crate) fn words(&self) -> impl Iterator<Item = OsString> {
        let program = self.program.clone().into();
        self.runner.iter().cloned().chain([program]).chain(self.args.iter().cloned())
    }

    /// What a run of the selected tests adds to [`Target::words`] and to the environment.
    pub(crate) fn command_line(&self, selection: &Selection) -> CommandLine {
        let mut line = self.framework.command_line(self, selection);
        line.env.extend(self.nextest.iter().flat_map(|it| it.env_of(selection.subject)));
        line
    }

    /// How each selected test fared in a run that printed `output`.
    pub(crate) fn read(&self, selection: &Selection, end: &End, output: &str) -> Outcome {
        self.framework.read(self, selection, end, output)
    }

    /// A shuffle seed with which the subject runs last, if there is one.
    pub(crate) fn seed_for_last(&self, selection: &Selection, probe: Probe) -> Option<u64> {
        self.framework.seed_for_last(self, selection, probe)
    }

    /// The places in `tests` of the test that a log calls `name`.
    pub(super) fn tests_logged_as(&self, name: &str) -> Vec<usize> {
        let is_it = |test: &str| match &self.doctest {
            Some(doctest) => doctest.is_logged_as(name),
            None => test == name || without_kind(test) == name,
        };
        (0..self.tests.len()).filter(|&at| is_it(&self.tests[at])).collect()
    }

    /// The value that a run finds in a variable, unless a condition changes it.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let given = self.env.iter().rfind(|(given, _)| given == name);
        given.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }

    /// A number that depends on nothing but the names of this target and of `test`, and on `cause`.
    /// Stored ids and shards are made from it, so it must never change.
    pub(crate) fn digest(&self, test: &str, cause: &str) -> u64 {
        let lasting = self.doctest.as_ref().map(Doctest::lasting_name);
        let test = lasting.as_deref().unwrap_or(test);
        let key = [&self.package, &self.kind.to_string(), &self.name, test, cause].join("\0");
        Sha256::digest(key).iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }

    /// 40 bits: among 10,000 findings, two share an id once in 20,000 suites.
    pub(crate) fn id(&self, test: &str, cause: &str) -> String {
        format!("{:010x}", self.digest(test, cause) >> 24)
    }
}

#[cfg(test)]
impl Target {
    /// A libtest binary that exists nowhere, for tests that start no process.
    pub(crate) fn simulated(name: &str, tests: impl IntoIterator<Item: AsRef<str>>) -> Target {
        let mut tests: Vec<String> = tests.into_iter().map(|it| it.as_ref().to_owned()).collect();
        tests.sort();
        Target {
            package: name.to_owned(),
            // Whatever the machine that runs the unit tests has set.
            env: vec![("RUST_TEST_THREADS".into(), "2".into())],
            unfiltered: tests.clone(),
            tests,
            ..Target::new(&super::libtest::LIBTEST, TargetKind::Test, name)
        }
    }
}

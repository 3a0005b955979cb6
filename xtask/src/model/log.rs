//! The CI log that a hunt started from, and which of its failures the hunt has explained.

use super::{Failure, Report, Test, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Log {
    /// As it was given to `--from`.
    pub file: String,
    pub failures: Vec<LoggedFailure>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoggedFailure {
    /// The test and its binary, as the log names them.
    pub test: String,
    /// The ids of the tests here that it may be: none if this checkout lacks it, and several if the
    /// log does not tell, as after a crash.
    pub candidates: Vec<String>,
    /// How it failed, unless the log leaves that out.
    pub failure: Option<Failure>,
    /// Whether a finding or a broken test accounts for it.
    pub matched: bool,
}

impl Log {
    pub(crate) fn is_matched(&self) -> bool {
        self.failures.iter().all(|logged| logged.matched)
    }
}

impl Report {
    /// The tests that a logged failure may be.
    pub(crate) fn candidates(&self, logged: &LoggedFailure) -> Vec<&Test> {
        self.tests.iter().filter(|test| logged.candidates.contains(&test.id)).collect()
    }

    /// Whether the hunt made one of the tests fail, in a way that the log does not show.
    pub(crate) fn has_other_failure(&self, logged: &LoggedFailure) -> bool {
        let fails = |test: &&Test| test.verdict == Verdict::Broken || !test.findings.is_empty();
        !logged.matched && self.candidates(logged).iter().any(fails)
    }
}

//! What the hunt knows about one test, beyond what the report says.

use crate::model::{Counts, Failure, Stage, TestIndex};
use std::collections::BTreeMap;

/// An index into the hunt's cases and, alike, into its report's tests.
pub(crate) type CaseId = usize;

#[derive(Debug, Default)]
pub(super) struct Case {
    pub place: TestIndex,
    /// The runs that nothing was done to and that had the machine to themselves.
    pub plain: Counts,
    /// The first of those to fail, and which run of the test that was.
    pub by_chance: Option<(Failure, u64)>,
    /// Its last run was provoked into failing, or interrupted, and may have left files behind
    /// that trip the next one.
    pub disturbed: bool,
    /// How many of its failures could not be had again alone.
    pub unexplained: u32,
    /// It has passed with a longer limit where the usual one took it for hung.
    pub slow: bool,
    pub runs_in: BTreeMap<Stage, u64>,
}

impl Case {
    /// A test that relies on `#[serial]`, a mutex or a fixed port fails whenever it overlaps
    /// another process's. One such failure can be bad luck; after two it gets the machine alone.
    pub(super) fn is_exclusive(&self) -> bool {
        self.unexplained >= 2 && self.by_chance.is_none()
    }
}

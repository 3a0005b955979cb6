//! From the way a harness prints a test's name to the test.

use super::dialect::{split_kind, without_kind};
use std::collections::{HashMap, HashSet};

/// The tests of one run, by the names that a listing gives them.
pub(super) struct Labels<'a> {
    listed: HashSet<&'a str>,
    /// Trials of several kinds may share a name, and the list of failures leaves out the kind.
    by_bare_name: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Labels<'a> {
    pub(super) fn new(tests: &[&'a str]) -> Labels<'a> {
        let mut by_bare_name: HashMap<_, Vec<_>> = HashMap::new();
        for &test in tests {
            by_bare_name.entry(without_kind(test).trim()).or_default().push(test);
        }
        Labels { listed: tests.iter().copied().collect(), by_bare_name }
    }

    /// The test in a line such as `test LABEL ... ok`, where kinds and names may be padded.
    pub(super) fn in_result(&self, label: &str) -> Option<&'a str> {
        let label = label.trim();
        let label = label.strip_suffix(" - should panic").unwrap_or(label);
        let Some((kind, name)) = split_kind(label) else {
            return self.namesakes(label).iter().copied().find(|test| test.trim() == label);
        };
        let has_kind = |test: &&str| split_kind(test).is_some_and(|(own, _)| own == kind);
        let with_kind = self.namesakes(name).iter().copied().find(has_kind);
        with_kind.or_else(|| self.listed.get(name.trim()).copied())
    }

    /// The tests that a name in the list of failures may stand for.
    pub(super) fn in_failures(&self, label: &str) -> Vec<&'a str> {
        let whole = self.listed.get(label.trim()).filter(|test| split_kind(test).is_some());
        whole.map_or_else(|| self.namesakes(label).to_vec(), |&test| vec![test])
    }

    fn namesakes(&self, name: &str) -> &[&'a str] {
        self.by_bare_name.get(name.trim()).map_or(&[], Vec::as_slice)
    }
}

//! Which tests a run holds, and how they share it.

use super::Target;
use crate::model::{Provocation, Trial};
use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Selection<'a> {
    pub subject: &'a str,
    /// Sorted, with the subject among them.
    pub tests: Vec<&'a str>,
    pub threads: Option<u32>,
    pub shuffle: Option<u64>,
    /// The subject must run last, and does not in the order of names.
    pub needs_seed: bool,
}

impl<'a> Selection<'a> {
    pub(crate) fn of(trial: &'a Trial, target: &'a Target) -> Selection<'a> {
        let subject = target.tests[trial.subject.1].as_str();
        let mut tests = vec![subject];
        let (mut threads, mut shuffle, mut after) = (None, None, false);
        for provocation in &trial.provocations {
            match provocation {
                Provocation::After(other) => {
                    tests.push(other);
                    after = true;
                }
                Provocation::Beside(other) => tests.push(other),
                Provocation::WholeBinary => {
                    let skipped: HashSet<&String> = trial.skip.iter().collect();
                    let kept = target.tests.iter().filter(|test| !skipped.contains(test));
                    tests.extend(kept.map(String::as_str));
                }
                Provocation::Threads(count) => threads = Some(*count),
                Provocation::Shuffle(seed) => shuffle = Some(*seed),
                _ => {}
            }
        }
        tests.sort_unstable();
        tests.dedup();
        let needs_seed = after && (shuffle.is_some() || tests.last() != Some(&subject));
        Selection { subject, tests, threads: after.then_some(1).or(threads), shuffle, needs_seed }
    }

    pub(crate) fn has(&self, test: &str) -> bool {
        self.tests.binary_search(&test).is_ok()
    }
}

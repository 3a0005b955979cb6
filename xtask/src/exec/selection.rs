//! Which tests a run holds, as libtest's arguments.

use crate::frameworks::{Protocol, Target};
use crate::model::{Provocation, Trial};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Selection<'a> {
    pub subject: &'a str,
    /// Sorted, with the subject among them.
    pub tests: Vec<&'a str>,
    /// What to skip, where that is how the tests are chosen. A big suite's names would not fit on
    /// a command line.
    skip: Option<&'a [String]>,
    threads: Option<u32>,
    pub shuffle: Option<u64>,
    /// The subject must run last, and does not in libtest's own order.
    pub needs_seed: bool,
}

impl<'a> Selection<'a> {
    pub(super) fn of(trial: &'a Trial, target: &'a Target) -> Selection<'a> {
        let subject = target.tests[trial.subject.1].as_str();
        let (mut tests, mut skip) = (vec![subject], None);
        let (mut threads, mut shuffle, mut after) = (None, None, false);
        for provocation in &trial.provocations {
            match provocation {
                Provocation::After(other) => {
                    tests.push(other);
                    after = true;
                }
                Provocation::Beside(other) => tests.push(other),
                Provocation::WholeBinary => {
                    let kept = target.tests.iter().filter(|test| !trial.skip.contains(test));
                    tests.extend(kept.map(String::as_str));
                    let all_selected = target.protocol == Protocol::Libtest { all_selected: true };
                    skip = all_selected.then_some(trial.skip.as_slice());
                }
                Provocation::Threads(count) => threads = Some(*count),
                Provocation::Shuffle(seed) => shuffle = Some(*seed),
                _ => {}
            }
        }
        tests.sort_unstable();
        tests.dedup();
        let needs_seed = after && (shuffle.is_some() || tests.last() != Some(&subject));
        Selection {
            subject,
            tests,
            skip,
            threads: after.then_some(1).or(threads),
            shuffle,
            needs_seed,
        }
    }

    pub(super) fn has(&self, test: &str) -> bool {
        self.tests.binary_search(&test).is_ok()
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        words.extend(self.threads.map(|count| format!("--test-threads={count}")));
        if let Some(seed) = self.shuffle {
            words.extend(
                ["-Zunstable-options", "--shuffle-seed", &seed.to_string()].map(String::from),
            );
        }
        if self.skip.is_none_or(|skip| !skip.is_empty()) {
            words.push("--exact".to_owned());
        }
        match self.skip {
            Some(skip) => words.extend(skip.iter().map(|test| format!("--skip={test}"))),
            None => {
                let dashed = self.tests.iter().any(|test| test.starts_with('-'));
                words.extend(dashed.then(|| "--".to_owned()));
                words.extend(self.tests.iter().map(|&test| test.to_owned()));
            }
        }
        words
    }
}

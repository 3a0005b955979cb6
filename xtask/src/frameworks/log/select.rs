//! From the names in a log to the tests of this checkout.

use super::{CiLog, Entry, Who};
use crate::frameworks::{Ask, Filter, Suite, Target};
use crate::model::TestIndex;
use anyhow::{Result, bail};

/// libtest starts its tests in the order of their names, one for each core. So the test that ended
/// a process is among the first that have no result: this many, on a large CI machine.
const MOST_IN_PROGRESS: usize = 16;

/// A message names this many tests, and counts the rest.
const MOST_NAMED: usize = 5;

/// For each entry of a log, the tests that it may be.
pub(crate) type Found = Vec<Vec<TestIndex>>;

impl CiLog {
    /// Lists the tests of the binaries that have failed, drops the other binaries from `suite`, and
    /// finds the failed tests. It is an error if there is none.
    pub(crate) fn list(&self, suite: &mut Suite, filter: &Filter, ask: Ask) -> Result<Found> {
        suite.targets.retain(|target| self.entries.iter().any(|entry| entry.may_be_in(target)));
        let unlisted = suite.targets.clone();
        // What the log's tests are not is of no interest here.
        let not_tried = std::mem::take(&mut suite.not_tried);
        filter.list(suite, ask)?;
        let is_missing = |entry: &Entry| entry.find(&suite.targets).is_empty();
        if self.entries.iter().any(is_missing) && !filter.ignored {
            self.add_ignored(suite, unlisted, filter, ask)?;
        }
        (suite.not_tried, suite.whole) = (not_tried, false);
        let found: Found = self.entries.iter().map(|entry| entry.find(&suite.targets)).collect();
        if found.iter().all(Vec::is_empty) {
            bail!(self.lacking(filter));
        }
        Ok(found)
    }

    /// CI may have run ignored tests. Those that did not fail there stay out.
    fn add_ignored(
        &self,
        suite: &mut Suite,
        unlisted: Vec<Target>,
        filter: &Filter,
        ask: Ask,
    ) -> Result<()> {
        let filter = filter.and_ignored();
        for (listed, mut all) in suite.targets.iter_mut().zip(unlisted) {
            all.framework.list(&mut all, &filter, ask)?;
            let is_logged = |at: &usize| self.entries.iter().any(|it| it.names(&all, *at));
            let is_kept =
                |at: &usize| listed.tests.binary_search(&all.tests[*at]).is_ok() || is_logged(at);
            let kept = (0..all.tests.len()).filter(is_kept).map(|at| all.tests[at].clone());
            all.tests = kept.collect();
            if all.tests.len() > listed.tests.len() {
                *listed = all;
            }
        }
        Ok(())
    }

    /// The message for a log none of whose failed tests is here.
    pub(crate) fn lacking(&self, filter: &Filter) -> String {
        let mut names: Vec<String> = self.entries.iter().map(|it| format!("`{it}`")).collect();
        names.dedup();
        let more = names.split_off(names.len().min(MOST_NAMED)).len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        let commit = self.commit.as_ref().map_or("the commit that failed", String::as_str);
        let filters = if *filter == Filter::default() { "" } else { "; or drop the filters" };
        format!(
            "this checkout lacks the tests that failed in {}: {}\nCheck out {commit}, and pass the \
             packages and features that CI had{filters}. A test for another system cannot be hunted here.",
            self.name,
            names.join(", "),
        )
    }
}

impl Entry {
    fn may_be_in(&self, target: &Target) -> bool {
        let names = (&*target.package, target.kind, &*target.name);
        self.binaries.is_empty()
            || self.binaries.iter().any(|it| it.fits(names, &target.source_file))
    }

    fn names(&self, target: &Target, test: usize) -> bool {
        self.may_be_in(target)
            && self.in_target(target).contains(&test)
            && self.who != Who::Unfinished
    }

    fn in_target(&self, target: &Target) -> Vec<usize> {
        match &self.who {
            Who::Named(names) => {
                let each = names.iter().map(|name| target.tests_logged_as(name));
                each.into_iter().find(|tests| !tests.is_empty()).unwrap_or_default()
            }
            Who::Unfinished => {
                let is_open = |&at: &usize| !self.neighbours.contains(&target.tests[at]);
                // Under `--quiet`, the log does not say which tests have ended.
                let most = if self.neighbours.is_empty() { usize::MAX } else { MOST_IN_PROGRESS };
                (0..target.tests.len()).filter(is_open).take(most).collect()
            }
        }
    }

    /// Where several binaries have a test of this name, it is the one whose file has the panic, and
    /// then the one with most of the tests that the log shows beside it.
    pub(super) fn find(&self, targets: &[Target]) -> Vec<TestIndex> {
        let place =
            self.failure.as_ref().and_then(|it| it.test_line.as_ref().or(it.location.as_ref()));
        let likeness = |target: &Target| {
            let has = |test: &&String| target.unfiltered.binary_search(test).is_ok();
            let is_there = place.is_some_and(|place| target.source_file.ends_with(&place.file));
            (is_there, self.neighbours.iter().filter(has).count())
        };
        let fit = targets.iter().enumerate().filter(|(_, target)| self.may_be_in(target));
        let mut found: Vec<_> =
            fit.map(|(at, it)| (likeness(it), at, self.in_target(it))).collect();
        found.retain(|(.., tests)| !tests.is_empty());
        let best = found.iter().map(|(likeness, ..)| *likeness).max();
        found.retain(|(likeness, ..)| Some(*likeness) == best);
        found
            .into_iter()
            .flat_map(|(_, at, tests)| tests.into_iter().map(move |it| (at, it)))
            .collect()
    }
}

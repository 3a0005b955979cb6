//! The test's own line, for a panic in a helper, in the code under test or in a dependency.
//!
//! Only a backtrace has it. One costs a small test many times its own time, so the search does
//! without, and the failures that are left at its end are each brought about once more.

use super::{Health, Hunt, Knowledge, LOOK_EVERY, TestId};
use crate::exec::Stop;
use crate::model::{Failure, Location, Recipe, Trial};
use crate::stats::runs_to_see;
use std::collections::HashMap;
use std::time::Duration;

/// The time for that: a tenth of what the hunt took, within these bounds.
const ALLOWANCE: (u32, Duration, Duration) = (10, Duration::from_secs(3), Duration::from_secs(30));

/// A finding by its place among the test's, or else the failure of a broken test.
type Which = (TestId, Option<usize>);

impl Knowledge {
    /// Fills in the test's own line, if `failure` has a backtrace.
    pub(super) fn read_test_line(&self, test: TestId, failure: &mut Failure) {
        let Some(Location { file, line }) = failure.line_in_backtrace(&self.tests[test].name)
        else {
            return;
        };
        let file = self.sources.name_of(&self.binary(test).target.directory.join(file));
        let own = file.map(|file| Location { file, line });
        failure.test_line = own.filter(|own| Some(own) != failure.location.as_ref());
    }

    fn failure_mut(&mut self, (test, finding): Which) -> Option<&mut Failure> {
        let state = &mut self.tests[test];
        match finding {
            Some(at) => Some(&mut state.findings[at].failure),
            None => state.failures.iter_mut().max_by_key(|it| it.count).map(|it| &mut it.failure),
        }
    }

    /// The first test of every cause comes before the second of any, since that is the one shown.
    fn lacking_test_lines(&mut self) -> Vec<Which> {
        let (mut lacking, mut seen) = (Vec::new(), HashMap::<_, u32>::new());
        for test in self.hunted().collect::<Vec<_>>() {
            let state = &self.tests[test];
            let broken = (state.health == Health::Broken).then_some(None);
            for finding in (0..state.findings.len()).map(Some).chain(broken) {
                let trigger = finding.map(|at| self.tests[test].findings[at].trigger.clone());
                let Some(failure) = self.failure_mut((test, finding)).cloned() else { continue };
                let is_known =
                    failure.test_line.is_some() || failure.output.contains("stack backtrace:");
                let name = &self.tests[test].name;
                let Some(at) = failure.location.filter(|_| !is_known) else { continue };
                if self.binary(test).target.runs_libtest()
                    && !self.sources.is_in_function(&at, name)
                {
                    let turn = seen.entry(trigger).or_default();
                    lacking.push((failure.matches_log != Some(true), *turn, (test, finding)));
                    *turn += 1;
                }
            }
        }
        lacking.sort();
        lacking.into_iter().map(|(.., which)| which).collect()
    }

    /// The run that brings the failure about, and how many of them it may take.
    fn trial_for(&self, (test, finding): Which) -> (Trial, u64) {
        let mut trial = self.trial(test, []);
        let Some(finding) = finding.map(|at| &self.tests[test].findings[at]) else {
            return (trial, 1);
        };
        let Recipe { with, limit_ms, .. } = &finding.recipe;
        trial = self.trial(test, with.iter().filter(|it| !trial.has(it)).cloned());
        trial.limit = Duration::from_millis(*limit_ms);
        (trial, runs_to_see(finding.with_trigger))
    }
}

impl Hunt<'_> {
    pub(super) fn find_test_lines(&mut self) -> Result<(), Stop> {
        let (share, least, most) = ALLOWANCE;
        let ends = self.now() + (self.now() / share).clamp(least, most);
        for which in self.known.lacking_test_lines() {
            let (mut trial, runs) = self.known.trial_for(which);
            trial.forces_backtrace = true;
            for _ in 0..runs {
                let Some(mut again) = self.failure_by(&trial, ends)? else { continue };
                self.known.read_test_line(which.0, &mut again);
                let Some(failure) = self.known.failure_mut(which) else { break };
                if failure.location == again.location {
                    let mut failure = Failure { test_line: again.test_line, ..failure.clone() };
                    self.known.sources.quote(&mut failure);
                    self.known.failure_mut(which).into_iter().for_each(|it| *it = failure.clone());
                    break;
                }
            }
        }
        Ok(())
    }

    /// The hunt learns nothing else from this run, since the variable may change what a test does.
    fn failure_by(&mut self, trial: &Trial, ends: Duration) -> Result<Option<Failure>, Stop> {
        if self.now() + self.known.tests[self.known.id(trial.subject)].took() > ends {
            return Ok(None);
        }
        let ticket = self.start(trial)?;
        while self.now() < ends {
            match self.executor.wait(LOOK_EVERY)? {
                Some((ended, outcome)) if ended == ticket => return Ok(outcome.failure().cloned()),
                _ => {}
            }
        }
        Ok(None)
    }
}

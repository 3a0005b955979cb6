//! Which tests share a run.

use super::{Cost, Knowledge, TestId};
use crate::model::Provocation::{self, Beside, WholeBinary};
use std::collections::HashMap;
use std::time::Duration;

/// A follow-up waits for the runs in progress, so the plan keeps each of them about this short.
const LONGEST_RUN: Duration = Duration::from_secs(10);

/// A run is also short enough for this many to fit the budget, or a short hunt would finish nothing.
const RUNS_IN_BUDGET: u32 = 20;

impl Knowledge {
    /// What makes `members`, which are of one binary, run in one process with `subject`.
    pub(crate) fn company(&self, subject: TestId, members: &[TestId]) -> Vec<Provocation> {
        let fit = self.binary(subject).tests.clone().filter(|&it| !self.tests[it].is_disruptive);
        let members = members.iter().filter(|&&it| it != subject && !self.tests[it].is_disruptive);
        match members.clone().count() {
            0 => Vec::new(),
            others if others + 1 == fit.count() => vec![WholeBinary],
            _ => members.map(|&other| Beside(self.tests[other].name.clone())).collect(),
        }
    }

    /// `group`, and as many of the tests nearest to it as bring it up to `size`, in their order.
    pub(crate) fn with_neighbours(&self, group: &[TestId], size: usize) -> Vec<TestId> {
        let binary = self.binary(group[0]);
        let is_fit = |test: &TestId| {
            binary.target.runs_several_tests()
                && !self.tests[*test].is_disruptive
                && group.binary_search(test).is_err()
        };
        let mut others: Vec<TestId> = binary.tests.clone().filter(is_fit).collect();
        // Those that ran at the same time in a CI log are near too.
        let mut logged = HashMap::new();
        for (rank, other) in group.iter().flat_map(|&it| self.logged_siblings(it).enumerate()) {
            logged.entry(other).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
        }
        others.sort_by_key(|&other| {
            let next = group.partition_point(|&member| member < other);
            let around = &group[next.saturating_sub(1)..group.len().min(next + 1)];
            let by_name = around.iter().map(|member| member.abs_diff(other)).min();
            logged.get(&other).copied().into_iter().chain(by_name).min()
        });
        others.truncate(size.saturating_sub(group.len()));
        others.extend(group);
        others.sort_unstable();
        others
    }

    /// `members` in parts that each make a short run, where a test adds `time` to one. A part has
    /// two tests at least, which is the least that makes company.
    pub(crate) fn in_short_parts(
        &self,
        members: &[TestId],
        time: impl Fn(Cost) -> Duration,
    ) -> Vec<Vec<TestId>> {
        let share = self.options.budget.map_or(LONGEST_RUN, |budget| budget / RUNS_IN_BUDGET);
        let (mut parts, mut took) = (Vec::<Vec<TestId>>::new(), Duration::ZERO);
        for &test in members {
            let own = time(self.tests[test].usual.unwrap_or_default());
            took += own;
            match parts.last_mut().filter(|part| took <= LONGEST_RUN.min(share) || part.len() < 2) {
                Some(part) => part.push(test),
                None => {
                    parts.push(vec![test]);
                    took = own;
                }
            }
        }
        if let [.., before, last] = &mut parts[..]
            && last.len() == 1
        {
            last.insert(0, before[before.len() - 1]);
        }
        parts
    }

    /// Whether most of a run of one of these tests is set-up that they do once for each process, as
    /// with a `Once` that builds helpers. A process for each would then cost many times the suite.
    pub(crate) fn share_costly_setup(&self, group: &[TestId]) -> bool {
        /// Below this, a process for each test is affordable whatever it spends its time on.
        const COSTLY: Duration = Duration::from_millis(250);
        /// The start of a process alone can double or treble the cost of a small test.
        const TIMES: u32 = 5;
        /// Fewer than this may just be slow tests.
        const FEWEST: usize = 4;
        let alone = group.iter().map(|&test| self.tests[test].usual.unwrap_or_default().cpu);
        let mut alone: Vec<Duration> = alone.collect();
        alone.sort_unstable();
        let median = alone[alone.len() / 2];
        let together = self.binary(group[0]).cpu_in_company;
        group.len() >= FEWEST && median > COSTLY && together.is_some_and(|it| median > it * TIMES)
    }
}

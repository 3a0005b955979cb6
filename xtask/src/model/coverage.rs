//! How much of its plan a hunt got through, and whether that is enough to pass.

use super::{Ending, Report, StageId, Test, Verdict};

/// Why a hunt that found nothing is still no pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortfall {
    /// Not one test was seen to pass.
    NothingPassed,
    /// Tests passed as things are, and every way of provoking them was left out.
    NothingProvoked,
    /// Some required tests have not been through the plan.
    Unfinished,
    /// It was stopped from outside.
    Stopped,
}

/// Numbers of tests. Like an ignored test, one that skips itself is in none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coverage {
    pub required: usize,
    pub required_done: usize,
    pub optional: usize,
    pub optional_done: usize,
}

impl Report {
    /// Whether `stage` was left out for the test, with a reason.
    pub(crate) fn excuses(&self, test: &Test, stage: StageId) -> bool {
        test.not_tried.iter().chain(&self.not_tried).any(|entry| entry.stage == Some(stage))
    }

    /// Whether the test really went through `stage`.
    pub(crate) fn has_tried(&self, test: &Test, stage: StageId) -> bool {
        test.tried.contains(&stage) && !self.excuses(test, stage)
    }

    /// Whether more time would change nothing for the test.
    fn is_done(&self, test: &Test) -> bool {
        let is_past = |&stage: &StageId| test.tried.contains(&stage) || self.excuses(test, stage);
        match test.verdict {
            Verdict::Broken | Verdict::Steady => true,
            Verdict::Flaky => self.plan.iter().all(is_past),
            Verdict::Incomplete => false,
        }
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for test in self.tests.iter().filter(|test| !self.excuses(test, StageId::Baseline)) {
            let (all, done) = if test.optional {
                (&mut coverage.optional, &mut coverage.optional_done)
            } else {
                (&mut coverage.required, &mut coverage.required_done)
            };
            *all += 1;
            *done += usize::from(self.is_done(test));
        }
        coverage
    }

    /// What keeps this from being a whole hunt.
    ///
    /// One with no test is whole: `--since` or `--shard` has left it nothing to do, since a
    /// selection that matches no test is refused before there is a report.
    pub(crate) fn shortfall(&self) -> Option<Shortfall> {
        let Coverage { required, required_done, .. } = self.coverage();
        let has = |verdict| self.tests.iter().any(|test| test.verdict == verdict);
        let was_provoked = |test: &Test| {
            let mut stages = self.plan.iter().filter(|&&stage| stage != StageId::Baseline);
            !test.findings.is_empty() || stages.any(|&stage| self.has_tried(test, stage))
        };
        // What one shard of many holds is chance: it may be one test, which skips itself.
        let is_judged_later = self.shard.is_some() && required_done == required;
        let none_passed = !self.tests.iter().any(|test| test.baseline_ms.is_some());
        if !is_judged_later && !self.tests.is_empty() && none_passed {
            Some(Shortfall::NothingPassed)
        } else if required_done < required {
            Some(Shortfall::Unfinished)
        } else if matches!(self.ending, Ending::Running | Ending::Interrupted) {
            Some(Shortfall::Stopped)
        } else if !is_judged_later && has(Verdict::Steady) && !self.tests.iter().any(was_provoked) {
            Some(Shortfall::NothingProvoked)
        } else {
            None
        }
    }

    /// 1 for something to fix, 0 for a whole hunt, and otherwise 2. `partial` accepts any hunt
    /// that has tested something.
    ///
    /// A log proves that a test fails, so a hunt that does not explain it is no pass.
    pub(crate) fn exit_status(&self, partial: bool) -> u8 {
        let is_matched = self.log.as_ref().map(|log| log.is_matched());
        match self.shortfall() {
            _ if self.needs_fixing() => 1,
            _ if is_matched == Some(false) => 2,
            _ if is_matched == Some(true) => 0,
            None => 0,
            Some(Shortfall::NothingPassed) => 2,
            Some(_) if partial => 0,
            Some(_) => 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{excuse, flaky, report, test};
    use crate::model::{Kind, Shard};
    use Verdict::{Broken, Incomplete, Steady};

    /// The exit status without `--partial`, and with it.
    fn statuses(report: &Report) -> [u8; 2] {
        [false, true].map(|partial| report.exit_status(partial))
    }

    #[test]
    fn only_a_whole_hunt_passes() {
        assert_eq!(statuses(&report([test("a", Steady)])), [0, 0]);
        assert_eq!(statuses(&report([test("a", Steady), test("b", Incomplete)])), [2, 0]);
        let stopped = Report { ending: Ending::Interrupted, ..report([test("a", Steady)]) };
        assert_eq!(statuses(&stopped), [2, 0]);
    }

    #[test]
    fn something_to_fix_comes_before_any_shortfall() {
        assert_eq!(statuses(&report([test("a", Broken), test("b", Incomplete)])), [1, 1]);
        assert_eq!(statuses(&report([flaky("a", Kind::Leak, "x"), test("b", Incomplete)])), [1, 1]);
    }

    #[test]
    fn optional_tests_may_stay_incomplete() {
        let optional = Test { optional: true, ..test("b", Incomplete) };
        assert_eq!(statuses(&report([test("a", Steady), optional.clone()])), [0, 0]);
        assert_eq!(statuses(&report([optional])), [0, 0]);
    }

    #[test]
    fn an_accepted_finding_does_not_excuse_the_rest_of_the_plan() {
        let mut known = flaky("a", Kind::Leak, "x");
        known.findings[0].accepted = Some("known".into());
        assert_eq!(statuses(&report([known.clone()])), [0, 0]);
        known.tried.remove(&StageId::Timing);
        assert_eq!(statuses(&report([known])), [2, 0]);
    }

    #[test]
    fn a_hunt_in_which_no_test_passed_is_never_accepted() {
        let unstarted = Test { baseline_ms: None, ..test("a", Incomplete) };
        assert_eq!(statuses(&report([unstarted.clone()])), [2, 2]);

        let skipping = Test { not_tried: vec![excuse(StageId::Baseline)], ..unstarted };
        assert_eq!(statuses(&report([skipping.clone(), test("b", Steady)])), [0, 0]);
        assert_eq!(statuses(&report([skipping.clone()])), [2, 2]);
        let shard = Some(Shard { index: 1, of: 9 });
        assert_eq!(statuses(&Report { shard, ..report([skipping]) }), [0, 0]);
    }

    #[test]
    fn a_hunt_that_could_provoke_nothing_is_no_pass() {
        let mut untraced = report([test("a", Steady)]);
        untraced.not_tried.push(excuse(StageId::Timing));
        assert_eq!(statuses(&untraced), [0, 0]);
        untraced.plan = vec![StageId::Baseline, StageId::Timing];
        assert_eq!(untraced.shortfall(), Some(Shortfall::NothingProvoked));
        assert_eq!(statuses(&untraced), [2, 0]);
    }

    #[test]
    fn a_change_that_affects_no_test_passes() {
        assert_eq!(statuses(&report([])), [0, 0]);
    }
}

//! What a report has to say, by cause and best first. Each test keeps its own finding in the
//! report; people read one entry for all the tests that share a cause.

use super::{DistinctFailure, Failure, Finding, Kind, Nature, Report, Severity, Test, Verdict};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// One reason for failing, and the tests that have it.
pub(crate) struct Cause<'a> {
    pub standing: Standing,
    /// Never empty. All have a finding, or none has.
    pub cases: Vec<Case<'a>>,
}

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Error,
    /// A failure was seen, and no trigger brought it back.
    Unconfirmed,
    Accepted,
    Note,
}

#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    /// The test's place in the report.
    pub index: usize,
    pub test: &'a Test,
    pub failure: &'a Failure,
    /// A broken test has none, and neither has an unconfirmed failure.
    pub finding: Option<&'a Finding>,
}

impl Report {
    pub(crate) fn causes(&self) -> Vec<Cause<'_>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, test) in self.tests.iter().enumerate() {
            let mut add = |standing, failure, finding: Option<_>| {
                let case = Case { index, test, failure, finding };
                // What the log shows comes before all else.
                let is_other = failure.matches_log != Some(true);
                let key = ((is_other, standing), finding.map(rank), case.cause());
                groups.entry(key).or_default().push(case);
            };
            let unless_accepted = |reason: &Option<_>, standing| match reason {
                Some(_) => Standing::Accepted,
                None => standing,
            };
            if test.verdict == Verdict::Broken {
                add(unless_accepted(&test.accepted, Standing::Error), test.usual_failure(), None);
            }
            if let Some(most) = test.unconfirmed().max_by_key(|distinct| distinct.count) {
                add(Standing::Unconfirmed, &most.failure, None);
            }
            for finding in &test.findings {
                let standing = match finding.severity {
                    Severity::Error => Standing::Error,
                    Severity::Note => Standing::Note,
                };
                add(unless_accepted(&finding.accepted, standing), &finding.failure, Some(finding));
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|((standing, rank, _), cases)| (*standing, *rank, Reverse(cases.len())));
        groups.into_iter().map(|(((_, standing), ..), cases)| Cause { standing, cases }).collect()
    }
}

/// Lower for a failure that needs less in order to happen on the project's own machines.
fn rank(finding: &Finding) -> u8 {
    let needs_a_stall = finding.race.as_ref().is_some_and(|it| it.nature == Nature::TimeBudget);
    let is_bare_rate = finding.recipe.with == finding.recipe.without;
    match finding.kind {
        // The log has shown that it happens, so what matters is why.
        Kind::Random if is_bare_rate && finding.failure.matches_log == Some(true) => u8::MAX,
        Kind::Random => 0,
        Kind::Timing if !needs_a_stall => 1,
        Kind::Concurrency => 2,
        Kind::Order => 3,
        Kind::Timing => 4,
        Kind::Leak => 5,
        Kind::Environment => 6,
    }
}

impl Cause<'_> {
    pub(crate) fn first(&self) -> Case<'_> {
        self.cases[0]
    }

    /// A finding's kind, `broken` or `unconfirmed`.
    pub(crate) fn kind(&self) -> String {
        match self.first().finding {
            Some(finding) => finding.kind.to_string(),
            None if self.standing == Standing::Unconfirmed => "unconfirmed".to_owned(),
            None => "broken".to_owned(),
        }
    }

    /// What makes the tests fail.
    pub(crate) fn title(&self) -> &str {
        match self.first().finding {
            Some(finding) => &finding.trigger,
            None if self.standing == Standing::Unconfirmed => {
                "failed in the search, for no cause that could be confirmed"
            }
            None => "always fails, with nothing done to it",
        }
    }
}

impl<'a> Case<'a> {
    /// The id by which the project accepts it.
    pub(crate) fn id(&self) -> &'a str {
        self.finding.map_or(&self.test.id, |finding| &finding.id)
    }

    /// The project's reason for living with it.
    pub(crate) fn accepted(&self) -> Option<&'a str> {
        self.finding.map_or(&self.test.accepted, |finding| &finding.accepted).as_deref()
    }

    /// The same for cases with one cause. Where no trigger names that, the failure must be alike.
    fn cause(&self) -> (Option<&'a str>, Option<String>) {
        let alike = || Some(self.failure.signature());
        // A race in the code under test is one cause, whichever tests come to it.
        let in_memory = self.finding.and_then(Finding::pause).filter(|pause| pause.is_in_memory());
        if let Some(site) = in_memory.and_then(|pause| pause.site()) {
            return (Some(&site.call.target), None);
        }
        match self.finding.map(|finding| (finding.kind, finding.trigger.as_str())) {
            // Its trigger is only the test's own rate.
            None | Some((Kind::Random, _)) => (None, alike()),
            Some((Kind::Leak, trigger)) => (Some(trigger), alike()),
            Some((_, trigger)) => (Some(trigger), None),
        }
    }
}

impl Test {
    /// How it most often fails with no trigger.
    pub(crate) fn usual_failure(&self) -> &Failure {
        static UNKNOWN: LazyLock<Failure> = LazyLock::new(Failure::default);
        let most = self.failures.iter().max_by_key(|distinct| distinct.count);
        most.map_or(&UNKNOWN, |distinct| &distinct.failure)
    }

    /// The failures that neither its verdict nor an error of its accounts for.
    pub(crate) fn unconfirmed(&self) -> impl Iterator<Item = &DistinctFailure> {
        self.failures.iter().filter(|distinct| {
            let explains = |finding: &Finding| {
                finding.severity == Severity::Error
                    && finding.failure.signature() == distinct.failure.signature()
            };
            self.verdict != Verdict::Broken && !self.findings.iter().any(explains)
        })
    }
}

impl Failure {
    /// Its line and the start of its message, without the numbers and paths that vary.
    pub(crate) fn signature(&self) -> String {
        let words = self.message.lines().next().unwrap_or_default().split_whitespace();
        let letters = words.filter(|word| !word.contains('/')).flat_map(str::chars);
        let place = self.location.as_ref().map(ToString::to_string).unwrap_or_default();
        place.chars().chain([' ']).chain(letters.filter(|c| !c.is_ascii_digit())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{flaky, report, test};

    fn listed(report: &Report) -> Vec<(String, usize)> {
        report.causes().iter().map(|cause| (cause.kind(), cause.cases.len())).collect()
    }

    #[test]
    fn one_race_comes_before_a_condition_that_fails_many() {
        let mut note = flaky("noted", Kind::Random, "chance");
        note.findings[0].severity = Severity::Note;
        let zone = |name| flaky(name, Kind::Environment, "a time zone");
        let (race, broken) = (flaky("c", Kind::Timing, "a pause"), test("d", Verdict::Broken));
        let expected = [("broken", 1), ("timing", 1), ("environment", 2), ("random", 1)];
        let expected = expected.map(|(kind, tests)| (kind.to_owned(), tests));
        assert_eq!(listed(&report([note, zone("a"), zone("b"), race, broken])), expected);
    }

    #[test]
    fn failures_by_chance_are_one_cause_only_when_they_are_alike() {
        let saying = |message: &str| {
            let mut test = flaky(message, Kind::Random, &format!("chance, for {message}"));
            test.findings[0].failure.message = message.to_owned();
            test
        };
        let report = report(["port 81 is taken", "port 92 is taken", "wrong order"].map(saying));
        assert_eq!(listed(&report), [("random".to_owned(), 2), ("random".to_owned(), 1)]);
    }

    #[test]
    fn a_failure_is_unconfirmed_unless_an_error_accounts_for_it() {
        let mut test = flaky("a", Kind::Random, "chance");
        let failure = test.findings[0].failure.clone();
        test.failures.push(DistinctFailure { failure, count: 3 });
        assert_eq!(test.unconfirmed().count(), 0);
        test.failures[0].failure.message = "something else".into();
        assert_eq!(test.unconfirmed().count(), 1);
    }
}

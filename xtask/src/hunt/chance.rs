//! Failures that need no trigger. A test that has failed a plain run always gets a finding.

use super::{Confirmed, Draft, Knowledge, PlainFailure, TestId};
use crate::model::{Kind, Outcome, Recipe, StageId, Status};
use crate::stats::{Comparison, rate};

const RANDOM: &str = "random";

const FIX: &str = "Look for what differs from run to run: the order of a HashMap or of a directory, \
    a random value, the clock, or the timing of threads and children.";

impl Knowledge {
    pub(crate) fn has_chance_finding(&self, test: TestId) -> bool {
        self.has_finding(test, RANDOM)
    }

    /// Records the test's failures by chance, if it has had any, or brings their rate up to date.
    /// A failure in company needs no finding of its own where another explains it.
    pub(crate) fn record_chance(&mut self, test: TestId) {
        let state = &self.tests[test];
        let alone = state.by_chance.clone().map(|(failure, first)| {
            (PlainFailure { failure, company: Vec::new(), counts: state.plain }, first)
        });
        let in_company = state.failed_in_company.clone().filter(|_| !state.has_error());
        let in_company = in_company.map(|seen| (seen, state.runs_in(StageId::Baseline).min(1)));
        if let Some((seen, first)) = alone.or(in_company).filter(|_| state.is_live()) {
            self.record_rate(test, seen, first);
        }
    }

    pub(crate) fn record_rate(&mut self, test: TestId, seen: PlainFailure, first_failed_run: u64) {
        let rate = rate(seen.counts);
        let [estimate, low, high] = [rate.estimate, rate.low, rate.high].map(|share| share * 100.0);
        let runs = if seen.company.is_empty() { "runs" } else { "the runs of its whole binary" };
        let trial = self.patient(self.trial(test, seen.company));
        let confirmed = Confirmed {
            comparison: Comparison { with: seen.counts, ..Comparison::default() },
            recipe: Recipe {
                limit_ms: trial.limit.as_millis() as u64,
                without: trial.provocations.clone(),
                with: trial.provocations,
            },
            sample: Outcome { status: Status::Failed(seen.failure), ..Outcome::default() },
        };
        let trigger =
            format!("chance: it fails in {estimate:.1}% of {runs} ({low:.1}% to {high:.1}%)");
        let draft = Draft::error(Kind::Random, RANDOM, &trigger, FIX, first_failed_run);
        self.record(test, draft, confirmed);
    }
}

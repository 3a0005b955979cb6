//! Failures that need no trigger. A test that has failed a plain run always gets a finding.

use super::{Confirmed, Draft, Knowledge, PlainFailure, TestId};
use crate::model::{Finding, Kind, Outcome, Provocation, Rate, Recipe, Severity, StageId, Status};
use crate::stats::{Comparison, rate};

const RANDOM: &str = "random";

/// For a test that fails by chance in two ways, of which a seed explains the second.
const RANDOM_TOO: &str = "random: seed";

const FIX: &str = "Look for what differs from run to run: the order of a HashMap or of a directory, \
    a random value, the clock, or the timing of threads and children.";

impl Knowledge {
    pub(crate) fn has_chance_finding(&self, test: TestId) -> bool {
        self.has_finding(test, RANDOM) || self.race_explains(test)
    }

    /// Whether a seed for its random bytes makes the test fail as it does by chance.
    pub(crate) fn seed_explains(&self, test: TestId) -> bool {
        let state = &self.tests[test];
        let is_same = |found: &Finding| {
            state.by_chance.as_ref().is_none_or(|(plain, _)| plain.has_root_of(&found.failure))
        };
        state.findings.iter().any(|found| found.has_seed() && is_same(found))
    }

    /// Whether a pause makes the test, alone, fail every time as it does by chance.
    pub(crate) fn race_explains(&self, test: TestId) -> bool {
        let state = &self.tests[test];
        let Some((plain, _)) = &state.by_chance else { return false };
        state.findings.iter().any(|found| {
            found.severity == Severity::Error
                && found.race.as_ref().is_some_and(|race| race.other_test.is_none())
                && found.failure.has_root_of(plain)
        })
    }

    /// Records a failure that a seed brings about, and that plain runs have at this `rate`. It takes
    /// the place and the id of the finding that had only a rate.
    pub(crate) fn record_seed(&mut self, test: TestId, draft: Draft, found: Confirmed, rate: Rate) {
        let failure = found.sample.failure().cloned().unwrap_or_default();
        // From now on, other triggers must stand out against chance.
        let (plain, _) =
            self.tests[test].by_chance.get_or_insert((failure.clone(), draft.first_failed_run));
        let cause = if plain.has_root_of(&failure) { RANDOM } else { RANDOM_TOO };
        self.record(test, Draft { cause: cause.to_owned(), ..draft }, found);
        let id = self.stored_id(test, cause);
        let findings = self.tests[test].findings.iter_mut();
        findings.filter(|found| found.id == id).for_each(|found| found.rate = Some(rate));
    }

    /// Records the test's failures by chance, if it has had any, or brings their rate up to date.
    /// A failure in company needs no finding of its own where another explains it.
    pub(crate) fn record_chance(&mut self, test: TestId) {
        if self.seed_explains(test) {
            return;
        }
        if self.race_explains(test) {
            return self.give_rate_to_race(test);
        }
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

    /// The race that is its cause takes the place of the finding that had only a rate.
    fn give_rate_to_race(&mut self, test: TestId) {
        let (id, state) = (self.stored_id(test, RANDOM), &mut self.tests[test]);
        state.findings.retain(|found| found.id != id);
        let Some((plain, _)) = &state.by_chance else { return };
        let mut races = state.findings.iter_mut().filter(|found| found.race.is_some());
        if let Some(race) = races.find(|race| race.failure.has_root_of(plain)) {
            race.rate = Some(rate(state.plain));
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

impl Finding {
    pub(crate) fn has_seed(&self) -> bool {
        self.recipe.with.iter().any(|one| matches!(one, Provocation::Random(_)))
    }
}

//! Failures that need no trigger.

use super::{CaseId, Confirmed, Draft, Hunt};
use crate::exec::Stop;
use crate::model::{Counts, Failure, Kind, Outcome, Provocation, Recipe, Status};
use crate::stats::{Comparison, rate};
use std::time::{Duration, Instant};

/// Enough to see a failure of one run in 60 again, 99 times in 100.
const MOST_RUNS: u32 = 300;

/// The time for those runs: 20 baselines, within these bounds.
const ALLOWANCE: (u32, Duration, Duration) = (20, Duration::from_secs(2), Duration::from_secs(60));

/// With this many failures, the interval of a rate spans about a factor of three.
const ENOUGH_FAILURES: u64 = 12;

const FIX: &str = "Look for what differs from run to run: the order of a HashMap or of a directory, \
    a random value, the clock, or the timing of threads and children.";

impl Hunt {
    pub(crate) fn fails_by_chance(&self, case: CaseId) -> bool {
        self.cases[case].by_chance.is_some()
    }

    /// Counts a run that nothing was done to and that had the machine to itself.
    pub(super) fn tally(&mut self, case: CaseId, outcome: &Outcome) {
        let runs = self.test(case).runs;
        let known = &mut self.cases[case];
        if outcome.passed() || outcome.failed() {
            known.plain.add(outcome.failed());
        }
        if let Status::Failed(failure) = &outcome.status {
            known.by_chance.get_or_insert_with(|| (failure.clone(), runs));
        }
    }

    /// Follows up a failure that no trigger explains: it is chance if the test also fails alone,
    /// and otherwise most likely an overlap that `cargo test` never has.
    pub(crate) fn unexplained(&mut self, case: CaseId, failure: &Failure) -> Result<(), Stop> {
        if self.has_finding(case, RANDOM) {
            return Ok(());
        }
        if !self.cases[case].is_exclusive() || self.fails_by_chance(case) {
            self.rerun_alone(case, &[], |hunt, _| hunt.cases[case].plain.failed)?;
        }
        if !self.fails_by_chance(case) {
            self.cases[case].unexplained += 1;
            self.keep_failure(case, failure);
        }
        self.record_chance(case)
    }

    /// Records the test's failures by chance, if it has had any, or brings their rate up to date.
    pub(super) fn record_chance(&mut self, case: CaseId) -> Result<(), Stop> {
        let Some((failure, first)) =
            self.cases[case].by_chance.clone().filter(|_| self.is_live(case))
        else {
            return Ok(());
        };
        let sample = Outcome { status: Status::Failed(failure), ..Outcome::default() };
        self.record_rate(case, &[], self.cases[case].plain, first, sample)
    }

    /// Follows up a failure among other tests that neither they nor chance alone explain. It is too
    /// rare to minimise, but if it comes again, plain `cargo test` has it too.
    pub(super) fn rare_in_company(
        &mut self,
        case: CaseId,
        company: &[Provocation],
    ) -> Result<(), Stop> {
        let first = self.runs_in_stage(case);
        let (counts, sample) = self.rerun_alone(case, company, |_, counts| counts.failed)?;
        match sample.filter(|sample| !sample.hung || counts.failed > 1) {
            Some(sample) => self.record_rate(case, company, counts, first, sample),
            None => Ok(()),
        }
    }

    fn rerun_alone(
        &mut self,
        case: CaseId,
        extra: &[Provocation],
        failures: impl Fn(&Hunt, Counts) -> u64,
    ) -> Result<(Counts, Option<Outcome>), Stop> {
        let (baselines, least, most) = ALLOWANCE;
        let allowance = (self.baseline(case).unwrap_or_default() * baselines).clamp(least, most);
        let (start, mut counts, mut sample) = (Instant::now(), Counts::default(), None);
        for _ in 0..MOST_RUNS {
            let mut trial = self.trial(case, extra.to_vec());
            trial.limit = self.patient_limit(&trial);
            let outcome = self.run_alone(trial)?;
            counts.add(outcome.failed());
            if outcome.failed() {
                sample.get_or_insert(outcome);
            }
            if failures(self, counts) >= ENOUGH_FAILURES || start.elapsed() > allowance {
                break;
            }
        }
        Ok((counts, sample))
    }

    fn record_rate(
        &mut self,
        case: CaseId,
        company: &[Provocation],
        counts: Counts,
        first_failed_run: u64,
        sample: Outcome,
    ) -> Result<(), Stop> {
        let rate = rate(counts);
        let [estimate, low, high] = [rate.estimate, rate.low, rate.high].map(|share| share * 100.0);
        let runs = if company.is_empty() { "runs" } else { "the runs of its whole binary" };
        let trial = self.trial(case, company.to_vec());
        let limit_ms = self.patient_limit(&trial).as_millis() as u64;
        let confirmed = Confirmed {
            comparison: Comparison { with: counts, ..Comparison::default() },
            recipe: Recipe {
                without: trial.provocations.clone(),
                with: trial.provocations,
                limit_ms,
            },
            sample,
        };
        let trigger =
            format!("chance: it fails in {estimate:.1}% of {runs} ({low:.1}% to {high:.1}%)");
        let draft = Draft::error(Kind::Random, RANDOM, &trigger, FIX, first_failed_run);
        self.record(case, draft, confirmed)
    }
}

pub(super) const RANDOM: &str = "random";

//! From a paused run that failed to a confirmed and explained race.

use super::classify::{Observations, classify};
use super::explain::Failed;
use super::measure::{measure, within_budget};
use super::rank::OVER_A_SECOND_MILLIS;
use super::rig::{Patience, Rig, failed_after_its_pause, recording};
use super::run::is_channel;
use super::setup::Setup;
use super::source::Sources;
use super::suspect::Suspect;
use super::{advice, words};
use crate::exec::Stop;
use crate::model::{Evidence, Outcome, Recording, Source, Until};
use crate::stats::{Comparison, Doubt, compare};
use std::time::Duration;

/// Added to the smallest failing pause, so that the replay fails on a slower machine too.
const MARGIN_MILLIS: u64 = 300;
/// How seldom chance may explain a confirmation: 7 failures in 7 against none in 7 will do. A test
/// that also fails with no pause comes under suspicion more often, and must do better.
const DOUBT: (f64, f64) = (1e-3, 1e-4);
/// Enough for a test that fails half the time with no pause.
const MOST_ROUNDS: u64 = 25;
/// Where a paused run is slow, a few of those and this many controls for each are as sure.
const CONTROLS_WHEN_COSTLY: u64 = 6;

pub(super) struct Race {
    pub setup: Setup,
    /// A run that failed.
    pub sample: Outcome,
    pub comparison: Comparison,
    pub evidence: Evidence,
    pub fix: &'static str,
}

pub(super) enum Verdict {
    Race(Box<Race>),
    /// It does not fail when it runs alone.
    Vanished,
    /// It does, but not every time.
    Unsteady,
    /// It fails without the pause too.
    Innocent,
}

pub(super) struct Inquiry<'a, 'h> {
    pub rig: &'a mut Rig<'h>,
    pub sources: &'a mut Sources,
    /// The test alone, with no pause.
    pub passed: &'a Recording,
}

impl Inquiry<'_, '_> {
    fn fails(&mut self, setup: &Setup) -> Result<bool, Stop> {
        self.rig.fails(setup)
    }

    pub(super) fn examine(&mut self, suspect: &Suspect) -> Result<Verdict, Stop> {
        let mut setup = suspect.setup.clone();
        // A test may only be sitting out a long back-off, so a hang must outlast the full limit.
        let mut first = self.rig.alone(&setup, Patience::Full, true)?;
        if !first.failed()
            && !suspect.hung
            && setup.millis() < OVER_A_SECOND_MILLIS
            && !setup.pauses_everywhere()
        {
            // A pause that crosses a second by luck, or is on the edge of a budget.
            setup = setup.with_millis(OVER_A_SECOND_MILLIS);
            (setup.pauses[0].until, setup.pauses[0].stretches) = (Until::Elapsed, false);
            first = self.rig.alone(&setup, Patience::Full, true)?;
        }
        if !failed_after_its_pause(&first) {
            return Ok(Verdict::Vanished);
        }
        if let Some(run) = recording(&first) {
            setup.note_waits(run);
        }
        let exactly_short = setup.with_exactly(setup.millis().min(self.rig.tolerance_millis()));
        let fails_when_short = suspect.fails_when_short && self.fails(&exactly_short)?;
        let mut comparison = match self.confirm(&setup, &first)? {
            Ok(comparison) => comparison,
            Err(verdict) => return Ok(verdict),
        };
        let seen = measure(self.rig, &setup, &first, fails_when_short)?;

        // A needlessly long pause would go on failing after the fix, for some deadline's sake.
        let enough = (seen.smallest_ms * 5 / 4 + MARGIN_MILLIS).next_multiple_of(10);
        if enough * 3 / 2 <= setup.millis() && seen.across_a_second_ms.is_none() && !first.hung {
            let shorter = setup.with_millis(enough);
            let confirmed = within_budget(|| {
                let sample = self.rig.alone(&shorter, Patience::Short, true)?;
                Ok(self.confirm(&shorter, &sample)?.ok().map(|comparison| (sample, comparison)))
            })?;
            if let Some(confirmed) = confirmed.flatten() {
                (setup, (first, comparison)) = (shorter, confirmed);
            }
        }
        Ok(Verdict::Race(self.explain(setup, first, seen, comparison)))
    }

    /// The last resort for a failure that no pause brings about every time.
    pub(super) fn examine_by_counting(&mut self, setup: Setup) -> Result<Option<Box<Race>>, Stop> {
        let (control, mut failed) = (setup.control(), None);
        let counts = compare(Doubt::STRICT, |paused| {
            let outcome =
                self.rig.alone(if paused { &setup } else { &control }, Patience::Full, paused)?;
            let has_failed = outcome.failed();
            if paused && has_failed {
                failed = Some(outcome);
            }
            Ok::<_, Stop>(has_failed)
        })?;
        let Some(failed) = failed.filter(|_| counts.confirmed) else { return Ok(None) };
        let seen = measure(self.rig, &setup, &failed, false)?;
        Ok(Some(self.explain(setup, failed, seen, counts)))
    }

    /// Runs the pause and its control in turns, after a `first` paused run. The pause must fail
    /// every time.
    fn confirm(
        &mut self,
        setup: &Setup,
        first: &Outcome,
    ) -> Result<Result<Comparison, Verdict>, Stop> {
        // Beyond this, a few paused runs and more controls are the quicker way to be as sure.
        const COSTLY: Duration = Duration::from_millis(600);
        let (control, cost) = (setup.control(), self.rig.cost_of_failing(setup, first));
        let is_few = cost > COSTLY && cost > 4 * self.rig.usual_time(&control);
        let controls = if is_few { CONTROLS_WHEN_COSTLY } else { 1 };
        let Comparison { mut with, mut without, .. } = Comparison::default();
        while with.runs < MOST_ROUNDS {
            with.add(if with.runs == 0 { first.failed() } else { self.fails(setup)? });
            if with.failed < with.runs {
                return Ok(Err(Verdict::Unsteady));
            }
            for _ in 0..controls {
                without.add(self.fails(&control)?);
            }
            // Fisher's exact test, where one side has only failures.
            let share = |n| (without.failed + n) as f64 / (without.runs + n) as f64;
            let chance: f64 = (1..=with.runs).map(share).product();
            if chance < if without.failed == 0 { DOUBT.0 } else { DOUBT.1 } {
                return Ok(Ok(Comparison { with, without, confirmed: true }));
            }
            if without.failed >= 3 + without.runs / 2 {
                break;
            }
        }
        Ok(Err(Verdict::Innocent))
    }

    fn explain(
        &mut self,
        setup: Setup,
        sample: Outcome,
        mut seen: Observations,
        comparison: Comparison,
    ) -> Box<Race> {
        let tests = if setup.company.is_empty() {
            std::slice::from_ref(&setup.case)
        } else {
            &setup.company
        };
        let tests: Vec<String> = tests.iter().map(|&test| self.rig.name(test).into()).collect();
        let failed =
            recording(&sample).and_then(|recording| Failed::new(recording, &tests, self.passed));
        seen.other_test = setup.others().next().map(|other| self.rig.name(other).into());
        if let Some(failed) = &failed {
            let deed = |step| format!("{} {}", failed.who_did(step), words::outcome(step));
            seen.expired = failed.expired().map(deed);
            seen.slept = failed.slept().map(deed);
            seen.early_look = failed.early_look().map(deed);
            seen.look_was_waiting = failed.early_look().is_some_and(|look| {
                let was_polled = seen.polled.contains(&look.call.target);
                // A long sleep after the look is the time that the test gives the rest of the work.
                (is_channel(look) || seen.slept.is_none() || was_polled)
                    && failed.sleep_after(look) <= self.rig.tolerance_millis()
            });
            // The other side may have been quicker in this run than in those that measured.
            if seen.smallest_ms <= self.rig.tolerance_millis() && seen.in_all_ms.is_none() {
                let held_ms = (failed.hold.ended - failed.hold.began) / 1000;
                seen.smallest_ms = seen.smallest_ms.min(held_ms.max(1));
            }
            seen.alone = failed.is_alone();
            let locked_out = setup.origin().map(|test| failed.locked_out(test, seen.smallest_ms));
            seen.locked_out_ms = locked_out.filter(|&millis| millis > self.rig.tolerance_millis());
            seen.smallest_ms = seen.smallest_ms.max(seen.locked_out_ms.unwrap_or(0));
        }
        let root = match &self.rig.hunt.report.source {
            Source::Cargo { workspace, .. } => workspace,
            Source::Command { directory, .. } => directory,
        };
        let (nature, mut reasons) = classify(&seen, self.rig.tolerance_millis());
        let fix = advice::fix(&setup, nature, &seen);
        let meanwhile = failed.as_ref().and_then(Failed::summary);
        let said_twice =
            seen.early_look.filter(|look| meanwhile.iter().any(|it| it.contains(look)));
        reasons.retain(|reason| said_twice.as_ref().is_none_or(|look| !reason.contains(look)));
        let evidence = Evidence {
            nature,
            reasons,
            meanwhile,
            smallest_pause_ms: seen.in_all_ms.unwrap_or(seen.smallest_ms),
            other_test: seen.other_test,
            other_sites: 0,
            source: failed.as_ref().and_then(|failed| self.sources.of(failed.hold, root)),
            lanes: failed.as_ref().map(Failed::lanes).unwrap_or_default(),
        };
        Box::new(Race { setup, sample, comparison, evidence, fix })
    }
}

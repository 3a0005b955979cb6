//! From a paused run that failed to a confirmed and explained race.

use super::classify::{Observations, classify};
use super::explain::Failed;
use super::measure::{measure, within_budget};
use super::rank::OVER_A_SECOND_MILLIS;
use super::runner::{Patience, Runner, failed_after_its_pause, recording};
use super::schedule::Schedule;
use super::suspect::{Suspect, known_race};
use super::test_run::is_channel;
use super::{advice, words};
use crate::exec::Stop;
use crate::model::{Evidence, Nature, Outcome, Recording, Severity, Source, Until};
use crate::stages::investigate::significance;
use crate::stages::source::SourceLines;
use crate::stats::{Comparison, Significance, compare};
use std::time::Duration;

/// Added to the smallest failing pause, so that the replay fails on a slower machine too.
const MARGIN_MILLIS: u64 = 300;
/// Ten of the scheduler's time slices, and so longer than the delays that it makes by itself.
const BEYOND_CHANCE_MILLIS: u64 = 40;
/// Where a paused run is slow, a few of those and this many controls for each are as sure.
const CONTROLS_WHEN_COSTLY: u64 = 6;

pub(super) struct Race {
    pub schedule: Schedule,
    /// A run that failed.
    pub sample: Outcome,
    pub comparison: Comparison,
    pub evidence: Evidence,
    pub fix: &'static str,
    /// Which of the test's paused runs was the first to fail so.
    pub first_failed_run: u64,
}

pub(super) enum Verdict {
    Race(Box<Race>),
    /// It does not fail when it runs alone.
    Vanished,
    /// It does, but not every time.
    Unsteady,
    /// It fails without the pause too.
    Innocent,
    /// Its failure is that of an error which has been found.
    Known,
}

pub(super) struct Inquiry<'a, 'r, 'h> {
    pub runner: &'a mut Runner<'r, 'h>,
    pub sources: &'a mut SourceLines,
    /// The test alone, with no pause.
    pub passed: &'a Recording,
}

impl Inquiry<'_, '_, '_> {
    fn fails(&mut self, schedule: &Schedule) -> Result<bool, Stop> {
        self.runner.fails(schedule)
    }

    pub(super) fn examine(&mut self, suspect: &Suspect) -> Result<Verdict, Stop> {
        let (schedule, known) = (&suspect.schedule, &self.runner.hunt.known);
        let plain = known.tests[schedule.test].by_chance.as_ref();
        // It takes dozens of runs to stand out against chance, but a window that chance hits is short.
        if plain.is_some_and(|(plain, _)| plain.has_root_of(&suspect.failure))
            && schedule.millis() > BEYOND_CHANCE_MILLIS
            && let race @ Verdict::Race(_) =
                self.examine_as(suspect, schedule.with_millis(BEYOND_CHANCE_MILLIS))?
        {
            return Ok(race);
        }
        self.examine_as(suspect, schedule.clone())
    }

    fn examine_as(&mut self, suspect: &Suspect, mut schedule: Schedule) -> Result<Verdict, Stop> {
        // A test may only be sitting out a long back-off, so a hang must outlast the full limit.
        let mut first = self.runner.alone(&schedule, Patience::Full, true)?;
        if !first.failed()
            && !suspect.hung
            && schedule.millis() == suspect.schedule.millis()
            && schedule.millis() < OVER_A_SECOND_MILLIS
            && !schedule.pauses_everywhere()
        {
            // A pause that crosses a second by luck, or is on the edge of a budget.
            schedule = schedule.with_millis(OVER_A_SECOND_MILLIS);
            (schedule.pauses[0].until, schedule.pauses[0].stretches) = (Until::Elapsed, false);
            first = self.runner.alone(&schedule, Patience::Full, true)?;
        }
        if !failed_after_its_pause(&first) {
            return Ok(Verdict::Vanished);
        }
        // What looked like a hang may have been a known failure, which comes late.
        let known = &mut self.runner.hunt.known;
        let race = first.failure().and_then(|it| known_race(known, &schedule, it));
        if race.is_some_and(|race| race.severity == Severity::Error) {
            return Ok(Verdict::Known);
        }
        if let Some(run) = recording(&first) {
            schedule.note_waits(run);
        }
        let exactly_short =
            schedule.with_exactly(schedule.millis().min(self.runner.tolerance_millis()));
        let fails_when_short = suspect.fails_when_short && self.fails(&exactly_short)?;
        let mut comparison = match self.confirm(&schedule, &first)? {
            Ok(comparison) => comparison,
            Err(verdict) => return Ok(verdict),
        };
        let seen = measure(self.runner, &schedule, &first, fails_when_short)?;

        // A needlessly long pause would go on failing after the fix, for some deadline's sake.
        let enough = (seen.smallest_ms * 5 / 4 + MARGIN_MILLIS).next_multiple_of(10);
        if enough * 3 / 2 <= schedule.millis()
            && seen.across_a_second_ms.is_none()
            && !self.runner.is_late(&schedule, &first)
        {
            let shorter = schedule.with_millis(enough);
            let confirmed = within_budget(|| {
                let sample = self.runner.alone(&shorter, Patience::Short, true)?;
                Ok(self.confirm(&shorter, &sample)?.ok().map(|comparison| (sample, comparison)))
            })?;
            if let Some(confirmed) = confirmed.flatten() {
                (schedule, (first, comparison)) = (shorter, confirmed);
            }
        }
        Ok(Verdict::Race(self.explain(schedule, first, seen, comparison)))
    }

    /// The last resort for a failure that no pause brings about every time.
    pub(super) fn examine_by_counting(
        &mut self,
        schedule: Schedule,
    ) -> Result<Option<Box<Race>>, Stop> {
        let (control, mut failed) = (schedule.control(), None);
        let counts = compare(Significance::STRICT, 1, |paused| {
            let outcome = self.runner.alone(
                if paused { &schedule } else { &control },
                Patience::Full,
                paused,
            )?;
            let has_failed =
                if paused { failed_after_its_pause(&outcome) } else { outcome.failed() };
            if paused && has_failed {
                failed = Some(outcome);
            }
            Ok::<_, Stop>(has_failed)
        })?;
        let Some(failed) = failed.filter(|_| counts.confirmed) else { return Ok(None) };
        let seen = measure(self.runner, &schedule, &failed, false)?;
        Ok(Some(self.explain(schedule, failed, seen, counts)))
    }

    /// Runs the pause and its control in turns, after a `first` paused run. The pause must fail
    /// every time.
    fn confirm(
        &mut self,
        schedule: &Schedule,
        first: &Outcome,
    ) -> Result<Result<Comparison, Verdict>, Stop> {
        // Beyond this, a few paused runs and more controls are the quicker way to be as sure.
        const COSTLY: Duration = Duration::from_millis(600);
        let (control, cost) = (schedule.control(), self.runner.cost_of_failing(schedule, first));
        let is_few = cost > COSTLY && cost > 4 * self.runner.past.usual_time(&control);
        let controls = if is_few { CONTROLS_WHEN_COSTLY } else { 1 };
        let significance = significance(&self.runner.hunt.known, schedule.test);
        let mut first = Some(failed_after_its_pause(first));
        // An error of `None` ends the comparison at the first paused run that passes.
        let compared = compare(significance, controls, |is_paused| {
            if !is_paused {
                return self.runner.control_fails(&control).map_err(Some);
            }
            let failed = first.take().map_or_else(|| self.fails(schedule), Ok).map_err(Some)?;
            if failed { Ok(true) } else { Err(None) }
        });
        match compared {
            Ok(comparison) if comparison.confirmed => Ok(Ok(comparison)),
            Ok(_) => Ok(Err(Verdict::Innocent)),
            Err(None) => Ok(Err(Verdict::Unsteady)),
            Err(Some(stop)) => Err(stop),
        }
    }

    fn explain(
        &mut self,
        schedule: Schedule,
        sample: Outcome,
        mut seen: Observations,
        comparison: Comparison,
    ) -> Box<Race> {
        let tests = if schedule.company.is_empty() {
            std::slice::from_ref(&schedule.test)
        } else {
            &schedule.company
        };
        let tests: Vec<String> = tests.iter().map(|&test| self.runner.name(test).into()).collect();
        let mut failed =
            recording(&sample).and_then(|recording| Failed::new(recording, &tests, self.passed));
        seen.other_test = schedule.others().next().map(|other| self.runner.name(other).into());
        if let Some(failed) = &mut failed {
            failed.fails_at_start = seen.fails_at_start == Some(true);
            let failed = &*failed;
            let deed = |step| format!("{} {}", failed.who_did(step), words::outcome(step));
            (seen.shape, seen.shared) = (failed.shape(), failed.shared_state());
            seen.shared_file = failed.shared_file().filter(|_| seen.other_test.is_some());
            seen.expired = failed.expired().map(deed);
            seen.slept = failed.slept().map(deed);
            seen.early_look = failed.early_look().map(deed);
            seen.look_was_waiting = failed.early_look().is_some_and(|look| {
                let was_polled = seen.polled.contains(&look.call.target);
                // A long sleep after the look is the time that the test gives the rest of the work.
                (is_channel(look) || seen.slept.is_none() || was_polled)
                    && failed.sleep_after(look) <= self.runner.tolerance_millis()
            });
            // The other side may have been quicker in this run than in those that measured.
            if seen.smallest_ms <= self.runner.tolerance_millis() && seen.in_all_ms.is_none() {
                let held_ms = (failed.hold.ended - failed.hold.began) / 1000;
                seen.smallest_ms = seen.smallest_ms.min(held_ms.max(1));
            }
            seen.alone = failed.is_alone();
            let locked_out =
                schedule.origin().map(|test| failed.locked_out(test, seen.smallest_ms));
            seen.locked_out_ms =
                locked_out.filter(|&millis| millis > self.runner.tolerance_millis());
            seen.has_clash =
                failed.clash().is_some() && !failed.has_deadline_near(seen.smallest_ms);
            seen.was_overtaken = failed.was_overtaken();
            let kept_back = schedule.company.is_empty().then(|| failed.kept_back_ms());
            seen.kept_back_ms = kept_back.filter(|&millis| millis > self.runner.tolerance_millis());
            let waited = seen.locked_out_ms.max(seen.kept_back_ms);
            seen.smallest_ms = seen.smallest_ms.max(waited.unwrap_or(0));
        }
        let root = match &self.runner.hunt.known.head.source {
            Source::Cargo { workspace, .. } => workspace,
            Source::Command { directory, .. } => directory,
        };
        let (nature, mut reasons) = classify(&seen, self.runner.tolerance_millis());
        let message = sample.failure().map_or("", |failure| &failure.message);
        let fix = advice::fix(&schedule, nature, &seen, message);
        failed.iter_mut().for_each(|it| it.is_time_budget = nature == Nature::TimeBudget);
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
            source: failed
                .as_ref()
                .and_then(|failed| self.sources.of(failed.hold, failed.step, root)),
            lanes: failed.as_ref().map(Failed::lanes).unwrap_or_default(),
        };
        Box::new(Race { schedule, sample, comparison, evidence, fix, first_failed_run: 1 })
    }
}

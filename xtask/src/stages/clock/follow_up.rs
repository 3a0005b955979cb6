//! From a run that failed at some time to a finding, confirmed against a time at which it passes.

use super::calendar::{self, Moment, Setting};
use super::pattern::{self, Pattern};
use super::{moments, obstacle, recorded, words};
use crate::exec::Stop;
use crate::hunt::{Confirmed, Cost, Hunt, Knowledge, TestId};
use crate::model::{
    Clock, ClockUse, Failure, Family, Origin, Outcome, Provocation, Quirk, Recipe, StageId, Trial,
};
use crate::stages::investigate::significance;
use crate::stages::source::SourceLines;
use crate::stats::compare;
use chrono::TimeDelta;

/// A test that fails from this soon on compares the clock with a time that the hunt cannot move,
/// such as that of its build. On that day it would have a new one.
const TIED_TO_TODAY: TimeDelta = TimeDelta::days(2);

/// What programs say when time has gone backwards, in lower case.
const NEGATIVE_TIME: [&str; 6] = [
    "systemtimeerror",
    "backward",
    "later than self",
    "with overflow",
    "overflow when",
    "outofrange",
];

/// A time at which the test passes.
pub(super) fn good_moment(known: &Knowledge, test: TestId) -> Moment {
    let needed = known.tests[test].needs.iter().find_map(Provocation::clock);
    needed.map_or_else(calendar::now, |clock| calendar::from_micros(clock.unix_micros))
}

/// Whether a failure under this setting says something about the test.
///
/// A step back fails many a sound test: one that checks a timestamp against reads before and after
/// it, or sleeps so that two differ. So it counts only where a length of time has come out
/// negative, or where a test that never waits gets a wrong value.
pub(super) fn counts(setting: Setting, failure: &Failure, seen: ClockUse) -> bool {
    let message = failure.message.to_lowercase();
    !matches!(setting.quirk, Quirk::StepsBackAtRead(_))
        || NEGATIVE_TIME.iter().any(|sign| message.contains(sign))
        || message.contains("left == right") && !seen.sleeps
}

/// Whether the test has a finding of this family for the same failure.
pub(super) fn is_known(known: &Knowledge, test: TestId, failure: &Failure) -> bool {
    known.tests[test].findings.iter().any(|it| it.has_clock() && it.failure.has_root_of(failure))
}

fn trial(known: &Knowledge, test: TestId, setting: Setting) -> Trial {
    Trial { backtraces: false, ..known.trial(test, setting.provocations()) }
}

/// For the search, in which a test that sleeps has its waits skipped.
pub(super) fn quick_trial(known: &Knowledge, test: TestId, setting: Setting) -> Trial {
    let provocations = setting.provocations().into_iter().chain(known.virtual_time(&[test]));
    Trial { backtraces: false, ..known.trial(test, provocations) }
}

/// Records a finding if the time is the cause, and says whether it is.
pub(super) fn investigate(
    hunt: &mut Hunt,
    test: TestId,
    failed: Setting,
    good: Moment,
) -> Result<bool, Stop> {
    let first_failed_run = hunt.known.tests[test].runs_in(StageId::Clock).max(1);
    // In real time and alone. Twice, since the search takes every failure at its word.
    for _ in 0..2 {
        if !hunt.run_alone(&trial(&hunt.known, test, failed))?.failed() {
            return Ok(false);
        }
    }
    let repeats = if hunt.known.tests[test].by_chance.is_some() { 3 } else { 1 };
    let found = pattern::find(failed, good, |setting| {
        for _ in 0..repeats {
            if !hunt.run_alone(&quick_trial(&hunt.known, test, setting))?.failed() {
                return Ok(false);
            }
        }
        Ok::<_, Stop>(true)
    })?;
    let Some((pattern, setting)) = found else { return Ok(false) };
    let today = calendar::now();
    let days_around_today = (today - TimeDelta::days(1)).date()..=(today + TIED_TO_TODAY).date();
    if matches!(pattern, Pattern::Expiry(day) if days_around_today.contains(&day) && good > today - TimeDelta::days(1))
    {
        let reason =
            "it compares the clock with a time from outside the run, such as that of its build";
        hunt.known.tests[test].skip("later dates", None, reason);
        return Ok(false);
    }

    let control = Setting { at: good, quirk: Quirk::ReachedAtRead(1), ..setting };
    let comparison = compare(significance(&hunt.known, test), 1, |with| {
        let trial = trial(&hunt.known, test, if with { setting } else { control });
        Ok::<_, Stop>(hunt.run_alone(&trial)?.failed())
    })?;
    if !comparison.confirmed {
        return Ok(false);
    }
    // Only the full limit tells a hang from a test that the tracer slows down.
    let with = hunt.known.patient(hunt.known.trial(test, setting.provocations()));
    let mut sample = hunt.run_alone(&Trial { record: true, ..with.clone() })?;
    let read = sample.trace.as_mut().and_then(|trace| trace.clock_read.take());
    if !sample.failed() {
        sample = hunt.run_alone(&with)?;
    }
    if !sample.failed() {
        return Ok(false);
    }
    let mut draft = words::draft(&pattern, setting.in_zone, today, first_failed_run);
    let source = read.and_then(|stack| SourceLines::default().of_stack(&hunt.known, &stack));
    draft.origin = source.map(|source| Origin { label: "the clock is read here".into(), source });
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: trial(&hunt.known, test, control).provocations,
    };
    hunt.known.record(test, draft, Confirmed { comparison, recipe, sample });
    Ok(true)
}

/// For a test that has failed every run: whether that is because of today's date or time. It then
/// has a finding, and the rest of the hunt runs it on a day on which it passes.
pub(in crate::stages) fn passes_on_another_day(
    hunt: &mut Hunt,
    test: TestId,
    failed: &Outcome,
) -> Result<bool, Stop> {
    if !hunt.known.chosen.has(Family::Clock) || failed.hung {
        return Ok(false);
    }
    let today = calendar::now();
    let ran = hunt.run_alone(&recorded(&hunt.known, test))?;
    let seen = ran.trace.as_ref().and_then(|trace| trace.recording.clock).unwrap_or_default();
    if !ran.failed() || seen.reads == 0 || obstacle(&hunt.known, test, seen).is_some() {
        return Ok(false);
    }
    for day in moments::other_days(today) {
        let ran = hunt.run_alone(&trial(&hunt.known, test, Setting::at(day)))?;
        if !ran.passed() {
            continue;
        }
        // Until it has a baseline, this bounds the runs of the search.
        hunt.known.tests[test].usual = Some(Cost::of(&ran));
        if !investigate(hunt, test, Setting::at(today), day)? {
            hunt.known.tests[test].usual = None;
            return Ok(false);
        }
        let clock = Clock { unix_micros: day.and_utc().timestamp_micros(), quirk: None };
        hunt.known.tests[test].needs.push(Provocation::Clock(clock));
        hunt.known.tests[test].forget_plain_failures();
        hunt.known.set_passes(test, Cost::of(&ran));
        return Ok(true);
    }
    Ok(false)
}

//! From one time at which a test fails to all the times at which it does.
//!
//! It is a function of "run it with this setting: did it fail?".

use super::calendar::{self, Moment, Setting, midnight};
use super::moments::HORIZON;
use crate::model::Quirk;
use chrono::{Datelike, Months, NaiveDate, TimeDelta};
use std::ops::Range;

/// A stretch of time that comes round again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cycle {
    Second,
    Minute,
    Hour,
    Day,
    Week,
}

impl Cycle {
    const ALL: [Cycle; 5] = [Cycle::Second, Cycle::Minute, Cycle::Hour, Cycle::Day, Cycle::Week];

    /// Its length, and how exactly a part of it is measured.
    fn measures(self) -> (TimeDelta, TimeDelta) {
        match self {
            Cycle::Second => (TimeDelta::seconds(1), TimeDelta::milliseconds(1)),
            Cycle::Minute => (TimeDelta::minutes(1), TimeDelta::seconds(1)),
            Cycle::Hour => (TimeDelta::hours(1), TimeDelta::minutes(1)),
            Cycle::Day => (TimeDelta::days(1), TimeDelta::minutes(1)),
            Cycle::Week => (TimeDelta::weeks(1), TimeDelta::hours(1)),
        }
    }
}

/// The times at which a test fails. Moments in it are local.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pattern {
    Coarse,
    StepsBack,
    /// The clock reads a whole second, to the last digit.
    WholeSecond,
    /// A new one of these begins between two reads.
    Crossing(Cycle),
    CrossingMonth,
    CrossingYear,
    /// In the same part of each cycle as this.
    Every(Cycle, Range<Moment>),
    /// Around a change of daylight saving, or for all the time from one to the next.
    DaylightSaving(Range<Moment>),
    /// In this part of the calendar, and on these dates too, which have its day of the month.
    Dates(Range<Moment>, Vec<NaiveDate>),
    /// From this day on.
    Expiry(NaiveDate),
}

/// The pattern that `failed` is part of, and the plainest setting that shows it. The test passes at
/// `good`. `None` if the time is not the cause.
pub(super) fn find<E>(
    failed: Setting,
    good: Moment,
    fails: impl FnMut(Setting) -> Result<bool, E>,
) -> Result<Option<(Pattern, Setting)>, E> {
    let mut search = Search { failed, good, fails };
    if failed.in_zone && (search.fails)(Setting { in_zone: false, ..failed })? {
        search.failed.in_zone = false;
    }
    // Then it is the zone alone, or the tracer, and either is for another stage.
    if search.fails_at(good)? {
        return Ok(None);
    }
    let pattern = match failed.quirk {
        Quirk::Coarse => Some(Pattern::Coarse),
        Quirk::StepsBackAtRead(_) => Some(Pattern::StepsBack),
        Quirk::ReachedAtRead(1) => Some(search.of_moments()?),
        Quirk::ReachedAtRead(_) => search.of_crossings()?,
    };
    Ok(pattern.map(|pattern| (pattern, search.failed)))
}

struct Search<F> {
    failed: Setting,
    good: Moment,
    fails: F,
}

impl<E, F: FnMut(Setting) -> Result<bool, E>> Search<F> {
    fn fails_at(&mut self, at: Moment) -> Result<bool, E> {
        (self.fails)(Setting { at, quirk: Quirk::ReachedAtRead(1), ..self.failed })
    }

    /// Takes `setting` for the failed one, if it fails.
    fn moves_to(&mut self, setting: Setting) -> Result<bool, E> {
        let fails = (self.fails)(setting)?;
        if fails {
            self.failed = setting;
        }
        Ok(fails)
    }

    /// The failed moment's place in the `nth` cycle after the good one, by local time.
    fn in_cycle(&self, cycle: Cycle, nth: i32) -> Setting {
        let (length, at) = (cycle.measures().0, self.failed.at);
        let micros = |span: TimeDelta| span.num_microseconds().unwrap_or(1);
        let ahead = TimeDelta::microseconds(micros(at - self.good).rem_euclid(micros(length)));
        let moved = self.good + ahead + length * nth;
        self.failed.moved_to(moved + self.failed.offset(at) - self.failed.offset(moved))
    }

    fn of_crossings(&mut self) -> Result<Option<Pattern>, E> {
        let at = self.failed.at;
        for side in [at, at - TimeDelta::milliseconds(50)] {
            if self.moves_to(Setting { at: side, quirk: Quirk::ReachedAtRead(1), ..self.failed })? {
                return self.of_moments().map(Some);
            }
        }
        if self.moves_to(self.in_cycle(Cycle::Second, 0))? {
            // A second that passes between two reads is for the pauses to find, and to weigh.
            let inexact = self.failed.moved_to(self.failed.at + TimeDelta::microseconds(37_123));
            return Ok((!(self.fails)(inexact)?).then_some(Pattern::WholeSecond));
        }
        for cycle in [Cycle::Minute, Cycle::Hour, Cycle::Day] {
            // Later in the cycle above, so that a new one of those does not begin as well.
            let mut plain = (0..3).map(|nth| self.in_cycle(cycle, nth));
            let begins_more = |it: &Setting| begins_the_next(cycle, it.at + it.offset(it.at));
            let plain = plain.find(|it| !begins_more(it)).unwrap_or(self.failed);
            if self.moves_to(plain)? {
                return Ok(Some(Pattern::Crossing(cycle)));
            }
        }
        Ok(Some(match self.moves_to(self.failed.moved_to(at + Months::new(1)))? {
            true => Pattern::CrossingMonth,
            false => Pattern::CrossingYear,
        }))
    }

    fn of_moments(&mut self) -> Result<Pattern, E> {
        /// So many cycles later, one stretch of the calendar is unlikely to hold both.
        const FAR_APART: i32 = 19;
        if let Some(first_day) = self.expiry()? {
            self.failed.at = midnight(first_day) + TimeDelta::days(1) + calendar::time(12, 34, 46);
            return Ok(Pattern::Expiry(first_day));
        }
        for cycle in Cycle::ALL {
            let later = self.in_cycle(cycle, FAR_APART);
            if !(self.fails)(later)? || !self.moves_to(self.in_cycle(cycle, 0))? {
                continue;
            }
            let is_whole = self.failed.at.and_utc().timestamp_subsec_nanos() == 0;
            if cycle == Cycle::Second
                && is_whole
                && !self.fails_at(self.failed.at + TimeDelta::microseconds(401))?
            {
                return Ok(Pattern::WholeSecond);
            }
            let (length, step) = cycle.measures();
            return Ok(Pattern::Every(cycle, self.window(step, length).map(|it| self.local(it))?));
        }
        // The next time that it happens says more than one that is years ahead.
        let at = self.failed.at;
        let soonest = calendar::next(self.good, at.month(), at.day()).date().and_time(at.time());
        if soonest < at {
            self.moves_to(self.failed.moved_to(soonest))?;
        }
        let window = self.window(TimeDelta::hours(1), TimeDelta::days(366))?;
        let around = window.start - TimeDelta::days(1)..window.end + TimeDelta::days(1);
        let mut changes =
            [around.start.year(), around.end.year()].into_iter().flat_map(calendar::changes);
        if self.failed.in_zone && changes.any(|change| around.contains(&change)) {
            return Ok(Pattern::DaylightSaving(self.local(window)));
        }
        let (at, mut others) = (self.failed.at, Vec::new());
        for other in (1..12).map(|months| at + Months::new(months)) {
            if other.day() == at.day() && !window.contains(&other) && self.fails_at(other)? {
                others.push((other + self.failed.offset(other)).date());
            }
        }
        Ok(Pattern::Dates(self.local(window), others))
    }

    /// The first day of those on which it fails for good, if there are such.
    fn expiry(&mut self) -> Result<Option<NaiveDate>, E> {
        // The good date and time in a later year, and then another date, weekday and time.
        let far = self.good + HORIZON + Months::new(12);
        let other = calendar::plain_day(far + Months::new(5)) + calendar::time(9, 17, 23);
        if self.failed.at < self.good || !self.fails_at(far)? || !self.fails_at(other)? {
            return Ok(None);
        }
        let eve = midnight(self.good.date()) - TimeDelta::days(1) + calendar::time(23, 59, 30);
        let days = (self.failed.at - eve).num_days() as i32 + 1;
        // It may fail in some years to come, and at the failed moment for another reason.
        let soon_after =
            calendar::plain_day(self.failed.at + Months::new(2)) + calendar::time(14, 17, 23);
        if !self.fails_at(soon_after)? {
            return Ok(None);
        }
        let first = bisect(0, days, |day| self.fails_at(eve + TimeDelta::days(day.into())))?;
        Ok(Some((eve + TimeDelta::days(first.into())).date()))
    }

    /// The failing moments around the failed one, from the first of them to the first that passes.
    fn window(&mut self, step: TimeDelta, longest: TimeDelta) -> Result<Range<Moment>, E> {
        let (at, most) =
            (self.failed.at, (longest.num_milliseconds() / step.num_milliseconds()) as i32);
        let mut first_pass = |step: TimeDelta| {
            let mut passes = |steps| Ok(!self.fails_at(at + step * steps)?);
            let (mut failing, mut far) = (0, 1);
            while far < most && !passes(far)? {
                (failing, far) = (far, (far * 2).min(most));
            }
            bisect(failing, far, passes)
        };
        Ok(at - step * (first_pass(-step)? - 1)..at + step * first_pass(step)?)
    }

    fn local(&self, window: Range<Moment>) -> Range<Moment> {
        window.start + self.failed.offset(window.start)..window.end + self.failed.offset(window.end)
    }
}

/// Whether `moment`, at which a cycle begins, is also the start of the next greater unit.
fn begins_the_next(cycle: Cycle, moment: Moment) -> bool {
    use chrono::Timelike;
    match cycle {
        Cycle::Minute => moment.minute() == 0,
        Cycle::Hour => moment.hour() == 0,
        _ => moment.day() == 1,
    }
}

/// The first number after `no` for which `holds`, given that it does for `yes`.
fn bisect<E>(
    mut no: i32,
    mut yes: i32,
    mut holds: impl FnMut(i32) -> Result<bool, E>,
) -> Result<i32, E> {
    while yes - no > 1 {
        let middle = no.midpoint(yes);
        *if holds(middle)? { &mut yes } else { &mut no } = middle;
    }
    Ok(yes)
}

//! A run's time as the search passes it around, and the calendar arithmetic for it.

use crate::model::{Clock, Provocation, Quirk};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Weekday};
use std::time::SystemTime;

/// In UTC, unless it is said to be local.
pub(super) type Moment = NaiveDateTime;

/// A zone with daylight saving, and the condition that sets it.
pub(super) const ZONE: &str = "America/Los_Angeles";
const ZONE_CONDITION: &str = "zone-west";

/// A part of a second that is nothing special: it has no zero at either end, and leaves a quick
/// test time to finish within the second.
pub(super) const PLAIN_FRACTION: TimeDelta = TimeDelta::microseconds(312_347);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Setting {
    pub(super) at: Moment,
    pub(super) quirk: Quirk,
    /// Whether `TZ` is [`ZONE`], and not the machine's own.
    pub(super) in_zone: bool,
}

impl Setting {
    /// The first read of the clock gets exactly this.
    pub(super) fn at(at: Moment) -> Setting {
        Setting { at, quirk: Quirk::ReachedAtRead(1), in_zone: false }
    }

    pub(super) fn moved_to(self, at: Moment) -> Setting {
        Setting { at, ..self }
    }

    pub(super) fn provocations(self) -> Vec<Provocation> {
        let clock =
            Clock { unix_micros: self.at.and_utc().timestamp_micros(), quirk: Some(self.quirk) };
        let zone = self.in_zone.then(|| Provocation::Condition(ZONE_CONDITION.to_owned()));
        zone.into_iter().chain([Provocation::Clock(clock)]).collect()
    }

    /// How far the run's local time is ahead of UTC at `moment`. The machine's own zone counts as UTC.
    pub(super) fn offset(self, moment: Moment) -> TimeDelta {
        let [spring, autumn] = changes(moment.year());
        match self.in_zone {
            false => TimeDelta::zero(),
            true => TimeDelta::hours(if (spring..autumn).contains(&moment) { -7 } else { -8 }),
        }
    }
}

/// The real time, at a plain part of its second.
pub(super) fn now() -> Moment {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    from_micros(seconds as i64 * 1_000_000) + PLAIN_FRACTION
}

pub(super) fn from_micros(unix_micros: i64) -> Moment {
    DateTime::from_timestamp_micros(unix_micros).unwrap_or_default().naive_utc()
}

/// When [`ZONE`] goes to summer time and back, by the rule that it has had since 2007.
pub(super) fn changes(year: i32) -> [Moment; 2] {
    [(3, 2, 10), (11, 1, 9)].map(|(month, nth, hour)| {
        let sunday = NaiveDate::from_weekday_of_month_opt(year, month, Weekday::Sun, nth);
        midnight(sunday.unwrap_or_default()) + TimeDelta::hours(hour)
    })
}

pub(super) fn midnight(date: NaiveDate) -> Moment {
    date.into()
}

/// The start of the next day with this date, after `today`.
pub(super) fn next(today: Moment, month: u32, day: u32) -> Moment {
    // Leap days are at most eight years apart.
    let dates =
        (0..=8).filter_map(|ahead| NaiveDate::from_ymd_opt(today.year() + ahead, month, day));
    dates.map(midnight).find(|&start| start > today).unwrap_or(today)
}

/// The Wednesday in the middle of the month of `moment`.
pub(super) fn plain_day(moment: Moment) -> Moment {
    let third =
        NaiveDate::from_weekday_of_month_opt(moment.year(), moment.month(), Weekday::Wed, 3);
    midnight(third.unwrap_or_default())
}

/// A time of day, at a plain part of its second.
pub(super) fn time(hours: i64, minutes: i64, seconds: i64) -> TimeDelta {
    TimeDelta::seconds((hours * 60 + minutes) * 60 + seconds) + PLAIN_FRACTION
}

//! The times at which programs break, likeliest first.

use super::calendar::{self, Moment, Setting, midnight, next, plain_day, time};
use crate::model::Quirk;
use chrono::{Datelike, Months, TimeDelta};

/// Beyond a certificate that was made for ten years, and beyond January 2038. What fails only
/// later than that is nobody's concern yet.
pub(super) const HORIZON: Months = Months::new(12 * 12);

/// How many of [`all`] the plan tries at most.
pub(super) const IN_PLAN: usize = 6;

/// Of a test's reads, the clock acts on this many at the start, and on the last.
const FIRST_READS: u32 = 5;

/// For a test that reads the clock `reads` times. `has_zone` says that it may look at `TZ`.
pub(super) fn all(today: Moment, reads: u32, has_zone: bool) -> Vec<Setting> {
    let (at, noon, days) = (Setting::at, time(12, 34, 46), TimeDelta::days);
    let in_zone = |at| Setting { in_zone: true, ..Setting::at(at) };
    let new_year = next(today, 1, 1);
    let leap_day = next(today, 2, 29);
    let plain = plain_day(today + Months::new(1));
    let [spring, autumn] = calendar::changes(today.year() + 1);
    let local_new_year = new_year - in_zone(new_year).offset(new_year);
    let crossing = |at, read| Setting { quirk: Quirk::ReachedAtRead(read), ..Setting::at(at) };
    let with = |quirk| Setting { quirk, ..at(today) };

    let mut all = vec![
        // The start of a second, a day, a month and a year, with every number of one digit.
        at(new_year),
        // The end of each of those, and years ahead.
        at(new_year + HORIZON - days(1) + time(23, 59, 30)),
        crossing(new_year, 2),
        with(Quirk::Coarse),
        // A day of 23 hours, and one hour ago was another offset.
        in_zone(spring + time(0, 20, 0)),
        at(leap_day + noon),
        with(Quirk::StepsBackAtRead(2)),
        // For a test that fails years ahead for another reason.
        at(new_year - days(1) + time(23, 59, 30)),
        // A day that neither the month before nor the one after has.
        at(next(today, 3, 31) + noon),
        at(next(today, 1, 30) + noon),
        at(leap_day - days(1) + noon),
        at(leap_day + days(1) + time(1, 5, 7)),
        at(plain + time(0, 0, 20)),
        // Less than a tenth of a second, which is where padding is forgotten.
        at(plain + TimeDelta::hours(12) + TimeDelta::microseconds(7_301)),
        at(plain + time(15, 59, 59) - calendar::PLAIN_FRACTION + TimeDelta::microseconds(999_700)),
        // The hour that comes twice, both times, and the hour before the gap.
        in_zone(autumn - time(0, 30, 0)),
        in_zone(autumn + time(0, 30, 0)),
        in_zone(spring - time(0, 30, 0)),
        // A day later or earlier is a time that does not exist.
        in_zone(spring - days(1) + time(0, 30, 0)),
        in_zone(spring + days(1) - time(0, 30, 0)),
        in_zone(local_new_year + time(0, 0, 20)),
        in_zone(local_new_year - time(0, 0, 30)),
        Setting { in_zone: true, ..crossing(local_new_year, 2) },
    ];
    // From Friday to Monday, at other hours.
    all.extend((2..=5).map(|day| at(plain + days(day) + time(day * 5 - 4, 41, 13))));
    let later_reads = (3..=reads.min(FIRST_READS)).chain((reads > FIRST_READS).then_some(reads));
    all.extend(
        later_reads.flat_map(|read| [crossing(new_year, read), with(Quirk::StepsBackAtRead(read))]),
    );

    let needs_two_reads = |it: &Setting| it.quirk != Quirk::ReachedAtRead(1);
    all.retain(|it| (has_zone || !it.in_zone) && (reads > 1 || !needs_two_reads(it)));
    all
}

/// Any moment of the next four years, which have each date on some day.
pub(super) fn random(today: Moment, has_zone: bool, rng: &mut fastrand::Rng) -> Setting {
    const MICROS: i64 = 4 * 366 * 86_400 * 1_000_000;
    let at = today + TimeDelta::microseconds(rng.i64(0..MICROS));
    Setting { in_zone: has_zone && rng.bool(), ..Setting::at(at) }
}

/// Days with nothing special about them, for a test that fails today. Those in the past are for one
/// that has expired.
pub(super) fn other_days(today: Moment) -> [Moment; 5] {
    let day = |month: Moment, hour| plain_day(month) + time(hour, 34, 46);
    let first = midnight(today.date());
    [
        day(first + Months::new(2), 14),
        day(first + Months::new(7), 10),
        day(first - Months::new(1), 11),
        day(first - Months::new(16), 13),
        day(first - Months::new(66), 15),
    ]
}

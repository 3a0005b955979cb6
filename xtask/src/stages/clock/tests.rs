//! The search and its words, on tests that exist only as functions of the time.

use super::calendar::{Moment, Setting};
use super::{moments, pattern, words};
use crate::model::{Quirk, Severity};
use chrono::{Datelike, Months, NaiveDate, TimeDelta, Timelike, Weekday};
use proptest::prelude::*;

fn moment(text: &str) -> Moment {
    text.parse::<Moment>().unwrap() + super::calendar::PLAIN_FRACTION
}

const TODAY: &str = "2026-10-07T15:21:44";

/// What a hunt says of a test that reads the clock twice, and `fails` for the two local times.
fn hunt_on(today: Moment, fails: impl Fn(Moment, Moment) -> bool) -> Option<(Severity, String)> {
    let run = |setting: Setting| {
        let micros = TimeDelta::microseconds;
        let reads = match setting.quirk {
            Quirk::ReachedAtRead(1) => [setting.at, setting.at + micros(20)],
            Quirk::ReachedAtRead(_) => [setting.at - micros(100_000), setting.at],
            Quirk::Coarse => [setting.at; 2],
            Quirk::StepsBackAtRead(_) => [setting.at, setting.at - micros(1_000_000)],
        };
        let [first, second] = reads.map(|read| read + setting.offset(read));
        Ok::<_, ()>(fails(first, second))
    };
    let failing = moments::all(today, 2, true).into_iter().filter(|&it| run(it) == Ok(true));
    let failing = failing.filter(|it| !matches!(it.quirk, Quirk::StepsBackAtRead(_)));
    let (pattern, setting) =
        failing.filter_map(|it| pattern::find(it, today, run).unwrap()).next()?;
    assert_eq!(run(setting), Ok(true), "the replay of {pattern:?} passes");
    let draft = words::draft(&pattern, setting.in_zone, today, 1);
    Some((draft.severity, draft.trigger))
}

fn trigger(fails: impl Fn(Moment) -> bool) -> String {
    hunt_on(moment(TODAY), |now, _| fails(now)).unwrap().1
}

#[test]
fn a_part_of_each_cycle_is_named_by_its_edges() {
    assert_eq!(
        trigger(|now| (now - TimeDelta::minutes(10)).date() != now.date()),
        "the time of day is from 00:00 to 00:10 UTC, after midnight"
    );
    assert_eq!(
        trigger(|now| now.hour() == 23),
        "the time of day is from 23:00 to 00:00 UTC, before midnight"
    );
    assert_eq!(trigger(|now| now.minute() == 59), "the time is minute 59 of any hour");
    assert_eq!(
        trigger(|now| now.second() < 10),
        "the time is from second 0 to second 9 of any minute"
    );
    assert_eq!(
        trigger(|now| now.nanosecond() < 100_000_000),
        "the clock's fraction of a second is under 100 ms, just after a whole second"
    );
    assert_eq!(
        trigger(|now| matches!(now.weekday(), Weekday::Sat | Weekday::Sun)),
        "the day of the week is Saturday or Sunday (UTC)"
    );
}

#[test]
fn dates_are_named_with_their_place_in_the_calendar() {
    assert_eq!(
        trigger(|now| now.with_year(now.year() + 1).is_none()),
        "the date is 29 February 2028 (UTC), a leap day"
    );
    assert_eq!(
        trigger(|now| now.iso_week().year() != now.year()),
        "the date is from 1 January 2027 to 3 January 2027 (UTC), at the turn of the year"
    );
    assert_eq!(
        trigger(|now| (now + TimeDelta::days(1)).year() != now.year()),
        "the date is 31 December 2026 (UTC), at the turn of the year"
    );
    assert_eq!(
        trigger(|now| now.day() == 1),
        "the date is 1 January 2027 (UTC), at the start of a month, or day 1 of any other month"
    );
    assert_eq!(
        trigger(|now| (now + Months::new(1)).day() != now.day()),
        "the date is 31 March 2027 (UTC), at the end of a month, or day 31 of May, August, October or January"
    );
}

#[test]
fn a_boundary_between_two_reads_is_named_unless_any_second_will_do() {
    let trigger =
        |differ: fn(Moment, Moment) -> bool| hunt_on(moment(TODAY), differ).map(|it| it.1);
    assert_eq!(
        trigger(|a, b| a.date() != b.date()).unwrap(),
        "midnight UTC passes between two reads of the clock"
    );
    assert_eq!(
        trigger(|a, b| a.hour() != b.hour()).unwrap(),
        "a new hour begins between two reads of the clock"
    );
    assert!(trigger(|a, b| a.month() != b.month()).unwrap().starts_with("a new month"));
    assert!(trigger(|a, b| a.year() != b.year()).unwrap().starts_with("a new year"));
    assert_eq!(trigger(|a, b| a.second() != b.second()), None);
}

#[test]
fn what_needs_an_unusual_machine_is_a_note() {
    let (severity, trigger) = hunt_on(moment(TODAY), |a, b| a == b).unwrap();
    assert!(severity == Severity::Note && trigger.contains("coarse"), "{trigger}");
    let (severity, trigger) = hunt_on(moment(TODAY), |now, _| now.nanosecond() == 0).unwrap();
    assert!(severity == Severity::Note && trigger.contains("whole second"), "{trigger}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_expiry_is_found_to_the_day_on_any_day(today in 0..1500_i64, left in 3..4300_i64, second in 0..86_000_i64) {
        let today = moment(TODAY) + TimeDelta::days(today);
        let day: NaiveDate = today.date() + TimeDelta::days(left);
        let end = Moment::from(day) + TimeDelta::seconds(second);
        let (severity, trigger) = hunt_on(today, |now, _| now > end).unwrap();
        prop_assert_eq!(trigger, format!("it will fail from {day}, and on every later date"));
        prop_assert!(left == 366 || (severity == Severity::Error) == (left < 366));
    }
}

//! What a finding says about a pattern, and whether it is an error.

use super::calendar::{Moment, ZONE};
use super::pattern::{Cycle, Pattern};
use crate::hunt::Draft;
use crate::model::{Kind, Quirk, Severity};
use chrono::{Datelike, Months, NaiveDate, TimeDelta, Timelike};
use std::ops::Range;

/// What expires within this time is an error. Anything later is a note until then.
const SOON: Months = Months::new(12);

const FIXED_TIME: &str = "Pass the time in, and give the test a fixed one. If the code is wrong at \
    such a time, keep that time as a test case.";
const READ_ONCE: &str =
    "Read the clock once and pass that value on, or give the test a fixed time.";
const RENEW: &str = "Make the certificate or other dated input when the test runs, or check it \
    against a fixed time.";

pub(super) fn draft(
    pattern: &Pattern,
    in_zone: bool,
    today: Moment,
    first_failed_run: u64,
) -> Draft {
    let zone = if in_zone { format!("in {ZONE}") } else { "UTC".to_owned() };
    let crossing = |what: &str| format!("{what} between two reads of the clock");
    let (cause, trigger, fix) = match pattern {
        Pattern::Coarse => (
            "coarse",
            format!(
                "the wall clock is coarse: two reads within one {} ms tick are equal",
                Quirk::TICK_MILLIS
            ),
            "Do not count on timestamps to differ. Add a counter to the key, or compare with `<=`.",
        ),
        Pattern::StepsBack => (
            "step",
            format!(
                "the wall clock steps back by {} s between two reads, as NTP may make it",
                Quirk::STEP_SECONDS
            ),
            "Measure with `Instant`, order by a counter, or handle the error of `duration_since`.",
        ),
        Pattern::WholeSecond => (
            "second",
            "the clock reads a whole second exactly, with no fraction".into(),
            FIXED_TIME,
        ),
        Pattern::Crossing(Cycle::Day) => {
            ("crossing", crossing(&format!("midnight {zone} passes")), READ_ONCE)
        }
        Pattern::Crossing(cycle) => {
            ("crossing", crossing(&format!("a new {cycle:?} begins").to_lowercase()), READ_ONCE)
        }
        Pattern::CrossingMonth => {
            ("crossing", crossing(&format!("a new month begins, at midnight {zone},")), READ_ONCE)
        }
        Pattern::CrossingYear => {
            ("crossing", crossing(&format!("a new year begins, at midnight {zone},")), READ_ONCE)
        }
        Pattern::Every(Cycle::Second, window) => ("second", part_of_a_second(window), FIXED_TIME),
        Pattern::Every(Cycle::Week, window) => ("date", part_of_a_week(window, &zone), FIXED_TIME),
        Pattern::Every(cycle, window) => {
            ("time of day", part_of_a_day(*cycle, window, &zone), FIXED_TIME)
        }
        Pattern::DaylightSaving(window) => (
            "daylight saving",
            format!(
                "daylight saving changes the offset of {ZONE}: it fails {}, local time",
                hours(window)
            ),
            "Calculate in UTC, or by calendar days in the zone: a local day can have 23 or 25 hours. \
             Give the test a fixed time and zone.",
        ),
        Pattern::Dates(window, others) => ("date", dates(window, others, &zone), FIXED_TIME),
        Pattern::Expiry(day) if *day <= today.date() => (
            "expiry",
            format!("something has expired: it has failed since {day}, and passes before"),
            RENEW,
        ),
        Pattern::Expiry(day) => {
            ("expiry", format!("it will fail from {day}, and on every later date"), RENEW)
        }
    };
    let draft = Draft::error(
        Kind::Environment,
        &format!("clock: {cause}"),
        &trigger,
        fix,
        first_failed_run,
    );
    // The first three need an unusual machine, or one run in a billion.
    let is_note = match pattern {
        Pattern::Coarse | Pattern::StepsBack | Pattern::WholeSecond => true,
        Pattern::Expiry(day) => *day > (today + SOON).date(),
        _ => false,
    };
    Draft { severity: if is_note { Severity::Note } else { Severity::Error }, ..draft }
}

fn part_of_a_second(window: &Range<Moment>) -> String {
    let millis = |moment: Moment| moment.and_utc().timestamp_subsec_millis();
    match (millis(window.start), (window.end - window.start).num_milliseconds()) {
        (0, length) => format!(
            "the clock's fraction of a second is under {length} ms, just after a whole second"
        ),
        (from, length) => format!(
            "the clock's fraction of a second is from {from} to {} ms",
            i64::from(from) + length
        ),
    }
}

fn part_of_a_day(cycle: Cycle, Range { start, end }: &Range<Moment>, zone: &str) -> String {
    let numbers = |unit: &str, of: &str, from: u32, to: u32| match (to + 59) % 60 {
        last if last == from => format!("the time is {unit} {from} of any {of}"),
        last => format!("the time is from {unit} {from} to {unit} {last} of any {of}"),
    };
    match cycle {
        Cycle::Minute => numbers("second", "minute", start.second(), end.second()),
        Cycle::Hour => numbers("minute", "hour", start.minute(), end.minute()),
        _ => {
            let [from, to] = [start, end].map(|moment| moment.format("%H:%M").to_string());
            let remark = match (&*from, &*to) {
                ("00:00", _) => ", after midnight",
                (_, "00:00") => ", before midnight",
                _ if from > to => ", across midnight",
                _ => "",
            };
            format!("the time of day is from {from} to {to} {zone}{remark}")
        }
    }
}

/// The days of a window that is made of whole ones.
fn whole_days(window: &Range<Moment>) -> Option<Vec<NaiveDate>> {
    let days = window.start.date().iter_days().take_while(|&day| day < window.end.date());
    (window.start.hour() == 0 && window.end.hour() == 0).then(|| days.collect())
}

fn part_of_a_week(window: &Range<Moment>, zone: &str) -> String {
    match whole_days(window) {
        Some(days) => format!(
            "the day of the week is {} ({zone})",
            either(days.iter().map(|day| day.format("%A")))
        ),
        None => {
            let [from, to] = [window.start, window.end].map(|moment| moment.format("%A %H:00"));
            format!("the time of the week is from {from} to {to} {zone}")
        }
    }
}

fn hours(window: &Range<Moment>) -> String {
    let [from, to] = [window.start, window.end].map(|moment| moment.format("%Y-%m-%d %H:00"));
    format!("from {from} to {to}")
}

fn dates(window: &Range<Moment>, others: &[NaiveDate], zone: &str) -> String {
    let (first, last) = (window.start.date(), (window.end - TimeDelta::hours(1)).date());
    let day = |date: NaiveDate| date.format("%-d %B %Y");
    let mut words = match whole_days(window) {
        Some(_) if first == last => format!("the date is {} ({zone})", day(first)),
        Some(_) => format!("the date is from {} to {} ({zone})", day(first), day(last)),
        None => format!("the time is {} {zone}", hours(window)),
    };
    let is_short = last - first < TimeDelta::weeks(2);
    let next = last + TimeDelta::days(1);
    let turns = first.year() != next.year() || first.ordinal() == 1;
    words += match () {
        _ if !is_short => "",
        _ if [first, last].iter().all(|it| (it.month(), it.day()) == (2, 29)) => ", a leap day",
        _ if turns && others.is_empty() => ", at the turn of the year",
        _ if first.day() == 1 => ", at the start of a month",
        _ if first.month() != next.month() || first.day() >= 28 => ", at the end of a month",
        _ => "",
    };
    if let Some(other) = others.first() {
        let months = either(others.iter().map(|date| date.format("%B")));
        let months = if others.len() == 11 { "any other month" } else { &months };
        words += &format!(", or day {} of {months}", other.day());
    }
    words
}

/// `a`, `a or b`, `a, b or c`.
fn either(items: impl Iterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}

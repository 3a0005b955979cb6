//! Enters a confirmed race in the report.

use super::investigate::Race;
use super::runner::{Past, Patience};
use super::schedule::Schedule;
use super::suspect::{improves, is_same_race};
use crate::hunt::{Confirmed, Draft, Knowledge};
use crate::model::{Kind, Nature, Recipe, Severity};

pub(super) fn enter(known: &mut Knowledge, past: &Past, race: Race) {
    let Race { schedule, sample, comparison, evidence, fix, first_failed_run } = race;
    let (test, failure) = (schedule.test, sample.failure().cloned().unwrap_or_default());
    let is_note = evidence.nature == Nature::TimeBudget
        && u128::from(evidence.smallest_pause_ms) > known.options.tolerance.as_millis();
    let findings = &known.tests[test].findings;
    if let Some(at) = findings.iter().position(|it| is_same_race(known, &schedule, &failure, it)) {
        let is_graver = !is_note && findings[at].severity == Severity::Note;
        let is_lighter = is_note && findings[at].severity == Severity::Error;
        if is_lighter || !(is_graver || improves(&schedule, &failure, &findings[at])) {
            return;
        }
        known.tests[test].findings.remove(at);
    }
    // Which site is found first is chance, so the id comes from the failure, and from its line
    // only where two would otherwise be one.
    let words = failure.message.lines().next().unwrap_or_default().split_whitespace();
    let words = words.filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()));
    let mut cause = format!("timing: {}", words.collect::<Vec<_>>().join(" "));
    let id = known.stored_id(test, &cause);
    if known.tests[test].findings.iter().any(|other| other.id == id) {
        cause += &failure
            .location
            .as_ref()
            .map_or_else(|| schedule.pauses[0].moment.clone(), ToString::to_string);
    }

    let with = past.trial(known, &schedule, Patience::Full);
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: past.trial(known, &schedule.control(), Patience::Full).provocations,
    };
    let draft = Draft {
        cause,
        kind: Kind::Timing,
        severity: if is_note { Severity::Note } else { Severity::Error },
        trigger: trigger(known, &schedule),
        fix: fix.into(),
        first_failed_run,
        race: Some(evidence),
        origin: None,
    };
    known.record(test, draft, Confirmed { comparison, recipe, sample });
    known.record_chance(test);
}

fn trigger(known: &Knowledge, schedule: &Schedule) -> String {
    let mut trigger = schedule.pauses[0].to_string();
    if let ([_, second], []) = (&schedule.pauses[..], &schedule.company[..]) {
        trigger += &format!(", once {} has waited for that {}", second.who, second.moment);
    }
    for &test in &schedule.company {
        let name = format!("`{}`", known.tests[test].name);
        if !trigger.contains(&name) {
            trigger += &format!(", while {name} runs in the same process");
        }
    }
    trigger
}

//! Enters a confirmed race in the report.

use super::investigate::Race;
use super::runner::{Patience, Runner};
use super::schedule::Schedule;
use super::suspect::Precision;
use crate::hunt::{Confirmed, Draft};
use crate::model::{Finding, Kind, Nature, Recipe, Severity};

pub(super) fn enter(runner: &mut Runner, race: Race, first_failed_run: u64) {
    let Race { schedule, sample, comparison, evidence, fix } = race;
    let (test, failure) = (schedule.test, sample.failure().cloned().unwrap_or_default());
    let is_note = evidence.nature == Nature::TimeBudget
        && evidence.smallest_pause_ms > runner.tolerance_millis();
    let races = || {
        runner.hunt.known.tests[test].findings.iter().filter(|finding| finding.kind == Kind::Timing)
    };
    let known = races().find(|finding| finding.failure.has_root_of(&failure));
    let is_better = |known: &Finding| {
        known.severity == Severity::Note || Precision::of(&schedule.pauses[0]).improves(known)
    };
    if known.is_some_and(|known| is_note || !is_better(known)) {
        return;
    }
    // Which site is found first is chance, so the id comes from the failure, and from its line
    // only where two would otherwise be one.
    let words = failure.message.lines().next().unwrap_or_default().split_whitespace();
    let words = words.filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()));
    let mut cause = format!("timing: {}", words.collect::<Vec<_>>().join(" "));
    let id = runner.hunt.known.stored_id(test, &cause);
    if races().any(|other| other.id == id && !other.failure.has_root_of(&failure)) {
        cause += &failure
            .location
            .as_ref()
            .map_or_else(|| schedule.pauses[0].moment.clone(), ToString::to_string);
    }

    let with = runner.trial(&schedule, Patience::Full);
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: runner.trial(&schedule.control(), Patience::Full).provocations,
    };
    let draft = Draft {
        cause,
        kind: Kind::Timing,
        severity: if is_note { Severity::Note } else { Severity::Error },
        trigger: trigger(runner, &schedule),
        fix: fix.into(),
        first_failed_run,
        race: Some(evidence),
        origin: None,
    };
    let findings = &mut runner.hunt.known.tests[test].findings;
    findings.retain(|it| it.kind != Kind::Timing || !it.failure.has_root_of(&failure));
    runner.hunt.known.record(test, draft, Confirmed { comparison, recipe, sample });
    runner.hunt.known.record_chance(test);
}

fn trigger(runner: &Runner, schedule: &Schedule) -> String {
    let mut trigger = schedule.pauses[0].to_string();
    if let ([_, second], []) = (&schedule.pauses[..], &schedule.company[..]) {
        trigger += &format!(", once {} has waited for that {}", second.who, second.moment);
    }
    for &test in &schedule.company {
        let name = format!("`{}`", runner.name(test));
        if !trigger.contains(&name) {
            trigger += &format!(", while {name} runs in the same process");
        }
    }
    trigger
}

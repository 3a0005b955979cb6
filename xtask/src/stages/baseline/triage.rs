//! Tells a test that always fails from one that fails often, or only in the hunt.

use super::{Baseline, Lead, Solo, needs};
use crate::exec::Stop;
use crate::hunt::{Agenda, Cost, Health, Hunt, Knowledge, TestId};
use crate::model::{Outcome, Protection, StageId, Trial};
use crate::stages::{chance, clock};
use crate::stats::{Significance, compare};
use std::time::Duration;

/// A test that fails this many times in a row is broken: one that passes one time in five does
/// that only one time in a hundred.
const BROKEN_AFTER: u32 = 20;

/// A slow test is broken after fewer: this many runs, once this time has gone by.
const BROKEN_SOONER: (u32, Duration) = (3, Duration::from_secs(2));

/// What a test with no baseline has not had.
const A_PASSING_RUN: &str = "a passing run";

pub(super) fn set_passes(known: &mut Knowledge, test: TestId, usual: Cost) {
    known.tests[test].not_tried.retain(|entry| entry.what != A_PASSING_RUN);
    known.set_passes(test, usual);
}

pub(super) fn set_skipped(known: &mut Knowledge, test: TestId) {
    set_without_baseline(known, test, Health::SkipsItself, "it skips itself at run time");
}

fn set_without_baseline(known: &mut Knowledge, test: TestId, health: Health, reason: &str) {
    let state = &mut known.tests[test];
    state.health = health;
    state.not_tried.retain(|entry| entry.what != A_PASSING_RUN);
    // Like an ignored test, one that skips itself does not keep the hunt from being whole.
    let excused_from = (health == Health::SkipsItself).then_some(StageId::Baseline);
    state.skip(A_PASSING_RUN, excused_from, reason);
}

/// The few runs that it takes to call a test red. `first` may have overlapped others.
pub(super) fn recheck(
    hunt: &mut Hunt,
    Solo { test, passed_in_batch }: Solo,
    first: Outcome,
    agenda: &mut Agenda<Baseline>,
) -> Result<(), Stop> {
    let was_alone = hunt.known.tests[test].by_chance.is_some();
    let is_late = first.hung && !first.deadlocked;
    let ran =
        if was_alone || is_late { first } else { hunt.run_alone(&hunt.known.trial(test, []))? };
    if ran.passed() {
        hunt.known.note_vanished(test);
        super::passed(&mut hunt.known, test, &ran, agenda);
        return Ok(());
    }
    let Some(failure) = ran.failure() else {
        let reason = "its binary did not run it when asked for it by name";
        set_without_baseline(&mut hunt.known, test, Health::Unknown, reason);
        return Ok(());
    };
    if !is_late && passes_less_protected(hunt, test, &ran)? {
        return Ok(());
    }
    if !passed_in_batch && (!is_late || ran.took >= hunt.known.timeout() && is_idle(&ran)) {
        hunt.known.tests[test].health = Health::Failing;
    }
    if is_late {
        hunt.known.tests[test].keep_failure(failure);
    }
    let cost = ran.took.min(BROKEN_SOONER.1) * 8;
    agenda.lead(test, Lead::Triage(test, ran.into()), cost);
    Ok(())
}

fn is_idle(ran: &Outcome) -> bool {
    ran.cpu <= ran.took / 10
}

/// Whether the test fails only for its protection. It then gets the strongest that it passes under.
fn passes_less_protected(hunt: &mut Hunt, test: TestId, failed: &Outcome) -> Result<bool, Stop> {
    // A run that must be killed, or that wrecks files as it fails, is not let loose.
    let is_safe = !failed.hung && failed.destroyed.is_empty();
    let strong = hunt.known.trial(test, []);
    for protection in hunt.known.protections.clone().into_iter().skip(1) {
        if protection == Protection::None && !is_safe {
            break;
        }
        let weak = Trial { protection: Some(protection), ..strong.clone() };
        let ran = hunt.run_alone(&weak)?;
        if !ran.passed() {
            continue;
        }
        let significance =
            if failed.refused { Significance::EXPECTED } else { Significance::USUAL };
        let fails = |is_strong| {
            Ok::<_, Stop>(hunt.run_alone(if is_strong { &strong } else { &weak })?.failed())
        };
        if !compare(significance, 1, fails)?.confirmed {
            return Ok(false);
        }
        hunt.known.tests[test].protection = Some(protection);
        hunt.known.tests[test].forget_plain_failures();
        set_passes(&mut hunt.known, test, Cost::of(&ran));
        return Ok(true);
    }
    Ok(false)
}

/// Looks for anything that makes the test pass, and failing that calls it broken.
pub(super) fn triage(hunt: &mut Hunt, test: TestId, failed: &Outcome) -> Result<(), Stop> {
    if needs::find(hunt, test, failed)? {
        hunt.known.tests[test].forget_plain_failures();
        return Ok(());
    }
    let is_late = failed.hung && !failed.deadlocked;
    let seconds = failed.took.as_secs();
    let reason = match () {
        _ if !is_late || hunt.known.tests[test].is_live() => None,
        _ if failed.took < hunt.known.timeout() => {
            Some(format!("it had not ended after {seconds} s, its share of the budget"))
        }
        _ if hunt.known.options.timeout.is_none() && !is_idle(failed) => {
            Some(format!("it was still computing after {seconds} s; set --timeout"))
        }
        _ => None,
    };
    if let Some(reason) = reason {
        hunt.known.tests[test].forget_plain_failures();
        set_without_baseline(&mut hunt.known, test, Health::Overdue, &reason);
        return Ok(());
    }

    let began = hunt.now();
    for run in 1..=if is_late { 1 } else { BROKEN_AFTER } {
        let has_had_enough = run > BROKEN_SOONER.0 && hunt.now() - began > BROKEN_SOONER.1;
        if hunt.known.tests[test].is_live() || has_had_enough {
            break;
        }
        let ran = hunt.run_alone(&hunt.known.trial(test, []))?;
        if ran.passed() {
            set_passes(&mut hunt.known, test, Cost::of(&ran));
        }
    }
    if !hunt.known.tests[test].is_live() && clock::passes_on_another_day(hunt, test, failed)? {
        return Ok(());
    }
    match failed.failure().filter(|_| hunt.known.tests[test].is_live()) {
        Some(failure) => chance::unexplained(hunt, test, failure)?,
        None => {
            hunt.known.tests[test].not_tried.retain(|entry| entry.what != A_PASSING_RUN);
            hunt.known.set_broken(test);
        }
    }
    Ok(())
}

//! What a test that fails alone needs in order to pass: to be spared something that the hunt does
//! to every run, or another test's company. Real machines have both, so each is a finding.

use super::triage::set_passes;
use crate::exec::Stop;
use crate::hunt::{Confirmed, Cost, Draft, Hunt, TestId};
use crate::model::Provocation::{self, After, Beside, Threads};
use crate::model::{Counts, Family, Fault, FaultKind, Kind, ListingOrder, Outcome, Recipe, Trial};
use crate::stages::company;
use crate::stats::{Comparison, Significance, explain};
use std::time::Duration;

/// A test that hangs for want of something mostly passes at once with it, so each try ends after
/// this long unless it is still at work.
const TRY_FOR: Duration = Duration::from_secs(2);

/// How many of the tests around it are tried as company.
const NEIGHBOURS: usize = 512;

/// Up to this many tests, it is cheap to try them again, and in strict order.
const SMALL_BINARY: usize = 64;

/// Something that the hunt itself does to every run, and how to do without it.
struct Habit {
    family: Family,
    relief: fn() -> Provocation,
    cause: &'static str,
    trigger: &'static str,
    fix: &'static str,
}

const EMPTY_STDIN: Habit = Habit {
    family: Family::Inherited,
    relief: || Provocation::Condition("stdin-terminal".to_owned()),
    cause: "stdin-null",
    trigger: "stdin is empty (/dev/null), and not a terminal or an open pipe",
    fix: "Give the child a stdin of its own, such as a pipe that the test holds open.",
};

/// Not the hunt's doing but the file system's, and another machine has another.
const LISTING: Habit = Habit {
    family: Family::Io,
    relief: || listing_in(ListingOrder::Ascending),
    cause: "directory-order",
    trigger: "a directory listing (`read_dir`) comes in this file system's order, and not by name",
    fix: "Each file system has an order of its own. Sort the entries, or compare them as a set.",
};

fn listing_in(order: ListingOrder) -> Provocation {
    Provocation::Fault(Fault::everywhere(FaultKind::DirectoryOrder { order }).into())
}

const HABITS: [Habit; 6] = [
    Habit {
        family: Family::Inherited,
        relief: || Provocation::NoSubreaper,
        cause: "subreaper",
        trigger: "a subreaper above it adopts orphans, in place of pid 1",
        fix: "Wait for the orphan's parent to change, and not for it to be pid 1.",
    },
    Habit {
        family: Family::Paths,
        relief: || Provocation::SharedTmpdir,
        cause: "private-tmpdir",
        trigger: "TMPDIR is a new, empty directory",
        fix: "Ask for the temporary directory, and make in it whatever the test needs.",
    },
    EMPTY_STDIN,
    Habit { relief: || Provocation::Condition("stdin-open-pipe".to_owned()), ..EMPTY_STDIN },
    LISTING,
    Habit { relief: || listing_in(ListingOrder::Descending), ..LISTING },
];

/// Whether the test has a need, which it then gets in every run. It may also pass by chance here.
pub(super) fn find(hunt: &mut Hunt, test: TestId, failed: &Outcome) -> Result<bool, Stop> {
    let shortened = |trial: Trial| match failed.hung {
        true => Trial { limit: trial.limit.min(TRY_FOR), overtime: trial.limit / 4, ..trial },
        false => trial,
    };
    for habit in &HABITS {
        let ran = hunt.run_alone(&shortened(hunt.known.trial(test, [(habit.relief)()])))?;
        if let Some(reason) = ran.trace_error().filter(|_| habit.family != Family::Io) {
            hunt.known.tests[test].skip("a run with no subreaper above it", None, reason);
        }
        if ran.passed() {
            set_passes(&mut hunt.known, test, Cost::of(&ran));
            if is_to_blame(hunt, test, habit)? {
                return Ok(true);
            }
        }
    }
    let state = &hunt.known.tests[test];
    // It has just failed with all the company that it could have, and such runs are dear.
    let siblings = &hunt.known.tests[hunt.known.binary(test).tests.clone()];
    let has_had_all =
        siblings.len() > SMALL_BINARY && siblings.iter().all(|it| it.tier == state.tier);
    let is_hopeless = state.is_disruptive || state.failed_in_company.is_some() && has_had_all;
    if state.is_live() || is_hopeless { Ok(false) } else { needs_company(hunt, test) }
}

fn is_to_blame(hunt: &mut Hunt, test: TestId, habit: &Habit) -> Result<bool, Stop> {
    let relief = (habit.relief)();
    // Where the relief takes the tracer, being traced must not be what helps.
    let is_traced = matches!(relief, Provocation::NoSubreaper | Provocation::Fault(_));
    let base = Vec::from_iter(is_traced.then_some(Provocation::Traced));
    let Some(mut found) = fewest_needed(hunt, test, &base, &[relief])? else { return Ok(false) };
    found.recipe.without.retain(|provocation| !base.contains(provocation));
    hunt.known.tests[test].needs = found.recipe.without.clone();
    if hunt.known.chosen.has(habit.family) {
        let draft = Draft::error(Kind::Environment, habit.cause, habit.trigger, habit.fix, 1);
        hunt.known.record(test, draft, found);
    }
    Ok(true)
}

/// Tries it after the tests that come before it, and then beside all of them.
fn needs_company(hunt: &mut Hunt, test: TestId) -> Result<bool, Stop> {
    let neighbours = hunt.known.with_neighbours(&[test], NEIGHBOURS);
    let name = |&other: &TestId| hunt.known.tests[other].name.clone();
    let before = neighbours.iter().filter(|&&other| other < test).map(name).map(After).collect();
    let beside = neighbours.iter().filter(|&&other| other != test).map(name).map(Beside).collect();
    let ways: [(Vec<_>, Vec<_>); 2] =
        [(vec![], before), (vec![Threads(company::MANY_THREADS)], beside)];
    for (base, others) in ways.into_iter().filter(|(_, others)| !others.is_empty()) {
        let ran = hunt.run_alone(&hunt.known.trial(test, [&base[..], &others].concat()))?;
        if !ran.passed() {
            continue;
        }
        // Until it has a baseline of its own, this bounds the runs that look for the fewest.
        hunt.known.tests[test].usual = Some(Cost::of(&ran));
        let Some(found) = fewest_needed(hunt, test, &base, &others)? else {
            hunt.known.tests[test].usual = None;
            continue;
        };
        let draft = company::draft_for_need(&found.recipe.without);
        hunt.known.tests[test].needs = found.recipe.without.clone();
        if hunt.known.chosen.has(Family::Company) {
            hunt.known.record(test, draft, found);
        }
        let passing = hunt.run_alone(&hunt.known.trial(test, []))?;
        set_passes(&mut hunt.known, test, Cost::of(&passing));
        return Ok(true);
    }
    Ok(false)
}

/// The fewest of `candidates` without which the test fails, on top of `base`.
fn fewest_needed(
    hunt: &mut Hunt,
    test: TestId,
    base: &[Provocation],
    candidates: &[Provocation],
) -> Result<Option<Confirmed>, Stop> {
    let mut sample = None;
    let explained = explain(candidates, Significance::USUAL, |set| {
        let ran =
            hunt.run_alone(&hunt.known.impatient(hunt.known.trial(test, [base, set].concat())))?;
        let passed = ran.passed();
        if set.is_empty() && ran.failed() {
            sample = Some(ran);
        }
        Ok::<_, Stop>(passed)
    })?;
    let Some((explained, sample)) = explained.zip(sample) else { return Ok(None) };
    let failures = |passes: Counts| Counts { failed: passes.runs - passes.failed, ..passes };
    let Comparison { with, without, confirmed } = explained.comparison;
    let limit_ms = hunt.known.patient(hunt.known.trial(test, [])).limit.as_millis() as u64;
    Ok(Some(Confirmed {
        comparison: Comparison { with: failures(without), without: failures(with), confirmed },
        recipe: Recipe {
            with: Vec::new(),
            without: [base, &explained.culprits].concat(),
            limit_ms,
        },
        sample,
    }))
}

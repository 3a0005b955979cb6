//! The stages that apply conditions, many at a time.

mod contention;
mod each;
mod faults;
mod mixed;
mod pairs;
mod suspect;

pub(super) use contention::{Contention, is_contention};
pub(super) use faults::Faults;

pub(super) type EachCondition = mixed::Mixed<each::Each>;
pub(super) type Pairs = mixed::Mixed<pairs::Pairs>;

use crate::conditions::Condition;
use crate::hunt::{Knowledge, TestId};
use crate::model::{Finding, Outcome, Provocation, Status, Trial};

/// Conditions by name, to be applied in one run.
type Mix = Vec<&'static str>;

/// A cause that fails this many tests is likely to fail more, and would hide what else fails them.
const SHARED_BY: usize = 3;

/// Whether the condition can matter to the test, and is safe for it.
fn applies(known: &Knowledge, test: TestId, condition: &Condition) -> bool {
    let state = &known.tests[test];
    let is_ruled_out = state.ruled_out.as_ref().is_some_and(|names| condition.is_among(names));
    let is_needed_otherwise =
        known.chosen.among(&state.needs).any(|need| need.dial == condition.dial);
    let is_unsafe = condition.can_do_harm() && known.is_unprotected(test);
    !(is_ruled_out || is_needed_otherwise || is_unsafe)
}

/// The conditions of `mix` that apply to the test, less those that would fail it in a known way.
fn open_in(known: &Knowledge, test: TestId, mix: &[&'static str]) -> Mix {
    let (chosen, state) = (&known.chosen, &known.tests[test]);
    let conditions = mix.iter().filter_map(|name| chosen.get(name));
    let mut conditions: Vec<_> = conditions.filter(|it| applies(known, test, it)).collect();
    for Finding { recipe, failure, .. } in &state.findings {
        let added: Vec<_> =
            recipe.with.iter().filter(|it| !state.needs.contains(it)).cloned().collect();
        // If the log shows another failure, it may take another umask or another time zone.
        let cause =
            |it: &Condition| if failure.matches_log == Some(false) { it.name } else { it.cause };
        let causes: Vec<&str> = chosen.among(&added).map(cause).collect();
        if causes.iter().all(|&known| conditions.iter().any(|one| cause(one) == known)) {
            conditions.retain(|condition| Some(&cause(condition)) != causes.first());
        }
    }
    conditions.iter().map(|condition| condition.name).collect()
}

/// How many tests this condition has been found to fail by itself.
fn tests_failed_by(known: &Knowledge, name: &str) -> usize {
    let is_it =
        |culprits: &[Provocation]| matches!(culprits, [Provocation::Condition(one)] if one == name);
    known.causes.iter().find(|cause| is_it(&cause.culprits)).map_or(0, |cause| cause.tests.len())
}

fn is_shared_cause(known: &Knowledge, name: &str) -> bool {
    tests_failed_by(known, name) >= SHARED_BY
}

fn provocations(mix: &[&'static str]) -> Vec<Provocation> {
    mix.iter().map(|&name| Provocation::Condition(name.to_owned())).collect()
}

/// A run of `tests` under `mix`. Several take turns in one process.
fn trial(known: &Knowledge, tests: &[TestId], mix: &[&'static str]) -> Trial {
    let company = known.company(tests[0], tests);
    let threads = (!company.is_empty()).then_some(Provocation::Threads(1));
    known.trial(tests[0], provocations(mix).into_iter().chain(company).chain(threads))
}

/// Those of `tests` that did not pass in a run of them all.
fn not_passed(known: &Knowledge, tests: &[TestId], ran: &Outcome) -> Vec<TestId> {
    let passed = ran.others.iter().filter(|(_, status)| *status == Status::Passed);
    let passed: std::collections::HashSet<_> = passed.map(|(name, _)| name).collect();
    let has_passed = |test: TestId| match test == tests[0] {
        true => ran.passed(),
        false => passed.contains(&known.tests[test].name),
    };
    tests.iter().copied().filter(|&test| !has_passed(test)).collect()
}

//! The stages that apply conditions, many at a time.

mod contention;
mod each;
mod pairs;
mod suspect;

pub(super) use contention::{Contention, is_contention};
pub(super) use each::EachCondition;
pub(super) use pairs::Pairs;

use crate::conditions::{Condition, Mixes, mix};
use crate::hunt::{Knowledge, Pass, TestId};
use crate::model::{Outcome, Provocation, Status, Trial};

/// Conditions by name, to be applied in one run.
type Mix = Vec<&'static str>;

/// A cause that fails this many tests is likely to fail more, and would hide what else fails them.
const SHARED_BY: usize = 3;

/// The mixes of one pass, which take a while to work out.
#[derive(Default)]
struct MixCache(Option<(u64, Mixes)>);

impl MixCache {
    fn get(&mut self, known: &Knowledge, pass: Pass) -> &Mixes {
        let seed = pass.seed(known.options.seed);
        self.0.take_if(|(cached, _)| *cached != seed);
        let in_mixes = known.chosen.in_use().filter(|condition| !is_contention(condition));
        &self.0.get_or_insert_with(|| (seed, mix(in_mixes, seed))).1
    }
}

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
    for recipe in state.findings.iter().map(|finding| &finding.recipe) {
        let added: Vec<_> =
            recipe.with.iter().filter(|it| !state.needs.contains(it)).cloned().collect();
        let causes: Vec<&str> = chosen.among(&added).map(|condition| condition.cause).collect();
        if causes.iter().all(|&cause| conditions.iter().any(|one| one.cause == cause)) {
            conditions.retain(|condition| Some(&condition.cause) != causes.first());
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

/// Those of `tests` that did not pass in a run of them all. Damage to the decoy or to the user's
/// files shows as a failure of the first, whoever did it.
fn not_cleared(known: &Knowledge, tests: &[TestId], ran: &Outcome) -> Vec<TestId> {
    let passed = ran.others.iter().filter(|(_, status)| *status == Status::Passed);
    let passed: std::collections::HashSet<_> = passed.map(|(name, _)| name).collect();
    let is_cleared = |&test: &TestId| test == tests[0] || passed.contains(&known.tests[test].name);
    tests.iter().copied().filter(|test| !(ran.passed() && is_cleared(test))).collect()
}

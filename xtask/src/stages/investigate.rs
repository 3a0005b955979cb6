//! From a failed run to the fewest provocations that make the test fail, confirmed by a control.

use crate::exec::Stop;
use crate::hunt::{Cause, Confirmed, Hunt, Knowledge, TestId};
use crate::model::{Outcome, Provocation, Recipe, Trial};
use crate::stats::{Explained, Significance, confirm, explain, runs_to_see};
use std::time::Duration;

/// How many earlier causes are tried before a search. A few of them explain most failures.
const MOST_HINTS: usize = 3;

/// About how many runs it takes to minimise a mix and to confirm what is left.
const RUNS: u32 = 24;

/// For how long [`investigate`] is likely to take up the machine.
pub(super) fn cost(known: &Knowledge, test: TestId, failed: &Outcome) -> Duration {
    (known.tests[test].took() + failed.took.min(Duration::from_secs(1))) * RUNS / 2
}

/// How sure a comparison must be for this test.
pub(super) fn significance(known: &Knowledge, test: TestId) -> Significance {
    if known.tests[test].by_chance.is_some() { Significance::STRICT } else { Significance::USUAL }
}

/// The fewest of `suspects` that make the test fail on top of `base`, if any do.
pub(super) fn investigate(
    hunt: &mut Hunt,
    test: TestId,
    base: &[Provocation],
    suspects: &[Provocation],
) -> Result<Option<Confirmed>, Stop> {
    let trial = |hunt: &Hunt, set: &[Provocation]| hunt.known.trial(test, [base, set].concat());
    let fails_by_chance = hunt.known.tests[test].by_chance.is_some();
    // Such a test is under suspicion in every twentieth run or so, and most are soon cleared.
    for _ in 0..if fails_by_chance { 2 } else { 0 } {
        if !hunt.run_alone(&trial(hunt, suspects))?.failed() {
            return Ok(None);
        }
    }
    let significance = significance(&hunt.known, test);
    let hints = hunt.known.causes.iter().map(|cause| &cause.culprits);
    let hints =
        hints.filter(|hint| !fails_by_chance && hint.iter().all(|it| suspects.contains(it)));
    let hints: Vec<_> = hints.take(MOST_HINTS).cloned().collect();
    let may_hurry = !hunt.known.tests[test].is_slow && !hunt.known.is_unprotected(test);

    let (mut sample, mut has_hung) = (None, false);
    let mut fails = |set: &[Provocation]| {
        let trial = Trial { backtraces: set.is_empty(), ..trial(hunt, set) };
        let hurries = has_hung && may_hurry && !set.is_empty();
        let outcome = hunt.run_alone(&if hurries { hunt.known.hurried(trial) } else { trial })?;
        has_hung |= outcome.hung;
        let failed = outcome.failed();
        if failed && !set.is_empty() {
            sample = Some(outcome);
        }
        Ok::<_, Stop>(failed)
    };
    let explained = match known_cause(&hints, &mut fails)? {
        None => explain(suspects, significance, &mut fails)?,
        known => known,
    };
    let Some((explained, mut sample)) = explained.zip(sample) else { return Ok(None) };
    let with = hunt.known.patient(trial(hunt, &explained.culprits));
    // The report's sample has the user's own backtrace setting, which also shows that this is not
    // the cause. And only the full limit tells a hang from a test that the culprits merely slow down.
    let may_be_slow = has_hung && may_hurry && !sample.deadlocked;
    let tries = if may_be_slow { 1 } else { runs_to_see(explained.comparison.with) };
    for _ in 0..tries {
        sample = hunt.run_alone(&with)?;
        if sample.failed() {
            break;
        }
    }
    if !sample.failed() {
        hunt.known.tests[test].is_slow |= may_be_slow;
        let still_fails = may_be_slow && hunt.run_alone(&trial(hunt, suspects))?.failed();
        return if still_fails { investigate(hunt, test, base, suspects) } else { Ok(None) };
    }
    note_cause(&mut hunt.known, test, explained.culprits);
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: trial(hunt, &[]).provocations,
    };
    Ok(Some(Confirmed { comparison: explained.comparison, recipe, sample }))
}

/// A cause that has been confirmed on another test needs far fewer runs.
fn known_cause(
    hints: &[Vec<Provocation>],
    fails: &mut impl FnMut(&[Provocation]) -> Result<bool, Stop>,
) -> Result<Option<Explained<Provocation>>, Stop> {
    for hint in hints {
        // This test may need only some of them.
        if !fails(hint)? || hint.len() > 1 && fails(&hint[1..])? {
            continue;
        }
        let comparison = confirm(hint, Significance::EXPECTED, fails)?;
        if comparison.confirmed && comparison.without.failed == 0 {
            return Ok(Some(Explained { culprits: hint.clone(), comparison }));
        }
    }
    Ok(None)
}

pub(super) fn note_cause(known: &mut Knowledge, test: TestId, culprits: Vec<Provocation>) {
    let earlier = known.causes.iter().position(|cause| cause.culprits == culprits);
    let mut cause = match earlier {
        Some(at) => known.causes.remove(at),
        None => Cause { culprits, tests: Default::default() },
    };
    cause.tests.insert(test);
    known.causes.insert(0, cause);
}

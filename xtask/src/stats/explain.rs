//! Finding which of the things done to a failed run made it fail, if any did.

use super::{Comparison, Significance, compare, minimise, runs_to_see};

/// How often the suspects get to fail again. A trigger that works one time in three passes this
/// 96 times in 100.
const TRIES: u64 = 8;

/// The most runs spent on deciding that a part of the suspects is harmless.
const MOST_REPEATS: u64 = 24;

#[derive(Debug)]
pub(crate) struct Explained<T> {
    pub culprits: Vec<T>,
    pub comparison: Comparison,
}

/// The fewest of `suspects` that make the test fail, confirmed against runs with none of them.
pub(crate) fn explain<T: Clone, E>(
    suspects: &[T],
    significance: Significance,
    mut fails: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Option<Explained<T>>, E> {
    let fails = &mut fails;
    let Some(tries) = first_failure(suspects, TRIES, fails)? else { return Ok(None) };
    let repeats = if tries == 1 { 1 } else { MOST_REPEATS.min(3 * tries) };
    if let Some(explained) = narrow(suspects, repeats, significance, fails)? {
        return Ok(Some(explained));
    }
    // A failure by chance during the search leads it away from a real trigger.
    if suspects.len() > 1 && confirm(suspects, significance, fails)?.confirmed {
        let twice = |part: &[T]| Ok(fails(part)? && fails(part)?);
        let smaller = minimise(suspects, twice)?;
        return narrow(&smaller, 1, significance, fails);
    }
    Ok(None)
}

fn narrow<T: Clone, E>(
    suspects: &[T],
    repeats: u64,
    significance: Significance,
    fails: &mut impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Option<Explained<T>>, E> {
    let culprits = minimise(suspects, |part| Ok(first_failure(part, repeats, fails)?.is_some()))?;
    let comparison = confirm(&culprits, significance, fails)?;
    // Where the trigger is not sure, a lucky pass keeps an innocent member in the set.
    let enough = MOST_REPEATS.min(runs_to_see(comparison.with));
    let unsure = comparison.with.failed < comparison.with.runs;
    if comparison.confirmed && culprits.len() > 1 && unsure && repeats < enough {
        return narrow(&culprits, MOST_REPEATS, significance, fails);
    }
    Ok(comparison.confirmed.then_some(Explained { culprits, comparison }))
}

/// Compares runs with `set` against runs with none of it.
pub(crate) fn confirm<T, E>(
    set: &[T],
    significance: Significance,
    fails: &mut impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Comparison, E> {
    compare(significance, 1, |triggered| fails(if triggered { set } else { &[] }))
}

/// Which run, counted from 1, is the first to fail.
fn first_failure<T, E>(
    set: &[T],
    most: u64,
    fails: &mut impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Option<u64>, E> {
    for run in 1..=most {
        if fails(set)? {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

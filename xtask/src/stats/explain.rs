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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::{BUILT_IN, mix};

    /// What a hunt through every mix blames for a test that fails at `rate` under given conditions.
    ///
    /// A real hunt gets stricter once it has seen a failure by chance. This one never does, so its
    /// rate of false blame is an upper bound.
    fn hunt(
        mixes: &[Vec<&'static str>],
        seed: u64,
        rate: impl Fn(&[&str]) -> f64,
    ) -> Option<Vec<&'static str>> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut fails = |set: &[&str]| rng.f64() < rate(set);
        mixes.iter().find_map(|mix| {
            let suspects = fails(mix).then_some(mix)?;
            let explained = explain(suspects, Significance::USUAL, |set| Ok::<_, ()>(fails(set)));
            Some(explained.unwrap()?.culprits)
        })
    }

    fn all_mixes() -> Vec<Vec<&'static str>> {
        let mixes = mix(BUILT_IN.iter(), 1);
        [mixes.each, mixes.pairs].concat()
    }

    #[test]
    fn a_test_that_fails_one_time_in_twenty_is_blamed_in_under_one_hunt_in_a_thousand() {
        const HUNTS: u64 = 10_000;
        let mixes = all_mixes();
        let blamed = (0..HUNTS).filter(|&seed| hunt(&mixes, seed, |_| 0.05).is_some()).count();
        println!("blamed in {blamed} of {HUNTS} hunts");
        assert!(blamed as u64 <= HUNTS / 1000, "blamed in {blamed} of {HUNTS} hunts");
    }

    #[test]
    fn a_real_trigger_is_named_alone_even_in_a_test_that_also_fails_by_chance() {
        let mixes = all_mixes();
        let rate = |set: &[&str]| if set.contains(&"umask-077") { 1.0 } else { 0.05 };
        for seed in 0..200 {
            assert_eq!(hunt(&mixes, seed, rate), Some(vec!["umask-077"]), "seed {seed}");
        }
    }

    #[test]
    fn a_trigger_that_works_half_the_time_is_named_alone() {
        let mixes = all_mixes();
        let rate = |set: &[&str]| if set.contains(&"one-cpu") { 0.5 } else { 0.0 };
        for seed in 0..200 {
            assert_eq!(hunt(&mixes, seed, rate), Some(vec!["one-cpu"]), "seed {seed}");
        }
    }

    #[test]
    fn two_conditions_that_are_needed_together_are_both_named() {
        let both = ["tmpdir-long", "zone-east"];
        let rate = |set: &[&str]| f64::from(both.iter().all(|one| set.contains(one)));
        assert_eq!(hunt(&all_mixes(), 0, rate), Some(both.to_vec()));
    }
}

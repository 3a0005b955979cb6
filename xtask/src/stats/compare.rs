//! Whether a trigger makes a test fail more than it does anyway.

use crate::model::Counts;

/// How unlikely the counts must be, were the trigger innocent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Significance(pub f64);

impl Significance {
    /// Met by 7 failures in 7 against none in 7.
    pub(crate) const USUAL: Significance = Significance(1e-3);
    /// For a test that fails by chance, and so comes under suspicion again and again. Met by 10
    /// failures in 10 against none in 10.
    pub(crate) const STRICT: Significance = Significance(1e-5);
    /// Where there is other evidence: the cause is confirmed on another test, or the failure names
    /// it, as a leaked process does. Met by 3 failures in 3 against none in 3.
    pub(crate) const EXPECTED: Significance = Significance(0.06);
}

/// Enough rounds to confirm a trigger that works one time in six.
const MOST_ROUNDS: u64 = 100;

/// The rounds granted for each failure that the trigger is ahead by, and for a start.
const ROUNDS_PER_LEAD: u64 = 6;

/// A trigger that has never let the test pass gets all the rounds, for as long as the control passes
/// once in this many runs. That is enough for a test that fails three times in four by itself.
const RAREST_PASS: u64 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Comparison {
    pub with: Counts,
    pub without: Counts,
    pub confirmed: bool,
}

/// Runs with the trigger (`true`) and without it in turns, so that whatever else changes on the
/// machine meets both, until the difference is beyond doubt or is not going to be.
///
/// Each round has `controls` runs without it. Where those are much cheaper, more of them give the
/// same certainty from fewer rounds.
pub(crate) fn compare<E>(
    significance: Significance,
    controls: u64,
    mut fails: impl FnMut(bool) -> Result<bool, E>,
) -> Result<Comparison, E> {
    let mut seen = Comparison::default();
    loop {
        seen.with.add(fails(true)?);
        for _ in 0..controls {
            seen.without.add(fails(false)?);
        }
        let Comparison { with, without, .. } = seen;
        let level = if without.failed > 0 { Significance::STRICT } else { significance };
        seen.confirmed = chance_of(with, without) < level.0;
        let lead = with.failed.saturating_sub((2 * without.failed).div_ceil(controls));
        let is_sure = with.failed == with.runs
            && without.runs < RAREST_PASS * (without.runs - without.failed + 1);
        let rounds = (ROUNDS_PER_LEAD * (lead + 1)).max(if is_sure { MOST_ROUNDS } else { 0 });
        if seen.confirmed || with.runs >= rounds.min(MOST_ROUNDS) {
            return Ok(seen);
        }
    }
}

/// Fisher's exact test, one-sided: the chance that the failures fall this much on one side.
fn chance_of(with: Counts, without: Counts) -> f64 {
    let choose = |n: u64, k: u64| (0..k).map(|i| (n - i) as f64 / (k - i) as f64).product::<f64>();
    let failed = with.failed + without.failed;
    let ways = |k: u64| choose(with.runs, k) * choose(without.runs, failed - k);
    let as_lopsided: f64 = (with.failed..=failed.min(with.runs)).map(ways).sum();
    as_lopsided / choose(with.runs + without.runs, failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_rates(with: f64, without: f64, seed: u64) -> Comparison {
        let mut rng = fastrand::Rng::with_seed(seed);
        let fails = |triggered| Ok::<_, ()>(rng.f64() < if triggered { with } else { without });
        compare(Significance::USUAL, 1, fails).unwrap()
    }

    #[test]
    fn a_sure_trigger_takes_seven_rounds() {
        let seen = at_rates(1.0, 0.0, 0);
        assert!(seen.confirmed);
        assert_eq!(seen.with, Counts { failed: 7, runs: 7 });
        assert_eq!(seen.without, Counts { failed: 0, runs: 7 });
    }

    #[test]
    fn six_controls_a_round_make_three_rounds_enough() {
        let seen = compare(Significance::USUAL, 6, Ok::<_, ()>).unwrap();
        assert!(seen.confirmed);
        assert_eq!((seen.with.runs, seen.without.runs), (3, 18));
    }

    #[test]
    fn a_trigger_that_works_half_the_time_is_nearly_always_confirmed() {
        let confirmed = (0..200).filter(|&seed| at_rates(0.5, 0.0, seed).confirmed).count();
        assert!(confirmed >= 190, "{confirmed}");
    }

    #[test]
    fn a_sure_trigger_is_mostly_confirmed_on_a_test_that_mostly_fails_anyway() {
        let confirmed = |with| (0..200).filter(|&seed| at_rates(with, 0.7, seed).confirmed).count();
        assert!(confirmed(1.0) >= 170, "{}", confirmed(1.0));
        assert_eq!(confirmed(0.7), 0);
    }

    #[test]
    fn a_test_that_always_fails_confirms_nothing() {
        assert!(!at_rates(1.0, 1.0, 0).confirmed);
    }

    #[test]
    fn fishers_test_gives_the_tabled_value() {
        let chance = chance_of(Counts { failed: 3, runs: 4 }, Counts { failed: 1, runs: 4 });
        assert!((chance - 17.0 / 70.0).abs() < 1e-12, "{chance}");
    }
}

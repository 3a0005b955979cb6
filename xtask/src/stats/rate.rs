//! What counts of failures say about a rate.

use crate::model::{Counts, Rate};

/// The share that failed, with its 95% Wilson interval, which stays sound near 0 and 1.
pub(crate) fn rate(counts: Counts) -> Rate {
    const Z: f64 = 1.96;
    let n = counts.runs.max(1) as f64;
    let estimate = counts.failed as f64 / n;
    let centre = estimate + Z * Z / (2.0 * n);
    let spread = Z * (estimate * (1.0 - estimate) / n + Z * Z / (4.0 * n * n)).sqrt();
    let bound = |sum: f64| (sum / (1.0 + Z * Z / n)).clamp(0.0, 1.0);
    Rate { estimate, low: bound(centre - spread), high: bound(centre + spread) }
}

/// Whether `counts` show a rate above `share`: luck gives so many failures under once in 10,000.
///
/// This is the exact binomial test. The interval's low end will not do, since for one or two
/// failures it lies several times too high.
pub(crate) fn exceeds(counts: Counts, share: f64) -> bool {
    const LUCK: f64 = 1e-4;
    let odds = share / (1.0 - share);
    // As a logarithm, since the chance of no failure in many runs is too small for a float.
    let mut exactly = counts.runs as f64 * (-share).ln_1p();
    let mut fewer = 0.0;
    for failed in 0..counts.failed {
        fewer += exactly.exp();
        exactly += (odds * (counts.runs - failed) as f64 / (failed + 1) as f64).ln();
    }
    share < 1.0 && 1.0 - fewer < LUCK
}

/// How many runs show a failure 99 times in 100, if it is as rare as `counts` allows.
pub(crate) fn runs_to_see(counts: Counts) -> u64 {
    let rarest = rate(counts).low.max(f64::EPSILON);
    (0.01_f64.ln() / (1.0 - rarest).ln()).ceil().max(1.0) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        let Rate { estimate, low, high } = rate(Counts { failed: 5, runs: 100 });
        assert_eq!(
            [estimate, low, high].map(|share| (share * 1e4).round()),
            [500.0, 215.0, 1118.0]
        );
    }

    #[test]
    fn one_lucky_failure_shows_no_higher_rate() {
        let with = |failed| exceeds(Counts { failed, runs: 1228 }, 1.0 / 8192.0);
        assert_eq!([0, 1, 2, 3, 4, 1228].map(with), [false, false, false, false, true, true]);
    }

    #[test]
    fn many_runs_show_a_rate_that_is_only_a_little_higher() {
        let with = |failed| exceeds(Counts { failed, runs: 10_000 }, 0.5);
        assert_eq!([5000, 5180, 5190].map(with), [false, false, true]);
        assert!(!exceeds(Counts { failed: 50, runs: 50 }, 1.0));
    }

    #[test]
    fn a_rarer_failure_takes_more_runs_to_see() {
        assert_eq!(runs_to_see(Counts { failed: 7, runs: 7 }), 5);
        assert_eq!(runs_to_see(Counts { failed: 5, runs: 100 }), 212);
    }
}

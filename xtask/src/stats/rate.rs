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
    fn a_rarer_failure_takes_more_runs_to_see() {
        assert_eq!(runs_to_see(Counts { failed: 7, runs: 7 }), 5);
        assert_eq!(runs_to_see(Counts { failed: 5, runs: 100 }), 212);
    }
}

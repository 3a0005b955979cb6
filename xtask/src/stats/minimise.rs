//! Shrinking a failing set to the members that it needs.

/// A failure that needs most of a large set would otherwise take a probe for each member, and
/// the set says as much as any slightly smaller one. Four culprits among 10,000 take about 100.
const MOST_PROBES: usize = 200;

/// A part of `set`, in its order and never empty, that still `fails`, and from which no single
/// member can go. `set` itself is taken to fail.
pub(crate) fn minimise<T: Clone, E>(
    set: &[T],
    mut fails: impl FnMut(&[T]) -> Result<bool, E>,
) -> Result<Vec<T>, E> {
    let mut kept = set.to_vec();
    let mut probes = 0;
    let mut size = kept.len().div_ceil(2);
    while kept.len() > 1 {
        let before = kept.len();
        let mut start = 0;
        while start < kept.len() && probes < MOST_PROBES {
            let end = kept.len().min(start + size);
            let rest = [&kept[..start], &kept[end..]].concat();
            probes += 1;
            if !rest.is_empty() && fails(&rest)? {
                kept = rest;
            } else {
                start = end;
            }
        }
        if size == 1 && kept.len() == before {
            break;
        }
        size = size.div_ceil(2);
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::subsequence;
    use proptest::test_runner::RngSeed;

    fn set_and_culprits() -> impl Strategy<Value = (Vec<u32>, Vec<u32>)> {
        (1..300_u32).prop_flat_map(|size| {
            let set: Vec<u32> = (0..size).collect();
            (Just(set.clone()), subsequence(set, 1..=3.min(size as usize)))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn exactly_the_members_that_are_needed_together_remain((set, needed) in set_and_culprits()) {
            let mut probes = 0;
            let kept = minimise(&set, |part| {
                probes += 1;
                Ok::<_, ()>(needed.iter().all(|member| part.contains(member)))
            });
            prop_assert_eq!(kept.unwrap(), needed.clone());
            prop_assert!(probes <= needed.len() * (2 * set.len().ilog2() as usize + 4));
        }

        #[test]
        fn one_of_several_sufficient_members_remains((set, enough) in set_and_culprits()) {
            let fails = |part: &[u32]| Ok::<_, ()>(enough.iter().any(|member| part.contains(member)));
            let kept = minimise(&set, fails).unwrap();
            prop_assert!(matches!(kept[..], [one] if enough.contains(&one)), "{kept:?}");
        }

        #[test]
        fn whatever_decides_the_result_fails_and_is_minimal(size in 1..16_u32, salt: u64) {
            let set: Vec<u32> = (0..size).collect();
            let fails = |part: &[u32]| {
                let bits: u64 = part.iter().map(|member| 1 << member).sum();
                part == set || fastrand::Rng::with_seed(bits ^ salt).u8(..3) == 0
            };
            let kept = minimise(&set, |part| Ok::<_, ()>(fails(part))).unwrap();
            prop_assert!(!kept.is_empty() && fails(&kept));
            for gone in (0..kept.len()).filter(|_| kept.len() > 1) {
                prop_assert!(!fails(&[&kept[..gone], &kept[gone + 1..]].concat()));
            }
        }
    }
}

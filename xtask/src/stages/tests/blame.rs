//! How often the confirmation and the minimiser blame the wrong thing, over the real mixes.

use crate::conditions::{BUILT_IN, mix};
use crate::stats::{Significance, compare, explain};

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

#[test]
fn a_test_that_fails_one_time_in_twenty_is_as_seldom_blamed_on_one_of_forty_pauses() {
    const HUNTS: u64 = 10_000;
    let is_blamed = |&seed: &u64| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut fails = || rng.f64() < 0.05;
        (0..40).any(|_| {
            fails() && compare(Significance::USUAL, 6, |_| Ok::<_, ()>(fails())).unwrap().confirmed
        })
    };
    let blamed = (0..HUNTS).filter(is_blamed).count();
    println!("blamed in {blamed} of {HUNTS} hunts");
    assert!(blamed as u64 <= HUNTS / 1000, "blamed in {blamed} of {HUNTS} hunts");
}

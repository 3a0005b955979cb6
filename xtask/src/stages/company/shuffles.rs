//! How many more shuffles a binary needs before each of its tests has run ahead of each other one.
//!
//! A fixed number leaves that to luck: eleven miss a given pair in one hunt of 2,048.

use std::collections::{BTreeSet, HashMap};

/// A polluter can need more than to run first, as when a third test cleans up after it.
const FEWEST: usize = 11;

/// Fair shuffles leave no pair out by then, even among a million tests.
const MOST: usize = 64;

/// The orders in which a binary has run on one thread.
pub(super) struct Shuffles {
    /// Each test's place in libtest's own order.
    places: HashMap<String, usize>,
    orders: BTreeSet<Vec<usize>>,
    ordered: usize,
    /// A run has not gone through all of the tests, so more of them may never.
    broke_off: bool,
}

impl Shuffles {
    pub(super) fn after(own_order: &[String]) -> Shuffles {
        let places = own_order.iter().cloned().zip(0..).collect();
        let orders = BTreeSet::from([(0..own_order.len()).collect()]);
        Shuffles { places, orders, ordered: 0, broke_off: false }
    }

    /// Takes the order of a shuffled run, or `None` for one that was cut short.
    pub(super) fn saw(&mut self, order: Option<&[String]>) {
        let whole = order.filter(|order| order.len() == self.places.len());
        let places = |order: &[String]| order.iter().map(|t| self.places.get(t).copied()).collect();
        match whole.and_then(places) {
            Some(order) => _ = self.orders.insert(order),
            None => self.broke_off = true,
        }
    }

    /// Two or three tests have fewer orders than there are shuffles.
    fn has_every_order(&self) -> bool {
        self.orders.len() >= (1..=self.places.len().min(FEWEST)).product::<usize>().max(2)
    }

    /// How many to run next, once the earlier ones have been seen. Zero is the end.
    pub(super) fn next_batch(&mut self) -> usize {
        let ignores_the_seed = self.orders.len() == 1 && self.places.len() > 2;
        let wanted = match self.ordered {
            _ if self.has_every_order() => 0,
            0 => FEWEST,
            _ if self.broke_off || ignores_the_seed => 0,
            // Each shuffle turns about half of them round.
            _ => self.pairs_in_one_order().checked_ilog2().map_or(0, |log| log as usize + 1),
        };
        let batch = wanted.min(MOST - self.ordered);
        self.ordered += batch;
        batch
    }

    /// The pairs of tests that have never changed places. It takes 64 tests at a time, a bit for
    /// each, which keeps a binary of ten thousand quick and small.
    fn pairs_in_one_order(&self) -> u64 {
        let tests = self.orders.first().map_or(0, Vec::len);
        let pairs_led_by = |block: usize| -> u64 {
            let mut always_ahead = vec![u64::MAX; tests];
            for order in &self.orders {
                let mut ahead = 0;
                for &test in order {
                    always_ahead[test] &= ahead;
                    ahead |= u64::from(test / 64 == block) << (test % 64);
                }
            }
            always_ahead.iter().map(|bits| u64::from(bits.count_ones())).sum()
        };
        (0..tests.div_ceil(64)).map(pairs_led_by).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(count: usize) -> Vec<String> {
        (0..count).map(|number| number.to_string()).collect()
    }

    /// The orders that are asked of a harness which shuffles so.
    fn asked(count: usize, mut harness: impl FnMut(&mut Vec<String>)) -> Vec<Vec<String>> {
        let (mut shuffles, mut orders) = (Shuffles::after(&names(count)), Vec::new());
        while let batch @ 1.. = shuffles.next_batch() {
            for _ in 0..batch {
                let mut order = names(count);
                harness(&mut order);
                shuffles.saw(Some(&order));
                orders.push(order);
            }
        }
        orders
    }

    #[test]
    fn every_test_comes_to_run_ahead_of_every_earlier_one() {
        for (seed, count) in (0..).zip([2, 3, 9, 63, 64, 65, 130, 200]) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let orders = asked(count, |order| rng.shuffle(order));
            let mut turned = vec![vec![false; count]; count];
            for order in &orders {
                let order: Vec<usize> = order.iter().map(|name| name.parse().unwrap()).collect();
                for (place, &test) in order.iter().enumerate() {
                    order[place..].iter().for_each(|&later| turned[test][later] = true);
                }
            }
            assert!((0..count).all(|test| !turned[test][..test].contains(&false)), "{count} tests");
            assert!((FEWEST..25).contains(&orders.len()), "{} shuffles", orders.len());
        }
    }

    #[test]
    fn two_tests_are_shuffled_until_they_change_places() {
        let mut runs = 0;
        let unlucky = |order: &mut Vec<String>| {
            runs += 1;
            order.rotate_left(usize::from(runs == 20));
        };
        assert_eq!(asked(2, unlucky).len(), 20);
    }

    #[test]
    fn a_harness_that_cannot_get_there_is_not_asked_for_ever() {
        assert_eq!(asked(9, |_| {}).len(), FEWEST);
        assert_eq!(asked(9, |order| order.truncate(4)).len(), FEWEST);
        assert_eq!(asked(9, |order| order.swap(0, 1)).len(), MOST);
    }
}

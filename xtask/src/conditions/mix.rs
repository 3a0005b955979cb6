//! Mixing conditions, so that few runs try them all, and all pairs of them.

use super::Condition;
use fastrand::Rng;
use std::collections::BTreeSet;

/// Sets of conditions, each to be applied in one run.
#[derive(Debug, PartialEq)]
pub(crate) struct Mixes {
    /// Each condition once.
    pub each: Vec<Vec<&'static str>>,
    /// The rest of the pairs, for failures that need two. Also each condition with each other
    /// dial off, for failures that one condition causes and another hides.
    pub pairs: Vec<Vec<&'static str>>,
}

/// A dial and its position; `None` is off.
type Position = (usize, Option<usize>);

pub(crate) fn mix<'a>(conditions: impl Iterator<Item = &'a Condition>, seed: u64) -> Mixes {
    let (heavy, light): (Vec<&Condition>, Vec<_>) = conditions.partition(|one| one.is_heavy());
    let mut dials: Vec<Vec<&Condition>> = Vec::new();
    for condition in light {
        match dials.iter_mut().find(|dial| dial[0].dial == condition.dial) {
            Some(dial) => dial.push(condition),
            None => dials.push(vec![condition]),
        }
    }
    let mut mixer = Mixer::new(dials.iter().map(Vec::len).collect(), seed);
    let names = |row: Vec<Position>| -> Vec<&'static str> {
        row.into_iter().filter_map(|(dial, at)| Some(dials[dial][at?].name)).collect()
    };

    let widest = dials.iter().map(Vec::len).max().unwrap_or(0);
    let mut each: Vec<_> = (0..widest).map(|turn| names(mixer.dense_row(turn))).collect();
    each.extend(heavy.iter().map(|condition| vec![condition.name]));
    let pairs = std::iter::from_fn(|| mixer.sparse_row()).map(names).collect();
    Mixes { each, pairs }
}

/// Builds a covering array greedily.
struct Mixer {
    sizes: Vec<usize>,
    uncovered: BTreeSet<(Position, Position)>,
    rng: Rng,
}

impl Mixer {
    fn new(sizes: Vec<usize>, seed: u64) -> Mixer {
        let all: Vec<Position> =
            (0..sizes.len()).flat_map(|dial| positions(dial, sizes[dial])).collect();
        let pairs = all.iter().flat_map(|&a| all.iter().map(move |&b| (a, b)));
        let uncovered = pairs.filter(|(a, b)| a.0 < b.0 && (a.1.is_some() || b.1.is_some()));
        Mixer { uncovered: uncovered.collect(), sizes, rng: Rng::with_seed(seed) }
    }

    /// Each dial goes through its positions in order first, so that of two conditions with one
    /// cause, every seed names the same. Then it is off, since most conditions cost some set-up.
    fn dense_row(&mut self, turn: usize) -> Vec<Position> {
        let due = (0..self.sizes.len()).filter(|&dial| turn < self.sizes[dial]);
        let mut row: Vec<Position> = due.map(|dial| (dial, Some(turn))).collect();
        let done = (0..self.sizes.len()).filter(|&dial| turn >= self.sizes[dial]);
        row.extend(done.map(|dial| (dial, None)));
        self.complete(row)
    }

    fn sparse_row(&mut self) -> Option<Vec<Position>> {
        let size = |(a, b): &&(Position, Position)| self.sizes[a.0] * self.sizes[b.0];
        let &(a, b) = self.uncovered.iter().max_by_key(size)?;
        Some(self.complete(vec![a, b]))
    }

    fn complete(&mut self, mut row: Vec<Position>) -> Vec<Position> {
        let mut free: Vec<usize> =
            (0..self.sizes.len()).filter(|&dial| row.iter().all(|set| set.0 != dial)).collect();
        self.rng.shuffle(&mut free);
        free.sort_by_key(|&dial| std::cmp::Reverse(self.sizes[dial]));
        for dial in free {
            let mut choices: Vec<Position> = positions(dial, self.sizes[dial]).collect();
            self.rng.shuffle(&mut choices);
            let gain = |&new: &Position| {
                row.iter()
                    .filter(|&&set| self.uncovered.contains(&(set.min(new), set.max(new))))
                    .count()
            };
            row.extend(choices.into_iter().max_by_key(gain));
        }
        row.sort();
        for (index, &a) in row.iter().enumerate() {
            for &b in &row[index + 1..] {
                self.uncovered.remove(&(a, b));
            }
        }
        row
    }
}

fn positions(dial: usize, size: usize) -> impl Iterator<Item = Position> {
    (0..size).map(Some).chain([None]).map(move |at| (dial, at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conditions::BUILT_IN;

    #[test]
    fn every_condition_and_every_pair_is_covered_and_no_dial_is_set_twice() {
        for seed in 0..3 {
            let Mixes { each, pairs } = mix(BUILT_IN.iter(), seed);
            let rows: Vec<_> = each.iter().chain(&pairs).collect();
            let on_dial = |row: &[&str], dial: &str| {
                BUILT_IN.iter().filter(|one| one.dial == dial && row.contains(&one.name)).count()
            };
            for a in BUILT_IN {
                assert!(each.iter().any(|row| row.contains(&a.name)), "{}", a.name);
                let with_a: Vec<_> = rows.iter().filter(|row| row.contains(&a.name)).collect();
                assert!(with_a.iter().all(|row| on_dial(row, a.dial) == 1));
                for b in BUILT_IN.iter().filter(|b| b.dial != a.dial) {
                    let together = with_a.iter().any(|row| row.contains(&b.name));
                    assert_eq!(together, !a.is_heavy() && !b.is_heavy(), "{} {}", a.name, b.name);
                    assert!(with_a.iter().any(|row| on_dial(row, b.dial) == 0));
                }
            }
            assert!(rows.len() < 60, "{} mixes", rows.len());
        }
    }

    #[test]
    fn one_seed_gives_one_plan() {
        assert_eq!(mix(BUILT_IN.iter(), 7), mix(BUILT_IN.iter(), 7));
        assert_ne!(mix(BUILT_IN.iter(), 7), mix(BUILT_IN.iter(), 8));
    }
}

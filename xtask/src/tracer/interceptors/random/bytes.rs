//! The bytes of each draw. Reports store seeds, so what a seed gives must never change.

use crate::model::{Bits, Draw, Drawn, Override, Randomness};
use std::collections::BTreeMap;

/// The draws of one thread. Each has its own, so the schedule does not change who gets what.
#[derive(Clone, Default)]
pub(super) struct Stream {
    key: u64,
    children: u64,
    /// By their length.
    draws: BTreeMap<u32, u32>,
}

impl Stream {
    /// For the next thread or process that this one starts.
    pub(super) fn child(&mut self) -> Stream {
        self.children += 1;
        Stream { key: mix(self.key, self.children), ..Stream::default() }
    }

    /// For the program that replaces this one.
    pub(super) fn after_exec(&self) -> Stream {
        Stream { key: mix(self.key, 0), ..Stream::default() }
    }

    pub(super) fn next(&mut self, length: u32) -> Draw {
        let made = self.draws.entry(length).or_default();
        let number = std::mem::replace(made, made.wrapping_add(1));
        Draw { stream: self.key as u32, length, number }
    }
}

pub(super) fn of(randomness: &Randomness, drawn: &Drawn) -> Vec<u8> {
    let mut bytes = seeded(randomness.seed, drawn.draw);
    for one in &randomness.overrides {
        match one {
            Override::Edge(edge) if drawn.takes_edges() => {
                set(&mut bytes, &edge.in_draw(drawn.draw));
            }
            Override::Bits(bits) if bits.draw == drawn.draw => set(&mut bytes, bits),
            Override::Reseed { draw, seed } if *draw == drawn.draw => bytes = seeded(*seed, *draw),
            _ => {}
        }
    }
    bytes
}

fn seeded(seed: u32, Draw { stream, length, number }: Draw) -> Vec<u8> {
    let key = [seed, stream, length, number].into_iter().fold(0, |key, it| mix(key, it.into()));
    (0..).flat_map(|word| mix(key, word).to_le_bytes()).take(length as usize).collect()
}

fn set(bytes: &mut [u8], bits: &Bits) {
    for byte in bytes.iter_mut().take(bits.bytes.end as usize).skip(bits.bytes.start as usize) {
        *byte = if bits.ones { *byte | bits.mask } else { *byte & !bits.mask };
    }
}

/// Output number `index` of the SplitMix64 generator that starts at `key`.
fn mix(key: u64, index: u64) -> u64 {
    let state = key.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Edge, RandomSource};

    fn drawn(draw: Draw, source: RandomSource) -> Drawn {
        Drawn { draw, source, by_leader: false }
    }

    #[test]
    fn a_stored_seed_keeps_its_meaning() {
        assert_eq!(mix(0, 0), 0xe220_a839_7b1d_cdaf);
        let draw = Stream::default().after_exec().child().next(4);
        assert_eq!(of(&7.into(), &drawn(draw, RandomSource::Getrandom)), [136, 111, 205, 212]);
    }

    #[test]
    fn a_draw_of_another_length_renames_none() {
        let (mut before, mut after) = (Stream::default(), Stream::default());
        after.next(16);
        assert_eq!(before.next(66), after.next(66));
        assert_ne!(before.next(16), after.next(16));
    }

    #[test]
    fn an_edge_spares_hash_keys() {
        let edge = Override::Edge(Edge { length: 2, at_end: true, ones: true });
        let (edged, draw) =
            (Randomness { seed: 1, overrides: vec![edge] }, Stream::default().next(16));
        let plain = seeded(1, draw);
        assert_eq!(of(&edged, &drawn(draw, RandomSource::HashKeys)), plain);
        let expected = [&plain[..14], &[255, 255]].concat();
        assert_eq!(of(&edged, &drawn(draw, RandomSource::DevUrandom)), expected);
    }
}

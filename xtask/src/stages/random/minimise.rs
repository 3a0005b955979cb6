//! From an edge value to the few bits of it that make a test fail.

use crate::model::Bits;

/// An edge that needs more bytes than a `u32` has is given up. If it needs only a bit or two of
/// each, it is likely enough for a seed to find.
const MOST_BYTES: usize = 4;

/// The least count at which `fails`, given that it does at `all` and not at 0.
pub(super) fn boundary<E>(
    all: usize,
    mut fails: impl FnMut(usize) -> Result<bool, E>,
) -> Result<usize, E> {
    let (mut passing, mut failing) = (0, all);
    while passing + 1 < failing {
        let middle = passing.midpoint(failing);
        *(if fails(middle)? { &mut failing } else { &mut passing }) = middle;
    }
    Ok(failing)
}

/// The bits of `edge` that are needed, in one entry for each byte, unless they are too many.
pub(super) fn needed_bits<E>(
    edge: &[Bits],
    mut fails: impl FnMut(&[Bits]) -> Result<bool, E>,
) -> Result<Option<Vec<Bits>>, E> {
    // The last byte of the shortest failing prefix is needed. Then look before it.
    let (mut needed, mut left) = (Vec::new(), edge.iter().map(|bits| bits.bytes.len()).sum());
    while left > 0 && !fails(&needed)? {
        if needed.len() == MOST_BYTES {
            return Ok(None);
        }
        left = boundary(left, |count| fails(&[prefix(edge, count), needed.clone()].concat()))?;
        let last = prefix(edge, left).pop();
        needed.splice(..0, last.map(|it| Bits { bytes: it.bytes.end - 1..it.bytes.end, ..it }));
        left -= 1;
    }
    for at in 0..needed.len() {
        for bit in (0..u8::BITS).map(|shift| 1 << shift) {
            needed[at].mask &= !bit;
            if !fails(&needed)? {
                needed[at].mask |= bit;
            }
        }
    }
    needed.retain(|bits| bits.mask != 0);
    Ok(Some(needed))
}

pub(super) fn count(bits: &[Bits]) -> u32 {
    bits.iter().map(|bits| bits.mask.count_ones() * bits.bytes.len() as u32).sum()
}

/// The first `count` bytes of `edge`.
fn prefix(edge: &[Bits], mut count: usize) -> Vec<Bits> {
    let cut = |bits: &Bits| {
        let (start, taken) = (bits.bytes.start, bits.bytes.len().min(count));
        count -= taken;
        (taken > 0).then(|| Bits { bytes: start..start + taken as u32, ..bits.clone() })
    };
    edge.iter().map_while(cut).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Draw;

    /// Minimises two draws of 16 zeros, for a test that needs `masks` of the 32 bytes to be zero.
    fn minimised(masks: [u8; 32]) -> (Option<[u8; 32]>, u32) {
        let draw = |number| Draw { stream: 0, length: 16, number };
        let edge = [0, 1].map(|it| Bits { draw: draw(it), bytes: 0..16, mask: 255, ones: false });
        let flat = |all: &[Bits]| {
            let mut set = [0; 32];
            for bits in all {
                let start = bits.draw.number * 16;
                bits.bytes.clone().for_each(|at| set[(start + at) as usize] |= bits.mask);
            }
            set
        };
        let mut runs = 0;
        let needed = needed_bits(&edge, |bits| {
            runs += 1;
            Ok::<_, ()>(flat(bits).iter().zip(masks).all(|(set, mask)| set & mask == mask))
        });
        (needed.unwrap().map(|bits| flat(&bits)), runs)
    }

    #[test]
    fn exactly_the_needed_bits_are_left() {
        for seed in 0..200 {
            let (mut rng, mut masks) = (fastrand::Rng::with_seed(seed), [0; 32]);
            (0..rng.usize(..=MOST_BYTES)).for_each(|_| masks[rng.usize(..32)] = rng.u8(..));
            assert_eq!(minimised(masks).0, Some(masks), "seed {seed}");
        }
    }

    #[test]
    fn a_collision_of_two_ids_is_soon_given_up() {
        let (needed, runs) = minimised([255; 32]);
        assert_eq!(needed, None);
        assert!(runs <= 25, "{runs}");
    }
}

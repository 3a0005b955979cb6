//! The order of a directory's entries, which each file system picks for itself.

use crate::model::ListingOrder;
use crate::tracer::objects::descriptor_link;
use std::ops::Range;
use steadfast_sys::trace::{Invocation, Syscall, Tracee};

/// The fields of a `linux_dirent64`: where the listing goes on, the entry's length, and its name.
const POSITION: Range<usize> = 8..16;
const LENGTH: usize = 16;
const NAME: usize = 19;

/// Whether the call lists a directory whose order may differ. The kernel's own always have theirs.
pub(super) fn has_any_order(tracee: Tracee, call: &Invocation) -> bool {
    let is_kernels = |path: String| {
        let is_in = |top| std::path::Path::new(&path).starts_with(top);
        ["/proc", "/sys", "/dev"].into_iter().any(is_in) && !is_in("/dev/shm")
    };
    call.syscall == Syscall::getdents64
        && !descriptor_link(tracee, call.arguments[0]).is_none_or(is_kernels)
}

/// Whether the call, which has returned `result`, has given entries that could be in another order.
pub(super) fn gave_several(tracee: Tracee, call: &Invocation, result: i64) -> bool {
    let listing = tracee.read(call.arguments[1], result.max(0) as usize);
    entries(&listing).filter(|entry| !is_dot(entry)).count() > 1
}

/// Puts what the call has just given in `order`. False if it was in that order already.
pub(super) fn reorder(tracee: Tracee, call: &Invocation, result: i64, order: ListingOrder) -> bool {
    let listing = tracee.read(call.arguments[1], result.max(0) as usize);
    let reordered = in_order(&listing, order);
    reordered != listing && tracee.write(call.arguments[1], &reordered)
}

fn entries(mut listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::from(u16::from_ne_bytes(*listing.get(LENGTH..)?.first_chunk()?));
        listing.split_off(..length).filter(|_| length > NAME)
    })
}

fn name(entry: &[u8]) -> &[u8] {
    entry[NAME..].split(|&byte| byte == 0).next().unwrap_or_default()
}

fn is_dot(entry: &[u8]) -> bool {
    matches!(name(entry), b"." | b"..")
}

/// `.` and `..` keep their places, and so do the positions: a reader goes on from the last one.
fn in_order(listing: &[u8], order: ListingOrder) -> Vec<u8> {
    let mut moved: Vec<&[u8]> = entries(listing).filter(|entry| !is_dot(entry)).collect();
    match order {
        ListingOrder::Reversed => moved.reverse(),
        ListingOrder::Ascending => moved.sort_by_key(|&entry| name(entry)),
        ListingOrder::Descending => moved.sort_by_key(|&entry| std::cmp::Reverse(name(entry))),
        // A stored seed must give one order in every release, which std's hashers do not promise.
        ListingOrder::Hashed(seed) => moved.sort_by_key(|entry| {
            let mix = |hash, &byte| fastrand::Rng::with_seed(hash ^ u64::from(byte)).u64(..);
            name(entry).iter().fold(u64::from(seed), mix)
        }),
    }
    let (mut moved, mut reordered) = (moved.into_iter(), Vec::new());
    for place in entries(listing) {
        let entry = if is_dot(place) { place } else { moved.next().unwrap_or(place) };
        reordered.extend([&entry[..POSITION.start], &place[POSITION], &entry[LENGTH..]].concat());
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn listing(names: &[String]) -> Vec<u8> {
        let entry = |(at, name): (u64, &String)| {
            let length = (NAME + name.len() + 1).next_multiple_of(8);
            let (inode, size) = ((name.len() as u64).to_ne_bytes(), (length as u16).to_ne_bytes());
            let mut entry = [&inode[..], &at.to_ne_bytes(), &size, &[0], name.as_bytes()].concat();
            entry.resize(length, 0);
            entry
        };
        let dots = [".".to_owned(), "..".to_owned()];
        (1..).zip(dots.iter().chain(names)).flat_map(entry).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            failure_persistence: None,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_result_is_what_a_file_system_with_that_order_gives(
            names in prop::collection::btree_set("[a-z]{1,20}", 0..12), seed: u32,
        ) {
            let mut names = Vec::from_iter(names);
            let ascending = listing(&names);
            names.reverse();
            let (descending, hashed) = (listing(&names), ListingOrder::Hashed(seed));
            prop_assert_eq!(&in_order(&ascending, ListingOrder::Reversed), &descending);
            prop_assert_eq!(&in_order(&ascending, ListingOrder::Descending), &descending);
            let shuffled = in_order(&ascending, hashed);
            prop_assert_eq!(&shuffled, &in_order(&descending, hashed));
            prop_assert_eq!(in_order(&shuffled, ListingOrder::Ascending), ascending);
        }
    }
}

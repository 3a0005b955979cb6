//! Keeping a test's output in bounded memory.

use std::collections::VecDeque;
use std::io::Write;

/// How much is kept from each end. The start shows the set-up and the end shows the failure, and
/// nobody reads this much of either.
const KEPT: usize = 4 << 20;

pub(crate) struct Capture {
    kept: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Default for Capture {
    fn default() -> Self {
        Self { kept: KEPT, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.kept - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.kept);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            let note = "bytes of output left out; --no-capture shows them all";
            let _ = write!(self.head, "\n[... {} {note} ...]\n", self.dropped);
        }
        self.head.extend_from_slice(self.tail.make_contiguous());
        self.head
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Capture;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn both_ends_are_kept_and_the_rest_is_counted(
            chunks in prop::collection::vec("[a-z]{0,30}", 0..6),
        ) {
            let mut capture = Capture { kept: 10, ..Capture::default() };
            chunks.iter().for_each(|chunk| capture.push(chunk.as_bytes()));
            let (all, kept) = (chunks.concat(), String::from_utf8(capture.finish()).unwrap());
            if all.len() <= 20 {
                prop_assert_eq!(kept, all);
            } else {
                let start = format!("{}\n[... {} bytes", &all[..10], all.len() - 20);
                let end = format!("]\n{}", &all[all.len() - 10..]);
                prop_assert!(kept.starts_with(&start) && kept.ends_with(&end), "{}", kept);
            }
        }
    }
}

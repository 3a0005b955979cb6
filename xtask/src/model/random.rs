//! The random bytes that a run is given, and the draws that it makes.

use super::Stack;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::time::Duration;

/// Decides every random byte that the kernel hands to a run. Reports store it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Randomness {
    pub seed: u32,
    /// Applied in order, on top of what the seed gives.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Override {
    Edge(Edge),
    Bits(Bits),
    /// This draw follows another seed.
    Reseed {
        draw: Draw,
        seed: u32,
    },
}

/// An extreme value, for every draw that [takes one](Drawn::takes_edges).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edge {
    /// How many bytes it covers.
    pub length: u32,
    /// Whether those are the last bytes of a draw, and not the first.
    pub at_end: bool,
    /// Whether their bits are all ones, and not all zeros.
    pub ones: bool,
}

/// In some bytes of one draw, the bits of `mask` are all ones or all zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bits {
    pub draw: Draw,
    pub bytes: Range<u32>,
    pub mask: u8,
    pub ones: bool,
}

/// Names one request for random bytes, whatever the schedule. Requests of each length are counted
/// apart, so that an edit which adds a draw seldom renames another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Draw {
    /// A hash of the chain of spawns and execs that led to the thread.
    pub stream: u32,
    pub length: u32,
    /// How many draws of this length the thread had made before.
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RandomSource {
    Getrandom,
    /// `getrandom`, as std calls it for the first `HashMap` of a thread.
    HashKeys,
    /// `getrandom`, as glibc's `malloc` calls it once in every program.
    Malloc,
    DevUrandom,
    DevRandom,
    /// The 16 bytes that every program starts with. Whether it reads them cannot be seen.
    AtRandom,
}

/// A draw that was made.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Drawn {
    pub draw: Draw,
    pub source: RandomSource,
    /// By the main thread of the first process, where libtest itself runs.
    pub by_leader: bool,
}

/// Further runs of a test, each a fork of its process from just before the test's thread starts.
/// They come before the run proper, and their output is discarded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Forks {
    pub runs: Vec<Randomness>,
    /// None is started after this time.
    pub within: Duration,
}

/// What the tracer has to say of a run with a seed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Draws {
    /// The first draws of the run proper.
    pub made: Vec<Drawn>,
    /// Where the draw that was asked about was made.
    pub stack: Option<Stack>,
    /// For each of the [`Forks`] that was started, whether it failed.
    pub forks_failed: Vec<bool>,
}

impl From<u32> for Randomness {
    fn from(seed: u32) -> Randomness {
        Randomness { seed, overrides: Vec::new() }
    }
}

impl Edge {
    pub(crate) fn in_draw(self, draw: Draw) -> Bits {
        let length = self.length.min(draw.length);
        let start = if self.at_end { draw.length - length } else { 0 };
        Bits { draw, bytes: start..start + length, mask: u8::MAX, ones: self.ones }
    }
}

impl Drawn {
    /// Hash keys are scrambled before use, so no value of theirs is more extreme than another. And a
    /// loop that draws until it gets a good value must come to an end.
    pub(crate) fn takes_edges(&self) -> bool {
        const DRAWS_WITH_EDGES: u32 = 16;
        use RandomSource::*;
        matches!(self.source, Getrandom | DevUrandom | DevRandom)
            && self.draw.number < DRAWS_WITH_EDGES
    }
}

//! The ways of making a test fail.

mod catalogue;
mod choice;
mod condition;

mod mix;
mod relevance;

pub(crate) use catalogue::BUILT_IN;
pub(crate) use choice::{Choice, LEFT_OUT, program_in};
pub(crate) use condition::{Condition, Effect, Stdin, Tmpdir};
pub(crate) use mix::{Mixes, mix};
pub(crate) use relevance::ruled_out;

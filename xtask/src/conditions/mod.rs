//! The ways of making a test fail.

mod catalogue;
mod condition;
mod menu;
mod mix;
mod relevance;

pub(crate) use catalogue::BUILT_IN;
pub(crate) use condition::{Condition, Effect, Stdin, Tmpdir};
pub(crate) use menu::{LEFT_OUT, Menu, program_in};
pub(crate) use mix::{Mixes, mix};
pub(crate) use relevance::ruled_out;

//! The ways of making a test fail.

mod by_hand;
mod catalogue;
mod condition;
mod menu;
mod mix;
mod provocation;

pub(crate) use by_hand::by_hand;
pub(crate) use catalogue::BUILT_IN;
pub(crate) use condition::{Condition, Effect, Stdin, Tmpdir};
pub(crate) use menu::{LEFT_OUT, Menu, obstacle, program_in};
pub(crate) use mix::mix;
pub(crate) use provocation::{Family, Interrupt, InterruptSignal, Provocation};

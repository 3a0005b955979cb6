//! What a hunt found: the stored form, and how a terminal shows it.

mod model;
mod store;

pub(crate) use model::*;
pub(crate) use store::replay_command;

//! Runs trials, several at once or alone, until the budget ends or the user interrupts.

mod decoy;
mod executor;
mod home;
pub(crate) mod keeper;
mod obstacles;
mod pins;
mod pool;
mod protection;
mod proxy;
mod scratch;
mod setup;
mod shared;
mod slot;
mod spare;
mod stop;
mod tmpdir;

pub(crate) use executor::{Executor, Ticket};
pub(crate) use obstacles::has_zone;
pub(crate) use pool::Pool;
pub(crate) use scratch::Scratch;
pub(crate) use stop::{Stop, catch_interrupts, is_interrupted};

use shared::Shared;

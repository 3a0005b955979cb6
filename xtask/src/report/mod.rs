//! What a hunt found: the stored form, and how a terminal shows it.

mod model;
mod progress;
mod store;
pub(crate) mod terminal;

pub(crate) use model::*;
pub(crate) use progress::{Progress, UNMEASURED};

/// `1 test`, `2 tests`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

//! From a failure to its cause. Everything here is a pure function over "run this, and tell me
//! whether it failed", so it is tested without processes.

mod compare;
mod explain;
mod minimise;
mod rate;

pub(crate) use compare::{Comparison, Significance, compare};
pub(crate) use explain::{Explained, confirm, explain};
pub(crate) use minimise::minimise;
pub(crate) use rate::{exceeds, rate, runs_to_see};

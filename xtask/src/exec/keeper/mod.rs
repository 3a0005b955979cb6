//! The processes that run tests for the hunt and leave nothing behind.
//!
//! ```text
//! hunt ── guard ── keeper ── [tracer] ── test
//! ```
//!
//! Each is this program again, in another role. A keeper is a subreaper in a session of its own, so
//! it inherits whatever a test orphans, and outlives a killed hunt long enough to end it. Some
//! tests kill their parent, or an orphan's; then the guard, a subreaper too, does the cleaning.
//! A keeper has one protection for life, which all that it starts inherits.

mod capture;
mod deadlock;
mod handle;
mod job;
mod launch;
mod load;
mod roles;
mod watch;

pub(super) use handle::{Keeper, Lost};
pub(super) use job::{Job, Launch, Ran, Tracing};
pub(crate) use roles::play_role;
pub(super) use watch::is_busy;

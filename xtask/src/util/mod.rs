//! Plumbing that any folder may use.

pub(crate) mod atomic;
pub(crate) mod secrets;
pub(crate) mod shell;

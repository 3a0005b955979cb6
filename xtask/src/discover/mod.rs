//! Building a project and finding its tests.

mod suite;

pub(crate) use suite::{Place, Protocol, Suite, Target};

//! Building a project and finding its tests.

mod archive;
mod by_hand;
mod cargo;
mod environment;
mod listing;
mod project;
mod suite;

pub(crate) use by_hand::by_hand;
pub(crate) use cargo::CargoFlags;
pub(crate) use listing::Filter;
pub(crate) use project::{Project, git_commit};
pub(crate) use suite::{Protocol, Suite, Target};

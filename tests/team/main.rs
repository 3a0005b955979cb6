//! flake-hunt in CI: shards, settings, resuming, and the reports that people read.

#[macro_use]
extern crate steadfast;
steadfast::main!();

mod archive;
mod github;
mod hostile;
mod junit;
mod merge;
mod page;
mod project;
mod resume;
mod sample;
mod scope;
mod secrets;
mod settings;
mod stored;

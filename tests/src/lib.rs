//! Helpers that the end-to-end tests and the benchmarks share.

pub mod bench;
pub mod hunt;
pub mod published;
pub mod tools;

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));

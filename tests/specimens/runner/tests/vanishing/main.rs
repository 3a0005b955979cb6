#[macro_use]
extern crate steadfast;
steadfast::main!();

include!("../sources/foreign.rs");

mod decoys;
mod nested;

#[cfg(any())]
#[rustfmt::skip]
mod has_no_file;

#[cfg(unix)]
#[path = "nested/moved.rs"]
mod renamed;

#[macro_use]
extern crate steadfast;
extern crate steadfast_shim as core;
steadfast::main!();

include!("sources/foreign.rs");

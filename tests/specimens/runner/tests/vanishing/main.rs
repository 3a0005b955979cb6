#[macro_use]
extern crate steadfast;
steadfast::main!();

include!("all.rs");

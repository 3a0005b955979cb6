#[macro_use]
extern crate steadfast;
steadfast::main!();

include!("sources/classic.rs");

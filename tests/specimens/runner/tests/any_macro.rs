#[macro_use]
extern crate steadfast;
steadfast::main!();

include!("vanishing/all.rs");

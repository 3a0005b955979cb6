#![deny(warnings)]
#[macro_use]
extern crate steadfast;
steadfast::main!();

include!("sources/ecosystem.rs");

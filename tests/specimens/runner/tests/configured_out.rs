#![cfg(windows)]
#[macro_use]
extern crate steadfast;
steadfast::main!();

#[test]
fn elsewhere() {}

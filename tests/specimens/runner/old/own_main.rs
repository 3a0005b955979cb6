#![forbid(unsafe_code)]
#![deny(warnings, unused, unused_qualifications, unused_results)]

#[macro_use]
extern crate steadfast;
steadfast::main!();

#[test]
fn passes() {}

// `harness = false` is missing on purpose.
#[macro_use]
extern crate steadfast;
steadfast::main!();

#[test]
fn forgotten() {}

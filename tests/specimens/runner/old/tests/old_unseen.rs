#![forbid(unsafe_code)]
#![deny(warnings, unused, unused_qualifications, unused_results)]

steadfast::main!();

#[test]
fn passes() {}

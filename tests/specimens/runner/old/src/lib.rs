//! Unit tests in a library that is as old and as strict as can be.
#![no_std]
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, unused, unused_qualifications, unused_results)]

#[cfg(test)]
#[macro_use]
extern crate steadfast;
#[cfg(test)]
steadfast::main!();

/// Twice `n`.
pub fn double(n: u32) -> u32 {
    n * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles() {
        assert_eq!(double(2), 4);
    }

    #[::steadfast::test(timeout = "1m")]
    #[should_panic(expected = "overflow")]
    fn overflows() {
        let _ = double(u32::MAX);
    }

    #[test]
    fn skips() {
        skip!("{} is too old", 2015);
    }
}

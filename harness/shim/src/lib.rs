//! One more line in the root of a steadfast target, and `#[tokio::test]`, `#[test_case]` and their
//! like run as they are:
//!
//! ```
//! extern crate steadfast_shim as core;
//! # fn main() {}
//! ```
//!
//! Such macros name the built-in attribute in full, as `::core::prelude::v1::test`. This crate is
//! `core` with that one name replaced.
#![no_std]

#[doc(hidden)]
pub use ::core::*;

#[doc(hidden)]
pub mod prelude {
    pub use ::core::prelude::*;

    macro_rules! with_our_test {
        ($($prelude:ident)*) => {$(
            pub mod $prelude {
                pub use ::core::prelude::$prelude::*;
                pub use steadfast_macros::test;
            }
        )*};
    }

    with_our_test!(v1 rust_2015 rust_2018 rust_2021 rust_2024);
}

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

    // Written out, since on Rust 1.89 an import that comes from a macro does not shadow a glob.
    pub mod v1 {
        pub use ::core::prelude::v1::*;
        pub use steadfast_macros::test;
    }
    pub mod rust_2015 {
        pub use ::core::prelude::rust_2015::*;
        pub use steadfast_macros::test;
    }
    pub mod rust_2018 {
        pub use ::core::prelude::rust_2018::*;
        pub use steadfast_macros::test;
    }
    pub mod rust_2021 {
        pub use ::core::prelude::rust_2021::*;
        pub use steadfast_macros::test;
    }
    pub mod rust_2024 {
        pub use ::core::prelude::rust_2024::*;
        pub use steadfast_macros::test;
    }
}

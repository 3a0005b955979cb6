//! The macros of the steadfast test runner. Use them through the `steadfast` crate:
//!
//! ```text
//! #[macro_use]
//! extern crate steadfast;
//! steadfast::main!();
//!
//! #[steadfast::test(timeout = "10s")]
//! fn answers() {}
//! ```

mod attribute;
mod cases;
mod compiler;
mod entry;
mod expansion;
mod options;

use proc_macro::TokenStream;

/// Registers a test. After `#[macro_use] extern crate steadfast;`, every `#[test]` is this one.
///
/// | Option | Effect |
/// |---|---|
/// | `timeout = "10s"` | Fails the test when it runs longer, and shows what it was waiting for. |
/// | `allow_leaks` | A process left behind is a warning, not a failure. It is ended either way. |
///
/// It honours `#[ignore]` and `#[should_panic]`, and stacks with `#[tokio::test]`, `#[rstest]` and
/// `#[test_case]`. Put it above them.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = attribute::expand(options.into(), item.clone().into());
    expanded.map_or_else(
        // Editors go on analysing the function if it stays.
        |error| [error.into_compile_error().into(), item].into_iter().collect(),
        Into::into,
    )
}

/// Hands a test target to the runner. It belongs in the crate root.
///
/// The runner then starts before libtest's `main`, and runs every test that libtest lists.
///
/// Under `harness = false` it defines `main`, and takes one optional argument: an expression that
/// gives more tests, as `Trial`s.
#[proc_macro]
pub fn main(trials: TokenStream) -> TokenStream {
    entry::expand(trials.into()).into()
}

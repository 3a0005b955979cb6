//! Doctests that rustdoc builds one by one.

/// ```
/// let colours = alone::has_colours();
/// assert!(colours);
/// ```
///
/// ```should_panic
/// panic!("as it should");
/// ```
///
/// ```no_run
/// std::process::abort();
/// ```
///
/// ```compile_fail
/// let _: u8 = alone::has_colours();
/// ```
///
/// ```compile_fail
/// let _: bool = alone::has_colours();
/// ```
///
/// ```ignore
/// not Rust
/// ```
pub fn has_colours() -> bool {
    std::env::var_os("NO_COLOR").is_none()
}

//! Doctests that rustdoc builds into one program.

/// ```
/// assert!(std::path::Path::new("src/lib.rs").exists());
/// assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "merged");
/// ```
///
/// ```
/// let colours = merged::has_colours();
/// assert!(colours);
/// ```
///
/// ```should_panic
/// assert!(!merged::has_colours());
/// ```
///
/// ```no_run
/// std::process::abort();
/// ```
pub fn has_colours() -> bool {
    std::env::var_os("NO_COLOR").is_none()
}

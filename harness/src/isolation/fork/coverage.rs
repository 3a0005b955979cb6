//! Keeping the counts of `-C instrument-coverage`, which a process writes as it exits.
//!
//! The file's name is settled before any fork, `%p` included, so all tests write to one file. With
//! `%m` in its name they lock it and merge. Without, they append, and must not do so at once.

use crate::registry::Key;
use crate::serial;

/// Whether profiles are appended. The default name has a `%m`.
pub(super) fn needs_turns() -> bool {
    let merges = |specifier: &str| specifier.trim_start_matches(char::is_numeric).starts_with('m');
    let name = std::env::var_os("LLVM_PROFILE_FILE").unwrap_or_default();
    !name.is_empty() && !name.to_string_lossy().split('%').skip(1).any(merges)
}

/// Waits until no other test is exiting. The turn ends with this process.
pub(super) fn take_turn() {
    std::mem::forget(serial::take(&[Key { name: "coverage profile", exclusive: true }]));
}

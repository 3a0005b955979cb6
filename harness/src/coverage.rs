//! Keeping the counts of `-C instrument-coverage`, which a process writes as it exits.
//!
//! The file's name is settled before any fork, `%p` included, so all tests write to one file. With
//! `%m` in its name they lock it and merge. Without, they append, and must not do so at once.

const VARIABLE: &str = "LLVM_PROFILE_FILE";

fn merges(name: &str) -> bool {
    name.split('%').skip(1).any(|rest| rest.trim_start_matches(char::is_numeric).starts_with('m'))
}

/// The name for tests that are started anew, if it differs from ours. cargo-llvm-cov's has both `%p`
/// and `%m`, which would leave a whole profile on disk for each test.
pub(crate) fn variable() -> Option<(&'static str, String)> {
    let name = std::env::var(VARIABLE).ok().filter(|name| merges(name) && name.contains("%p"))?;
    Some((VARIABLE, name.replace("%p", &std::process::id().to_string())))
}

/// Whether profiles are appended. The default name has a `%m`.
#[cfg(target_os = "linux")]
pub(crate) fn needs_turns() -> bool {
    let name = std::env::var_os(VARIABLE).unwrap_or_default();
    !name.is_empty() && !merges(&name.to_string_lossy())
}

/// Waits until no other test is exiting. The turn ends with this process.
#[cfg(target_os = "linux")]
pub(crate) fn take_turn() {
    let key = crate::registry::Key { name: "coverage profile", exclusive: true };
    std::mem::forget(crate::serial::take(&[key]));
}

//! Programs that a test needs beyond Rust, a C linker and git.

use std::io::Write;
use std::{env, io, thread};

/// Whether all of `programs` are on the `PATH`. If not, the test should return.
#[must_use]
#[track_caller]
pub fn found(programs: &[&str]) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_missing = |name: &&&str| !env::split_paths(&path).any(|dir| dir.join(name).is_file());
    let missing: Vec<_> = programs.iter().filter(is_missing).copied().collect();
    if !missing.is_empty() {
        skipped(&format!("it needs {}", missing.join(" and ")));
    }
    missing.is_empty()
}

/// Says why the calling test does nothing. With `STEADFAST_REQUIRE_TOOLS=1`, as in CI, it fails.
#[track_caller]
pub fn skipped(reason: &str) {
    let message = format!("SKIPPED {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    assert!(env::var_os("STEADFAST_REQUIRE_TOOLS").is_none_or(|value| value != "1"), "{message}");
    // libtest captures `eprintln!`, and shows nothing of a test that passes.
    let _ = io::stderr().write_all(message.as_bytes());
}

//! Programs that a test needs beyond Rust and git.

use crate::hunt::{finish, specimen};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, io, thread};
use steadfast_fixtures::Sandbox;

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

/// Makes SIGINT reach the group of `command` just as one of its children is about to leave it.
/// That happens once, and only if the file `trigger` exists. A child that survives makes it a folder.
pub fn interrupt_at_setsid(sandbox: &Sandbox, command: &mut Command, trigger: &Path) {
    let library = sandbox.path().join("interrupt.so");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC"]).arg(specimen("interrupt_at_setsid.c")).arg("-o").arg(&library);
    let (code, printed) = finish(&mut cc);
    assert_eq!(code, Some(0), "{printed}");
    command.env("LD_PRELOAD", library).env("INTERRUPT_IF", trigger);
}

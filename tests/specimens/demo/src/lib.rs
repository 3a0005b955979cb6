//! A small deploy tool.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Starts `program` through the runner, detached, in `dir`.
pub fn launch(dir: &Path, lock: File, program: &str) -> io::Result<Child> {
    let runner = concat!(env!("CARGO_MANIFEST_DIR"), "/runner.sh");
    let mut caller = Command::new("sh");
    caller.args(["-c", r#"exec bash "$@" 9>&2 2>/dev/null"#, "sh", runner, program]);
    caller.current_dir(dir).stdin(Stdio::piped()).stderr(lock).process_group(0).spawn()
}

/// Whether the deploy gate's check succeeds.
pub fn gate(check: &str) -> io::Result<bool> {
    Ok(Command::new("sh").args(["-c", check]).status()?.success())
}

/// What git prints in `repo`.
pub fn git(repo: &Path, arguments: &str) -> io::Result<String> {
    let mut git = Command::new("git");
    for setting in [
        "user.name=Demo",
        "user.email=demo@example.invalid",
        "commit.gpgSign=false",
        "maintenance.auto=false",
    ] {
        git.args(["-c", setting]);
    }
    git.args(arguments.split(' ')).current_dir(repo).stdin(Stdio::null());
    let mut child = git.stdout(Stdio::piped()).spawn()?;
    let mut printed = String::new();
    child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.read_to_string(&mut printed)?;
    let _ = child.wait();
    Ok(printed)
}

/// The first line of each message in a `git log --format=%B`.
pub fn subjects(log: &str) -> Vec<&str> {
    log.split("\n\n").filter_map(|message| message.lines().next()).collect()
}

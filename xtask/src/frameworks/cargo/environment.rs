//! The variables that cargo gives each test binary, and the platform that it takes it to be for.
//!
//! They come from the manifest, build scripts, cargo's config and the toolchain, and grow with each
//! release. So cargo itself is asked to run the binaries, through a runner that only takes notes.

use super::config::variable;
use super::workspace::{Workspace, cargo};
use crate::frameworks::Target;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs};

/// Writes the triple, which is its `$0`, and then the environment. `/proc` has that as it was given,
/// where a shell drops names such as `CARGO_BIN_EXE_my-tool`. The `exit` keeps the shell from
/// replacing itself with `cat`.
const NOTE_TAKER: &str = r#"
{ printf '%s\0' "$0"; cat /proc/$$/environ; } > "$STEADFAST_NOTES.${1##*/}"
exit
"#;

/// Cargo splits a runner at spaces, so the script's path, which may have some, is in a variable.
const RUNNER: &str = r#"/bin/sh -c .${IFS}"$STEADFAST_NOTES""#;
const SCRIPT: &str = "STEADFAST_NOTES";

/// Fills in each target's `env` and `platform`.
pub(super) fn learn(workspace: &Workspace, targets: &mut [Target], scratch: &Path) -> Result<()> {
    if targets.is_empty() {
        return Ok(());
    }
    let script = std::path::absolute(scratch)?.join("env");
    fs::write(&script, NOTE_TAKER).with_context(|| format!("cannot write {}", script.display()))?;

    let version = cargo(&workspace.directory).arg("-vV").output()?.stdout;
    let version = String::from_utf8_lossy(&version);
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    // A build for a chosen target is in `target/TRIPLE/debug/deps`.
    let folders = targets.iter().flat_map(|target| &target.program).filter_map(OsStr::to_str);
    let is_triple = |folder: &&str| folder.matches('-').count() >= 2 && !folder.contains('=');
    let mut cargo_test = workspace.cargo_test();
    for triple in host.into_iter().chain(folders.filter(is_triple)) {
        cargo_test.env(variable(triple, "RUNNER"), format!("{RUNNER} {triple}"));
    }
    // Doc tests are left out, since rustdoc would build them.
    cargo_test.args(workspace.flags.target_flags().is_empty().then_some("--tests"));
    // Should cargo pass the runner by, `--list` still keeps the tests from running.
    cargo_test.env(SCRIPT, &script).args(["--quiet", "--no-fail-fast", "--", "--list"]);
    let done = cargo_test.output()?;

    let is_new = |(name, value): &(OsString, OsString)| {
        let is_ours = cargo_test.get_envs().any(|(ours, set)| ours == name && set.is_some());
        !is_ours && env::var_os(name).as_ref() != Some(value)
    };
    for target in targets {
        let mut notes = script.clone().into_os_string();
        notes.extend([".".as_ref(), target.program.file_name().unwrap_or_default()]);
        let notes = fs::read(notes).with_context(|| {
            let said = String::from_utf8_lossy(&done.stderr);
            format!("cargo did not start the test binary `{}`: {}", target.name, said.trim())
        })?;
        let mut entries = notes.split(|&byte| byte == 0);
        target.platform = String::from_utf8_lossy(entries.next().unwrap_or_default()).into_owned();
        target.env = entries.filter_map(assignment).filter(is_new).collect();
    }
    Ok(())
}

/// The two sides of `NAME=value`.
pub(in crate::frameworks) fn assignment(text: &[u8]) -> Option<(OsString, OsString)> {
    let at = text.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
    Some((OsStr::from_bytes(&text[..at]).into(), OsStr::from_bytes(&text[at + 1..]).into()))
}

//! The variables that cargo gives each test binary.
//!
//! They come from the manifest, build scripts, cargo's config and the toolchain, and grow with each
//! release. So cargo itself is asked to run the binaries, through a runner that only takes notes.

use super::cargo;
use crate::frameworks::Target;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// `/proc` has the environment as it was given, where a shell drops names such as
/// `CARGO_BIN_EXE_my-tool`. The `exit` keeps the shell from replacing itself with `cat`.
const NOTE_TAKER: &str = "cat /proc/$$/environ > \"$0.${1##*/}\"\nexit\n";

pub(super) fn learn(mut cargo_test: Command, targets: &mut [Target], scratch: &Path) -> Result<()> {
    let Some(first) = targets.first() else { return Ok(()) };
    let script = scratch.join("env");
    fs::write(&script, NOTE_TAKER).with_context(|| format!("cannot write {}", script.display()))?;

    let version = cargo().arg("-vV").output()?.stdout;
    let version = String::from_utf8_lossy(&version);
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    // A build for a chosen target is in `target/TRIPLE/debug/deps`.
    let folders = first.program.iter().filter_map(OsStr::to_str);
    let triples = host.into_iter().chain(folders.filter(|folder| folder.contains("-linux-")));
    let variable = |triple: &str| {
        format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"))
    };
    let runners: Vec<OsString> = triples.map(|triple| variable(triple).into()).collect();
    for runner in &runners {
        cargo_test.env(runner, format!("/bin/sh {}", script.display()));
    }
    // Should cargo pass the runner by, `--list` still keeps the tests from running.
    let done = cargo_test.args(["--quiet", "--no-fail-fast", "--", "--list"]).output()?;

    for target in targets {
        let mut notes = script.clone().into_os_string();
        notes.extend([".".as_ref(), target.program.file_name().unwrap_or_default()]);
        let given = fs::read(notes).with_context(|| {
            let said = String::from_utf8_lossy(&done.stderr);
            format!("cargo did not start the test binary `{}`: {}", target.name, said.trim())
        })?;
        let is_new = |(name, value): &(OsString, OsString)| {
            !runners.contains(name) && env::var_os(name).as_ref() != Some(value)
        };
        target.env = given.split(|&byte| byte == 0).filter_map(assignment).filter(is_new).collect();
    }
    Ok(())
}

fn assignment(text: &[u8]) -> Option<(OsString, OsString)> {
    let at = text.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
    Some((OsStr::from_bytes(&text[..at]).into(), OsStr::from_bytes(&text[at + 1..]).into()))
}

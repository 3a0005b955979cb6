//! Commands for people to paste into a POSIX shell.

use std::env;
use std::path::Path;

/// `text` as one word that no shell expands. A NUL, which no argument can hold, is replaced.
pub(crate) fn word(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "\u{fffd}")).unwrap_or_default().into_owned()
}

pub(crate) fn words<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    texts.into_iter().map(|text| word(text.as_ref())).collect::<Vec<_>>().join(" ")
}

/// How to run this program again: the way it was run, where that can be told.
pub(crate) fn this_program() -> String {
    let program = env::current_exe().unwrap_or_else(|_| "cargo-steadfast".into());
    let is_this = |other: &Path| other.canonicalize().is_ok_and(|other| other == program);
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| is_this(&folder.join("cargo-steadfast")));
    if on_path {
        "cargo steadfast".to_owned()
    } else if run_by_cargo(&program) && has_xtask_alias() {
        "cargo xtask".to_owned()
    } else {
        word(&program.to_string_lossy())
    }
}

/// Tests that start this program pass cargo's variables on too, but those name their own package.
fn run_by_cargo(program: &Path) -> bool {
    env::var_os("CARGO_PKG_NAME").is_some_and(|package| program.file_name() == Some(&package))
}

fn has_xtask_alias() -> bool {
    let declares_it = |folder: &Path| {
        let text = std::fs::read_to_string(folder.join(".cargo/config.toml")).ok()?;
        text.parse::<toml::Table>().ok()?.get("alias")?.get("xtask").map(drop)
    };
    env::current_dir().is_ok_and(|here| here.ancestors().any(|up| declares_it(up).is_some()))
}

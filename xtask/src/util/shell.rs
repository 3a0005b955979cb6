//! Commands for people to paste into a POSIX shell.

use super::secrets::{self, Part};
use std::env;
use std::path::Path;

/// `text` as one word that no shell expands, but for a secret, which is written as its variable.
pub(crate) fn word(text: &str) -> String {
    let masked = secrets::mask_whole(text);
    let written = |part| match part {
        Part::Plain(text) => quoted(text),
        Part::Secret { placeholder, name, steps } => {
            expansion(name, &steps).unwrap_or_else(|| quoted(placeholder))
        }
    };
    if text.is_empty() {
        return quoted(text);
    }
    secrets::parts(&masked).into_iter().map(written).collect()
}

/// A NUL, which no argument can hold, is replaced.
fn quoted(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "\u{fffd}")).unwrap_or_default().into_owned()
}

/// What makes a shell put a secret back, if it can.
fn expansion(name: &str, steps: &[&str]) -> Option<String> {
    let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match steps {
        [] if is_identifier => Some(format!("\"${name}\"")),
        [] => Some(format!("\"$(printenv -- {})\"", quoted(name))),
        ["password"] if is_identifier => Some(format!(
            r#""$(u=${{{name}#*://}}; u=${{u%%/*}}; u=${{u%@*}}; printf %s "${{u#*:}}")""#
        )),
        _ => None,
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn a_shell_puts_the_secrets_back() {
        let variables = [
            ("SHELL_TEST_TOKEN", "made up '4711' $x"),
            ("SHELL_TEST_DB", "postgres://app:MadeUp0815@db.invalid/main"),
        ];
        secrets::learn(variables);
        let given = ["--token=made up '4711' $x;", "", "it's MadeUp0815"];
        let line = words(given);
        assert!(line.contains("\"$SHELL_TEST_TOKEN\"") && !line.contains(['4', '8']), "{line}");
        let script = format!("printf '%s\\n' {line}");
        let shown = Command::new("sh").args(["-c", &script]).envs(variables).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&shown.stdout).lines().collect::<Vec<_>>(), given);
    }
}

//! A stand-in for HOME, so that the user's own git config is never written.

use crate::conditions::Effect;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Changes to the environment; `None` removes.
type Changes = Vec<(OsString, Option<OsString>)>;

/// Makes at `path` the HOME that `effects` ask for, if they ask for one.
///
/// Git's settings go in a HOME and not in `GIT_CONFIG_GLOBAL`, because that is where real machines
/// have them: a test that sets its own HOME is safe from them, and must pass.
pub(super) fn make(path: &Path, effects: &[Effect]) -> io::Result<Changes> {
    let empty = effects.contains(&Effect::EmptyHome);
    let without_user_config = effects.contains(&Effect::NoUserGitConfig);
    let (hooks, ignore) = (path.with_file_name("hooks"), path.with_file_name("ignore"));
    let mut settings = String::new();
    for effect in effects {
        settings += &match *effect {
            Effect::GitConfig(key, value) => setting(key, value),
            Effect::GitIgnore(patterns) => {
                fs::write(&ignore, patterns)?;
                setting("core.excludesFile", &ignore.to_string_lossy())
            }
            Effect::GitHook => {
                fs::create_dir(&hooks)?;
                // A script written here could be busy (ETXTBSY) in another thread's fork.
                symlink("/bin/false", hooks.join("pre-commit"))?;
                setting("core.hooksPath", &hooks.to_string_lossy())
            }
            _ => continue,
        };
    }
    if !empty && settings.is_empty() {
        return Ok(Changes::new());
    }

    let real = env::home_dir().unwrap_or_else(|| "/nonexistent".into());
    let mut changes = vec![("HOME".into(), Some(path.into())), ("GIT_CONFIG_GLOBAL".into(), None)];
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        changes.push((name.into(), Some(env::var_os(name).unwrap_or(real.join(usual).into()))));
    }
    fs::create_dir(path)?;
    if empty {
        let folders = ["CONFIG", "DATA", "STATE", "CACHE"];
        changes.extend(folders.map(|kind| (format!("XDG_{kind}_HOME").into(), None)));
    } else {
        // All else is as it was, or a test that needs something in HOME would be blamed on git.
        for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
            if entry.file_name() != ".gitconfig" {
                symlink(entry.path(), path.join(entry.file_name()))?;
            }
        }
        if !without_user_config {
            let own =
                env::var_os("GIT_CONFIG_GLOBAL").map_or(real.join(".gitconfig"), PathBuf::from);
            settings.insert_str(0, &setting("include.path", &own.to_string_lossy()));
        }
    }
    if !settings.is_empty() {
        fs::write(path.join(".gitconfig"), settings)?;
    }
    Ok(changes)
}

fn setting(key: &str, value: &str) -> String {
    let (section, name) = key.split_once('.').unwrap_or_default();
    let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("[{section}]\n\t{name} = \"{value}\"\n")
}

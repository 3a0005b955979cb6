//! The HOME and the global git config that conditions ask for, with the user's own left as it is.
//!
//! Git's settings go in a HOME and not in `GIT_CONFIG_GLOBAL`, because that is where real machines
//! have them: a test that sets its own HOME is safe from them, and must pass.

use super::keeper::Job;
use crate::conditions::Effect;
use crate::model::Protection;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Dotfiles are smaller than this.
const LARGEST_COPY: u64 = 1 << 20;

/// Gives `job` the HOME that `effects` ask for, if they ask for one. `protection` is what the
/// user's HOME has, and `folder` takes the files.
pub(super) fn give(
    job: &mut Job,
    folder: &Path,
    effects: &[Effect],
    protection: Protection,
) -> io::Result<()> {
    let empty = effects.contains(&Effect::EmptyHome);
    let settings = git_settings(folder, effects)?;
    if !empty && settings.is_empty() {
        return Ok(());
    }
    let real = env::home_dir().unwrap_or_else(|| "/nonexistent".into());
    let mut config = Vec::new();
    if !empty && !effects.contains(&Effect::NoUserGitConfig) {
        let own = env::var_os("GIT_CONFIG_GLOBAL").map_or(real.join(".gitconfig"), PathBuf::from);
        config = fs::read(own).unwrap_or_default();
        config.push(b'\n');
    }
    config.extend(settings.bytes());
    let launch = &mut job.launch;
    launch.env.push(("GIT_CONFIG_GLOBAL".into(), None));
    if !empty && protection == Protection::Overlay {
        job.view.git_config = Some(config);
        return Ok(());
    }

    let home = folder.join("home");
    fs::create_dir(&home)?;
    launch.set("HOME", &home);
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        launch.set(name, env::var_os(name).unwrap_or(real.join(usual).into()));
    }
    if empty {
        let kinds = ["CONFIG", "DATA", "STATE", "CACHE"];
        launch.env.extend(kinds.map(|kind| (format!("XDG_{kind}_HOME").into(), None)));
    } else {
        furnish(&home, &real, protection)?;
    }
    if config.is_empty() { Ok(()) } else { fs::write(home.join(".gitconfig"), config) }
}

/// Makes `home` like `real`, or a test that needs something in HOME would be blamed on git.
///
/// A test that saves a file, writes it and moves the copy back would write through a symlink and
/// then restore only the link. So there are symlinks only where such a write is refused.
fn furnish(home: &Path, real: &Path, protection: Protection) -> io::Result<()> {
    for entry in fs::read_dir(real).into_iter().flatten().flatten() {
        let (from, to) = (entry.path(), home.join(entry.file_name()));
        if entry.file_name() == ".gitconfig" {
            continue;
        }
        if protection != Protection::None {
            symlink(from, to)?;
        } else if fs::metadata(&from).is_ok_and(|it| it.is_file() && it.len() <= LARGEST_COPY) {
            let _ = fs::copy(from, to);
        }
    }
    Ok(())
}

fn git_settings(folder: &Path, effects: &[Effect]) -> io::Result<String> {
    let mut settings = String::new();
    for effect in effects {
        settings += &match *effect {
            Effect::GitConfig(key, value) => setting(key, value),
            Effect::GitIgnore(patterns) => {
                let ignore = folder.join("ignore");
                fs::write(&ignore, patterns)?;
                setting("core.excludesFile", &ignore.to_string_lossy())
            }
            Effect::GitHook => {
                let hooks = folder.join("hooks");
                fs::create_dir(&hooks)?;
                // A script written here could be busy (ETXTBSY) in another thread's fork.
                symlink("/bin/false", hooks.join("pre-commit"))?;
                setting("core.hooksPath", &hooks.to_string_lossy())
            }
            _ => continue,
        };
    }
    Ok(settings)
}

fn setting(key: &str, value: &str) -> String {
    let (section, name) = key.split_once('.').unwrap_or_default();
    let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("[{section}]\n\t{name} = \"{value}\"\n")
}

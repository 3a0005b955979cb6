//! The HOME and the global git config that conditions ask for, with the user's own left as it is.
//!
//! Git's settings go in a HOME and not in `GIT_CONFIG_GLOBAL`, because that is where real machines
//! have them: a test that sets its own HOME is safe from them, and must pass.

use super::keeper::Job;
use super::spare::Spares;
use super::{Shared, scratch};
use crate::conditions::Effect;
use crate::model::Protection;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Dotfiles are smaller than this.
const LARGEST_COPY: u64 = 1 << 20;

const LINKED: &str = "home";

/// Gives `job` the HOME that `effects` ask for, if they ask for one. `folder` is the run's own.
pub(super) fn give(
    job: &mut Job,
    shared: &Shared,
    spares: &mut Spares,
    folder: &Path,
    effects: &[Effect],
    protection: Protection,
) -> io::Result<()> {
    let empty = effects.contains(&Effect::EmptyHome);
    let settings = git_settings(shared, spares, effects)?;
    if !empty && settings.is_empty() {
        return Ok(());
    }
    let protection = if shared.folders.has_home() { protection } else { Protection::None };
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

    // Unless it is to be empty, it is like the real one, or a test that needs something in HOME
    // would be blamed on git. A test that saves a file, writes it and moves the copy back would
    // write through a symlink and restore only the link, so there are links only where such a
    // write is refused.
    let is_linked = !empty && protection != Protection::None;
    let home = if is_linked {
        spares.get(shared, LINKED, |home| furnish(home, &real, |from, to| symlink(from, to)))?
    } else {
        fs::create_dir_all(folder.join("home"))?;
        folder.join("home")
    };
    launch.set("HOME", &home);
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        launch.set(name, env::var_os(name).unwrap_or(real.join(usual).into()));
    }
    if empty {
        let kinds = ["CONFIG", "DATA", "STATE", "CACHE"];
        launch.env.extend(kinds.map(|kind| (format!("XDG_{kind}_HOME").into(), None)));
    } else if !is_linked {
        furnish(&home, &real, copy_if_small)?;
    }
    if !config.is_empty() {
        scratch::rewrite(&home.join(".gitconfig"), &config)?;
    }
    if is_linked {
        spares.accept(LINKED);
    }
    Ok(())
}

fn furnish(home: &Path, real: &Path, add: fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
    let entries = fs::read_dir(real).into_iter().flatten().flatten();
    let mut names = entries.map(|entry| entry.file_name()).filter(|name| name != ".gitconfig");
    names.try_for_each(|name| add(&real.join(&name), &home.join(&name)))
}

fn copy_if_small(from: &Path, to: &Path) -> io::Result<()> {
    if fs::metadata(from).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_COPY) {
        // What the user cannot read, no test needs.
        let _ = fs::copy(from, to);
    }
    Ok(())
}

fn git_settings(shared: &Shared, spares: &mut Spares, effects: &[Effect]) -> io::Result<String> {
    let mut settings = String::new();
    for effect in effects {
        settings += &match *effect {
            Effect::GitConfig(key, value) => setting(key, value),
            Effect::GitIgnore(patterns) => {
                let fill = |folder: &Path| fs::write(folder.join("ignore"), patterns);
                let ignore = spares.get(shared, "git", fill)?.join("ignore");
                setting("core.excludesFile", &ignore.to_string_lossy())
            }
            Effect::GitHook => {
                // A script written here could be busy (ETXTBSY) in another thread's fork.
                let fill = |hooks: &Path| symlink("/bin/false", hooks.join("pre-commit"));
                let hooks = spares.get(shared, "hooks", fill)?;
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

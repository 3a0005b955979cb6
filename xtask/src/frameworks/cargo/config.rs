//! The `runner` and the `[env]` of cargo's config files.
//!
//! Stable cargo cannot print its config, and where an archive is hunted there may be neither cargo
//! nor rustc, so the files are read here. The `cargo-config2` crate needs rustc for any `cfg` key,
//! and does not follow `include`.

use crate::conditions::program_in;
use anyhow::{Context, Result, ensure};
use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};
use toml::{Table, Value};

/// The config that cargo has when it is started in `directory`.
pub(super) struct Config {
    directory: PathBuf,
    /// The file that wins comes first.
    files: Vec<(PathBuf, Table)>,
}

impl Config {
    pub(super) fn load(directory: &Path) -> Result<Config> {
        let home = env::var_os("CARGO_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let mut config = Config { directory: directory.to_owned(), files: Vec::new() };
        for folder in directory.ancestors().map(|up| up.join(".cargo")).chain(home) {
            let names = ["config", "config.toml"].map(|name| directory.join(&folder).join(name));
            names.iter().find(|file| file.is_file()).map_or(Ok(()), |file| config.add(file))?;
        }
        Ok(config)
    }

    /// Adds a file, then those that it includes, of which the last one wins.
    fn add(&mut self, file: &Path) -> Result<()> {
        let context = || format!("cannot read cargo's config {}", file.display());
        let real = file.canonicalize().with_context(context)?;
        if self.files.iter().any(|(seen, _)| seen.canonicalize().is_ok_and(|seen| seen == real)) {
            return Ok(());
        }
        let text = fs::read_to_string(file).with_context(context)?;
        let table: Table = text.parse().with_context(context)?;
        let included = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
        self.files.push((file.to_owned(), table));
        for entry in included.iter().rev() {
            let Some(path) = entry.get("path").unwrap_or(entry).as_str() else { continue };
            let path = file.parent().unwrap_or(file).join(path);
            if path.exists() || entry.get("optional") != Some(&Value::Boolean(true)) {
                self.add(&path)?;
            }
        }
        Ok(())
    }

    /// Each value of a key, the winner first, with the folder that a path in it starts from.
    fn values<'a>(&'a self, key: &[&str]) -> impl Iterator<Item = (&'a Value, &'a Path)> {
        self.files.iter().filter_map(move |(file, table)| {
            let value = key[1..].iter().try_fold(table.get(key[0])?, |outer, it| outer.get(it))?;
            Some((value, file.parent()?.parent()?))
        })
    }

    /// The keys that any file has in a table.
    fn keys(&self, table: &str) -> BTreeSet<&str> {
        let tables = self.files.iter().filter_map(|(_, file)| file.get(table)?.as_table());
        tables.flat_map(Table::keys).map(String::as_str).collect()
    }

    /// The variables that `[env]` names, whether or not they are set already.
    pub(super) fn env_names(&self) -> Vec<OsString> {
        self.keys("env").into_iter().map(Into::into).collect()
    }

    /// What `[env]` adds to this process's environment.
    pub(super) fn env(&self) -> Vec<(OsString, OsString)> {
        let entry = |name: &str| {
            let is = |flag| {
                let given = self.values(&["env", name, flag]).next();
                given.is_some_and(|(value, _)| value.as_bool() == Some(true))
            };
            let (value, root) = self.values(&["env", name]).find_map(|(entry, root)| {
                Some((entry.get("value").unwrap_or(entry).as_str()?, root))
            })?;
            let value = if is("relative") { root.join(value).into() } else { value.into() };
            (is("force") || env::var_os(name).is_none()).then(|| (name.into(), value))
        };
        self.keys("env").into_iter().filter_map(entry).collect()
    }

    /// The program and arguments that start a binary built for `triple`; empty if there are none.
    pub(super) fn runner(&self, triple: &str) -> Result<Vec<OsString>> {
        let given = env::var(variable(triple, "RUNNER")).ok().map(Value::String);
        let under = |key: &str| self.values(&["target", key, "runner"]).next();
        let by_cfg = || {
            let mut keys = self.keys("target");
            keys.retain(|key| key.starts_with("cfg(") && under(key).is_some());
            let cfg = (!keys.is_empty()).then(|| self.cfg(triple))?;
            under(keys.into_iter().find(|key| CfgExpr::matches_key(key, &cfg))?)
        };
        let given = given.as_ref().map(|runner| (runner, self.directory.as_path()));
        let Some((runner, root)) = given.or_else(|| under(triple)).or_else(by_cfg) else {
            return Ok(Vec::new());
        };
        let words = words(runner);
        ensure!(!words.is_empty(), "cargo's runner for {triple} is empty; name a program there");
        let arguments = words[1..].iter().map(Into::into);
        Ok([program_in(root, words[0]).into()].into_iter().chain(arguments).collect())
    }

    /// What `cfg(…)` keys are matched against. Flags can add to it, and can depend on it too.
    fn cfg(&self, triple: &str) -> Vec<Cfg> {
        let under = |flags: Vec<String>| {
            let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
            rustc.args(["--print=cfg", "--target", triple]).args(flags);
            let done = rustc.current_dir(&self.directory).stdin(Stdio::null()).output().ok();
            let printed = done.filter(|done| done.status.success()).map(|done| done.stdout);
            let lines = printed.map(|printed| String::from_utf8_lossy(&printed).into_owned());
            let lines = lines.unwrap_or_else(|| cfg_without_rustc(triple));
            lines.lines().filter_map(|line| line.parse().ok()).collect::<Vec<Cfg>>()
        };
        let first = self.rustflags(triple, &[]);
        let cfg = under(first.clone());
        let second = self.rustflags(triple, &cfg);
        if second == first { cfg } else { under(second) }
    }

    /// The flags of the first of cargo's four sources that has any.
    fn rustflags(&self, triple: &str, cfg: &[Cfg]) -> Vec<String> {
        let split = |flags: String| flags.split_whitespace().map(String::from).collect::<Vec<_>>();
        let listed = |key: &[&str]| -> Vec<String> {
            self.values(key).flat_map(|(flags, _)| words(flags)).map(String::from).collect()
        };
        if let Ok(flags) = env::var("CARGO_ENCODED_RUSTFLAGS") {
            return flags.split_terminator('\x1f').map(String::from).collect();
        }
        if let Ok(flags) = env::var("RUSTFLAGS") {
            return split(flags);
        }
        let keys = self.keys("target").into_iter();
        let keys = keys.filter(|key| *key == triple || CfgExpr::matches_key(key, cfg));
        let mut flags: Vec<_> = keys.flat_map(|it| listed(&["target", it, "rustflags"])).collect();
        flags.extend(env::var(variable(triple, "RUSTFLAGS")).into_iter().flat_map(split));
        if flags.is_empty() {
            flags.extend(listed(&["build", "rustflags"]));
            flags.extend(env::var("CARGO_BUILD_RUSTFLAGS").into_iter().flat_map(split));
        }
        flags
    }
}

/// The environment variable that stands for a key of `[target.TRIPLE]`.
pub(in crate::frameworks) fn variable(triple: &str, key: &str) -> String {
    format!("CARGO_TARGET_{}_{key}", triple.to_uppercase().replace(['-', '.'], "_"))
}

/// A list of words, or a string that is split at spaces.
fn words(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => text.split_whitespace().collect(),
        list => list.as_array().into_iter().flatten().filter_map(Value::as_str).collect(),
    }
}

/// What `rustc --print=cfg` says of a Linux triple that this machine runs.
fn cfg_without_rustc(triple: &str) -> String {
    let libc = ["gnu", "musl"].into_iter().find(|libc| triple.contains(libc)).unwrap_or_default();
    let facts = [
        ("family", "unix"),
        ("os", "linux"),
        ("env", libc),
        ("vendor", triple.split('-').nth(1).unwrap_or_default()),
        ("arch", env::consts::ARCH),
        ("endian", if cfg!(target_endian = "big") { "big" } else { "little" }),
        ("pointer_width", &usize::BITS.to_string()),
    ];
    facts.map(|(key, value)| format!("target_{key}=\"{value}\"\n")).concat() + "unix\n"
}

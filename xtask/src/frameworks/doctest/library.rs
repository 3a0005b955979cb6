//! How cargo would start rustdoc on each library, and which doctests that has.
//!
//! Cargo is given a rustdoc that only takes notes. The real one is then started as often as needed.

use super::Name;
use crate::frameworks::Workspace;
use crate::frameworks::cargo::assignment;
use anyhow::{Context, Result, bail};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// Writes the directory and the arguments, and the environment, which `/proc` has as it was given.
/// A build script that asks for rustdoc's version gets the real one.
const NOTE_TAKER: &str = r#"#!/bin/sh
case " $* " in *" --test "*) ;; *) exec rustdoc "$@" ;; esac
printf '%s\0' "$(pwd -P)" "$@" > "$0.$$.args"
cat /proc/$$/environ > "$0.$$.env"
exit
"#;

#[derive(Debug, Default)]
pub(super) struct Library {
    pub package: String,
    pub name: String,
    pub source_file: PathBuf,
    /// Where rustdoc runs, and so where the files in the names of doctests start from.
    pub directory: PathBuf,
    /// Where the doctests run.
    pub run_directory: PathBuf,
    /// What cargo adds to the environment.
    pub env: Vec<(OsString, OsString)>,
    /// The `runner` of cargo's config.
    pub runner: Vec<OsString>,
    /// For its programs, in the scratch folder.
    pub folder: PathBuf,
    pub tests: Vec<Name>,
    arguments: Vec<OsString>,
}

/// Builds the libraries whose doctests `cargo test` would run. Their `tests` are not listed yet.
pub(super) fn all(workspace: &Workspace, folder: &Path) -> Result<Vec<Library>> {
    let Some(mut cargo) = workspace.cargo_test_doc() else { return Ok(Vec::new()) };
    let folder = &std::path::absolute(folder)?;
    let script = folder.join("rustdoc");
    fs::create_dir_all(folder)?;
    write_script(&script, NOTE_TAKER)?;
    match workspace.asks_for_doctests() {
        true => cargo.stderr(Stdio::inherit()),
        false => cargo.arg("--quiet"),
    };
    let done = cargo.env("RUSTDOC", &script).output().context("cannot run cargo")?;
    let said = String::from_utf8_lossy(&done.stderr);
    if !done.status.success() && !said.contains("no library targets found") {
        bail!(
            "the libraries do not build for their doctests; cargo says why{}",
            match said.trim() {
                "" => " above".to_owned(),
                said => format!(":\n{said}"),
            }
        );
    }
    let mut libraries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let notes = entry?.path();
        if notes.extension().is_some_and(|it| it == "args") {
            libraries.push(Library::read(&notes)?);
        }
    }
    // Unlike plain `cargo test`, `--doc` does not heed `doctest = false`.
    libraries.retain(|library| !workspace.has_doctests_off(&library.package));
    libraries.sort_by(|a, b| (&a.package, &a.name).cmp(&(&b.package, &b.name)));
    Ok(libraries)
}

pub(super) fn write_script(path: &Path, text: &str) -> Result<()> {
    let written = fs::write(path, text);
    let ready = written.and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o755)));
    ready.with_context(|| format!("cannot write {}", path.display()))
}

impl Library {
    fn read(notes: &Path) -> Result<Library> {
        let (words, variables) = (fs::read(notes)?, fs::read(notes.with_extension("env"))?);
        let words = words.strip_suffix(b"\0").unwrap_or_default().split(|&byte| byte == 0);
        let mut words = words.map(|word| OsStr::from_bytes(word).to_owned());
        let directory = PathBuf::from(words.next().unwrap_or_default());
        let mut library = Library {
            folder: notes.with_extension("built"),
            run_directory: directory.clone(),
            ..Library::default()
        };
        while let Some(word) = words.next() {
            if word == "--test-runtool" || word == "--test-runtool-arg" {
                library.runner.extend(words.next());
            } else if word == "--test-args" {
                // Cargo passes on its `--quiet`, under which rustdoc would name no test.
                words.next();
            } else {
                library.arguments.push(word);
            }
        }
        let is_new = |(name, value): &(OsString, OsString)| {
            name != "RUSTDOC" && env::var_os(name).as_ref() != Some(value)
        };
        library.env =
            variables.split(|&byte| byte == 0).filter_map(assignment).filter(is_new).collect();
        let value = |flag| library.values(flag).next().unwrap_or_default().to_owned();
        let (name, source, run_in) =
            (value("--crate-name"), value("--test"), value("--test-run-directory"));
        let package = library.variable("CARGO_PKG_NAME").unwrap_or_default();
        Ok(Library {
            package: package.to_string_lossy().into_owned(),
            name: name.to_string_lossy().into_owned(),
            source_file: directory.join(source),
            run_directory: directory.join(run_in).components().collect(),
            directory,
            ..library
        })
    }

    fn values(&self, flag: &str) -> impl Iterator<Item = &OsStr> {
        self.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let given = self.env.iter().find(|(given, _)| given == name);
        given.map(|(_, value)| value.clone()).or_else(|| env::var_os(name))
    }

    /// The files of the library and of its direct dependencies.
    pub(super) fn linked(&self) -> impl Iterator<Item = PathBuf> {
        self.values("--extern").filter_map(|it| Some(assignment(it.as_bytes())?.1.into()))
    }

    /// Whether rustdoc builds most of its doctests into one program, as it does from edition 2024.
    pub(super) fn merges(&self) -> bool {
        let edition =
            |word: &OsString| word.to_str()?.strip_prefix("--edition=")?.parse::<u32>().ok();
        self.arguments.iter().filter_map(edition).any(|year| year >= 2024)
    }

    /// rustdoc, with these arguments for libtest.
    pub(super) fn rustdoc(&self, for_libtest: &[&str]) -> Command {
        // Cargo's own toolchain has the one that can read the libraries.
        let beside_cargo =
            self.variable("CARGO").map(|it| Path::new(&it).with_file_name("rustdoc"));
        let chosen = env::var_os("RUSTDOC").or_else(|| env::var_os("CARGO_BUILD_RUSTDOC"));
        let program = chosen.map(PathBuf::from).or(beside_cargo.filter(|it| it.is_file()));
        let mut command = Command::new(program.unwrap_or_else(|| "rustdoc".into()));
        command.args(&self.arguments).args(["--test-args", &for_libtest.join(" ")]);
        command.envs(self.env.iter().cloned()).current_dir(&self.directory).stdin(Stdio::null());
        command
    }

    /// With its tests filled in, and those of them that are ignored.
    pub(super) fn list(mut self) -> Result<(Library, Vec<Name>)> {
        // With `--show-output` rustdoc merges nothing, and so builds nothing in order to list it.
        self.tests = self.listed(&["--list", "--show-output"])?;
        if self.tests.is_empty() {
            return Ok((self, Vec::new()));
        }
        // Before 1.88 only a nightly rustdoc takes a runner.
        let ignored = ["--list", "--show-output", "--ignored"];
        let takes_runner = self.rustdoc(&ignored).args(["--test-runtool", "true"]).output()?;
        if !takes_runner.status.success() {
            bail!("the rustdoc of this toolchain cannot hand over a doctest; that needs Rust 1.88");
        }
        self.tests.sort_by(|a, b| (a.file(), a.line()).cmp(&(b.file(), b.line())));
        Ok((self, names(&takes_runner.stdout)))
    }

    fn listed(&self, arguments: &[&str]) -> Result<Vec<Name>> {
        let done = self.rustdoc(arguments).output().context("cannot run rustdoc")?;
        if !done.status.success() {
            let said = String::from_utf8_lossy(&done.stderr);
            let error = said.lines().find(|line| line.starts_with("error")).unwrap_or(said.trim());
            bail!("rustdoc cannot list those of `{}`: {error}", self.name);
        }
        Ok(names(&done.stdout))
    }
}

fn names(listing: &[u8]) -> Vec<Name> {
    let listing = String::from_utf8_lossy(listing);
    let mut names: Vec<Name> = Vec::new();
    // A macro that documents several items gives their doctests one name, which picks them all.
    for name in listing.lines().filter_map(|line| Name::parse(line.strip_suffix(": test")?)) {
        if names.last() != Some(&name) {
            names.push(name);
        }
    }
    names
}

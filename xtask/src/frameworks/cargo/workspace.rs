//! A cargo workspace, and the place from which cargo is started on it.
//!
//! Two things besides the flags decide what `cargo test` does. The directory chooses the config and
//! the toolchain. The manifest chooses the default packages, and under resolver 1 the package that
//! `--features` applies to. So both are kept as the user had them, and stored for a replay.

use super::CargoFlags;
use crate::model::Source;
use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Starts the stored flag that names a member's manifest, by its path from the workspace's root.
pub(in crate::frameworks) const MANIFEST_FLAG: &str = "--manifest-path=";

pub(super) const NO_CARGO: &str =
    "cannot run cargo; install Rust, or hunt an archive with --archive";

pub(crate) struct Workspace {
    pub(super) flags: CargoFlags,
    pub(crate) metadata: Metadata,
    /// Where cargo is started.
    pub(super) directory: PathBuf,
    /// The manifest that it is given, relative to the root.
    manifest: PathBuf,
}

impl Workspace {
    pub(crate) fn find(flags: &CargoFlags) -> Result<Workspace> {
        let here = env::current_dir().context("the current directory is gone")?;
        let mut metadata = metadata(&here, flags.manifest_path.as_deref())?;
        let root = metadata.workspace_root.clone().into_std_path_buf();
        let directory = flags.directory_of_hunt(&root).unwrap_or_else(|| here.clone());
        if directory != here {
            // The config there may name another folder to build in.
            metadata = self::metadata(&directory, Some(&root.join("Cargo.toml")))?;
        }
        let manifest = flags.manifest_of_hunt().unwrap_or_else(|| {
            let given = flags.manifest_path.as_ref().map(|path| here.join(path).with_file_name(""));
            let nearest = here.ancestors().find(|up| up.join("Cargo.toml").is_file());
            inside(&root, given.as_deref().or(nearest).unwrap_or(&root)).join("Cargo.toml")
        });
        Ok(Workspace { flags: flags.clone(), metadata, directory, manifest })
    }

    pub(in crate::frameworks) fn root(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    pub(in crate::frameworks) fn has_package(&self, name: &str) -> bool {
        self.metadata.workspace_packages().iter().any(|package| *package.name == name)
    }

    /// Where cargo builds.
    pub(in crate::frameworks) fn target_dir(&self) -> PathBuf {
        let configured = || self.metadata.target_directory.clone().into();
        self.flags.target_dir.clone().unwrap_or_else(configured)
    }

    /// What a report keeps, to build the same tests again in any checkout.
    pub(in crate::frameworks) fn source(&self) -> Source {
        let member = (self.manifest != Path::new("Cargo.toml"))
            .then(|| format!("{MANIFEST_FLAG}{}", self.manifest.display()));
        Source::Cargo {
            workspace: self.root().to_owned(),
            build_flags: member.into_iter().chain(self.flags.build_flags()).collect(),
            started_in: inside(self.root(), &self.directory),
        }
    }

    /// `cargo test` with all of the flags but `--doc`.
    pub(crate) fn cargo_test(&self) -> Command {
        self.cargo_test_of(self.flags.target_flags())
    }

    pub(in crate::frameworks) fn asks_for_doctests(&self) -> bool {
        self.flags.has_doc()
    }

    /// `cargo test --doc`, if `cargo test` with these flags would run any doctests.
    pub(in crate::frameworks) fn cargo_test_doc(&self) -> Option<Command> {
        let mut targets = self.metadata.packages.iter().flat_map(|package| &package.targets);
        let is_implied = self.flags.chosen_targets().is_empty() && !self.flags.skips_doctests;
        let is_wanted = self.flags.has_doc() || is_implied && targets.any(|target| target.doctest);
        is_wanted.then(|| self.cargo_test_of(vec!["--doc".to_owned()]))
    }

    /// Whether the package has turned its doctests off, and no flag asks for them all the same.
    pub(in crate::frameworks) fn has_doctests_off(&self, package: &str) -> bool {
        let mut own = self.metadata.packages.iter().filter(|it| *it.name == package);
        !self.flags.has_doc() && own.any(|it| !it.targets.iter().any(|target| target.doctest))
    }

    fn cargo_test_of(&self, targets: Vec<String>) -> Command {
        let mut command = cargo(&self.directory);
        command.arg("test").arg("--manifest-path").arg(self.root().join(&self.manifest));
        self.flags.add_to(&mut command);
        command.args(targets);
        command
    }
}

/// The path from `root` to `folder` if that is inside it, and otherwise the whole path.
pub(in crate::frameworks) fn inside(root: &Path, folder: &Path) -> PathBuf {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (real_root, real_folder) = (real(root), real(folder));
    // A member may be a symbolic link to somewhere else, and is then known by the link's name.
    let as_typed = folder.strip_prefix(root).ok();
    real_folder.strip_prefix(real_root).ok().or(as_typed).unwrap_or(&real_folder).to_owned()
}

/// Cargo, started in `directory`.
pub(super) fn cargo(directory: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // What `cargo run` sets for this program would make build scripts that watch it run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|own| name.to_string_lossy().starts_with(own))
        {
            command.env_remove(name);
        }
    }
    command.current_dir(directory).stdin(Stdio::null());
    command
}

fn metadata(directory: &Path, manifest: Option<&Path>) -> Result<Metadata> {
    let mut command = cargo(directory);
    command.args(["metadata", "--format-version=1", "--no-deps"]);
    command.args(manifest.iter().flat_map(|path| ["--manifest-path".as_ref(), *path]));
    let done = command.output().context(NO_CARGO)?;
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        bail!(
            "cargo cannot read the project: {}\nPass --manifest-path, or hunt any command with \
             `flake-hunt -- COMMAND`.",
            said.trim().trim_start_matches("error: ")
        );
    }
    serde_json::from_slice(&done.stdout).context("cannot read what `cargo metadata` printed")
}

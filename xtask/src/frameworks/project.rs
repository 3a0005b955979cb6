//! Where the tests are, before anything is built.

use super::{CargoFlags, Protocol, Suite, Target, archive, cargo};
use crate::conditions::{BUILT_IN, program_in};
use crate::config::Settings;
use crate::model::{Source, TargetKind};
use crate::util::shell;
use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub(crate) enum Project {
    Cargo {
        flags: Box<CargoFlags>,
        metadata: Box<Metadata>,
    },
    /// A cargo-nextest archive, and the checkout that it was built from.
    Archive {
        file: PathBuf,
        workspace: PathBuf,
    },
    Command {
        directory: PathBuf,
        words: Vec<String>,
    },
}

impl Project {
    pub(crate) fn cargo(flags: &CargoFlags) -> Result<Project> {
        let Some(file) = flags.archive.clone() else {
            let metadata = Box::new(cargo::metadata(flags.manifest_path.as_deref())?);
            return Ok(Project::Cargo { flags: Box::new(flags.clone()), metadata });
        };
        let start = match &flags.manifest_path {
            Some(manifest) => std::path::absolute(manifest)?.with_file_name(""),
            None => env::current_dir()?,
        };
        let workspace = workspace_around(&start).with_context(|| {
            format!(
                "{} is in no cargo workspace; run this in the checkout that the archive was built \
                 from, or pass --manifest-path",
                start.display()
            )
        })?;
        Ok(Project::Archive { file, workspace: workspace.canonicalize()? })
    }

    /// The folder that holds `.config/steadfast.toml`.
    pub(crate) fn root(&self) -> &Path {
        match self {
            Project::Cargo { metadata, .. } => metadata.workspace_root.as_std_path(),
            Project::Archive { workspace, .. } => workspace,
            Project::Command { directory, .. } => {
                let mut up = directory.ancestors();
                let marked = |folder: &&Path| {
                    folder.join(".config/steadfast.toml").exists() || folder.join(".git").exists()
                };
                up.find(marked).unwrap_or(directory)
            }
        }
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        let built_in: Vec<&str> = BUILT_IN.iter().map(|condition| condition.name).collect();
        Settings::load(self.root(), &built_in)
    }

    pub(crate) fn has_package(&self, name: &str) -> bool {
        matches!(self, Project::Cargo { metadata, .. }
            if metadata.workspace_packages().iter().any(|package| *package.name == name))
    }

    /// Builds it. The targets' tests are not listed yet.
    pub(crate) fn build(&self, scratch: &Path) -> Result<Suite> {
        match self {
            Project::Cargo { flags, metadata } => cargo::build(flags, metadata, scratch),
            Project::Archive { file, workspace } => archive::suite(file, workspace, scratch),
            Project::Command { directory, words } => {
                let root = self.root().to_owned();
                // Not every project has a folder that its version control ignores.
                let output_dir = match root.join("target/CACHEDIR.TAG").exists() {
                    true => root.join("target/steadfast"),
                    false => own_temp_dir()?,
                };
                Ok(Suite {
                    source: Source::Command {
                        directory: directory.clone(),
                        command: words.clone(),
                    },
                    root,
                    output_dir,
                    targets: vec![command(directory, words)?],
                    whole: false,
                    not_tried: Vec::new(),
                })
            }
        }
    }
}

fn command(directory: &Path, words: &[String]) -> Result<Target> {
    let Some((program, arguments)) = words.split_first() else { bail!("the command is empty") };
    Ok(Target {
        package: String::new(),
        kind: TargetKind::Command,
        name: program.rsplit('/').next().unwrap_or(program).to_owned(),
        source_file: PathBuf::new(),
        program: program_in(directory, program),
        args: arguments.iter().map(Into::into).collect(),
        directory: directory.to_owned(),
        env: Vec::new(),
        tests: vec![shell::words(words)],
        protocol: Protocol::ExitStatus,
    })
}

/// A folder for reports that is this user's own: a replay runs the command that a report holds.
fn own_temp_dir() -> Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let user = nix::unistd::geteuid().as_raw();
    let folder = env::temp_dir().join(format!("steadfast-reports-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    let is_own =
        fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir() && found.uid() == user);
    Ok(if is_own { folder } else { env::current_dir()? })
}

/// As cargo finds it, for where there is no cargo.
fn workspace_around(start: &Path) -> Option<&Path> {
    let manifest = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).ok()?.parse().ok();
    let is_root = |table: toml::Table| table.contains_key("workspace");
    let root = start.ancestors().find(|folder| manifest(folder).is_some_and(is_root));
    root.or_else(|| start.ancestors().find(|folder| manifest(folder).is_some()))
}

/// The commit that is checked out at `root`.
pub(crate) fn git_commit(root: &Path) -> Option<String> {
    let mut git = Command::new("git");
    git.args(["rev-parse", "--verify", "HEAD"]).current_dir(root).env_remove("GIT_DIR");
    let done = git.stdin(Stdio::null()).output().ok().filter(|done| done.status.success())?;
    Some(String::from_utf8(done.stdout).ok()?.trim().to_owned())
}

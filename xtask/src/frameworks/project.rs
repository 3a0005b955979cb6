//! Where the tests are, before anything is built.

use super::cargo::{Workspace, inside};
use super::log::CiLog;
use super::{CargoFlags, FRAMEWORKS, Suite};
use crate::conditions::BUILT_IN;
use crate::config::Settings;
use crate::model::Source;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub(crate) enum Project {
    Cargo(Box<Workspace>),
    /// A cargo-nextest archive, and the checkout that it was built from.
    Archive {
        file: PathBuf,
        workspace: PathBuf,
        /// The folder whose cargo config applies.
        directory: PathBuf,
    },
    Command {
        directory: PathBuf,
        words: Vec<String>,
    },
}

impl Project {
    pub(crate) fn cargo(flags: &CargoFlags) -> Result<Project> {
        let Some(file) = flags.archive.clone() else {
            return Ok(Project::Cargo(Box::new(Workspace::find(flags)?)));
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
        let workspace = workspace.canonicalize()?;
        // The archive was built with the workspace's config, wherever it is hunted from.
        let here = env::current_dir().ok().filter(|here| here.starts_with(&workspace));
        let directory = flags.directory_of_hunt(&workspace).or(here).unwrap_or(workspace.clone());
        Ok(Project::Archive { file, workspace, directory })
    }

    /// The folder that holds `.config/steadfast.toml`.
    pub(crate) fn root(&self) -> &Path {
        match self {
            Project::Cargo(workspace) => workspace.root(),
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
        matches!(self, Project::Cargo(workspace) if workspace.has_package(name))
    }

    /// Leaves out of the build what `log` has no failure in. Says whether anything is left.
    pub(crate) fn narrow_to(&mut self, log: &CiLog) -> bool {
        if let Project::Cargo(workspace) = self { workspace.narrow_to(log) } else { true }
    }

    /// Builds it. The targets' tests are not listed yet.
    pub(crate) fn build(&self, scratch: &Path) -> Result<Suite> {
        let mut suite = self.empty_suite()?;
        for framework in FRAMEWORKS {
            framework.build(self, scratch, &mut suite)?;
        }
        Ok(suite)
    }

    fn empty_suite(&self) -> Result<Suite> {
        let root = self.root().to_owned();
        let in_target = root.join("target/steadfast");
        let (source, output_dir) = match self {
            Project::Cargo(workspace) => {
                (workspace.source(), workspace.target_dir().join("steadfast"))
            }
            Project::Archive { directory, .. } => {
                let (workspace, started_in) = (root.clone(), inside(&root, directory));
                let build_flags = vec!["--workspace".to_owned()];
                (Source::Cargo { workspace, build_flags, started_in }, in_target)
            }
            Project::Command { directory, words } => {
                let source =
                    Source::Command { directory: directory.clone(), command: words.clone() };
                // Not every project has a folder that its version control ignores.
                let is_ignored = root.join("target/CACHEDIR.TAG").exists();
                (source, if is_ignored { in_target } else { own_temp_dir()? })
            }
        };
        Ok(Suite::empty(source, root, output_dir))
    }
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
    let name = git(root, &["rev-parse", "--verify", "HEAD"])?;
    Some(String::from_utf8(name).ok()?.trim().to_owned())
}

/// What git prints in `folder`, if it succeeds.
pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    // A hook's variables describe the repository from another directory.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        git.env_remove(name);
    }
    git.arg("--no-optional-locks").args(arguments).current_dir(folder).stdin(Stdio::null());
    git.output().ok().filter(|done| done.status.success()).map(|done| done.stdout)
}

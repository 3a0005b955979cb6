//! Building test binaries with cargo.

pub(super) mod archive;
mod config;
mod environment;
mod flags;
mod narrow;
mod nextest;
mod strings;
mod workspace;

pub(super) use config::variable;
pub(super) use environment::assignment;
pub(crate) use flags::CargoFlags;
pub(super) use nextest::Nextest;
pub(crate) use workspace::Workspace;
pub(super) use workspace::{MANIFEST_FLAG, inside};

use super::libtest::LIBTEST;
use super::{Suite, Target};
use crate::model::TargetKind;
use anyhow::{Context, Result, bail};
use cargo_metadata::{Artifact, Message, Metadata};
use config::Config;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use workspace::NO_CARGO;

/// Builds the test binaries, and adds them to `suite`.
pub(super) fn build(workspace: &Workspace, scratch: &Path, suite: &mut Suite) -> Result<()> {
    let is_narrowed = !workspace.flags.target_flags().is_empty();
    suite.members = members(&workspace.metadata).collect();
    if !is_narrowed && workspace.asks_for_doctests() {
        return Ok(());
    }
    let artifacts = compile(&mut workspace.cargo_test())?;
    let mut targets = Vec::new();
    for artifact in &artifacts {
        let Some(program) = artifact.executable.as_ref().filter(|_| artifact.profile.test) else {
            continue;
        };
        let kind = kind_of(&artifact.target);
        targets.push(Target {
            source_file: artifact.target.src_path.clone().into(),
            program: program.into(),
            directory: artifact.manifest_path.parent().map(Into::into).unwrap_or_default(),
            built_with: artifacts.iter().flat_map(|other| files_used(artifact, other)).collect(),
            ..Target::new(&LIBTEST, kind, &artifact.target.name)
        });
    }
    environment::learn(workspace, &mut targets, scratch)?;
    for target in &mut targets {
        // `--package` may name a dependency, which the workspace's metadata does not describe.
        let name = target.variable("CARGO_PKG_NAME").unwrap_or_default();
        target.package = name.to_string_lossy().into_owned();
    }
    targets.sort_by_key(|target| (target.package.clone(), target.kind, target.name.clone()));

    suite.whole = !is_narrowed && archive::is_whole(&workspace.metadata, &targets);
    add(targets, &Config::load(&workspace.directory)?, suite)
}

/// Adds targets to `suite`, with what they need whether cargo or an archive gave them.
fn add(targets: Vec<Target>, config: &Config, suite: &mut Suite) -> Result<()> {
    /// Without it insta runs cargo to find its snapshots. That fails where there is no cargo, and
    /// under some conditions, and insta then looks in the wrong folder.
    const INSTA_ROOT: &str = "INSTA_WORKSPACE_ROOT";
    let mut runners = HashMap::new();
    for mut target in targets {
        if !runners.contains_key(&target.platform) {
            runners.insert(target.platform.clone(), config.runner(&target.platform)?);
        }
        target.runner.clone_from(&runners[&target.platform]);
        target.configured = config.env_names();
        // Only where insta is: a test that runs cargo on another project would pass it on.
        if target.variable(INSTA_ROOT).is_none()
            && suite.members.contains(&target.directory)
            && strings::first_mentioned(&target.program, &[INSTA_ROOT]).is_some()
        {
            target.env.push((INSTA_ROOT.into(), suite.root.clone().into()));
        }
        suite.targets.push(target);
    }
    Ok(())
}

/// The folder of each package of the workspace.
fn members(metadata: &Metadata) -> impl Iterator<Item = PathBuf> {
    let packages = metadata.workspace_packages().into_iter();
    packages.filter_map(|package| Some(package.manifest_path.parent()?.into()))
}

/// What of `other` the tests in `test` may start or load: the programs and shared libraries of
/// their own package and, for integration tests, the binaries of any package.
fn files_used(test: &Artifact, other: &Artifact) -> Vec<PathBuf> {
    let is_own = other.package_id == test.package_id;
    let is_open = other.target.is_bin() && (test.target.is_test() || test.target.is_bench());
    if other.profile.test || other.target.is_proc_macro() || !(is_own || is_open) {
        return Vec::new();
    }
    let libraries = other.filenames.iter().filter(|file| file.extension() == Some("so"));
    other.executable.iter().chain(libraries).map(Into::into).collect()
}

/// Cargo's progress and the compiler's messages go to the user as they come.
fn compile(cargo_test: &mut Command) -> Result<Vec<Artifact>> {
    cargo_test.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let done = cargo_test.stderr(Stdio::inherit()).output().context(NO_CARGO)?;
    if !done.status.success() {
        bail!("the tests do not build; cargo says why above");
    }
    let artifact = |message| match message {
        Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
        _ => None,
    };
    Ok(Message::parse_stream(&done.stdout[..]).filter_map(artifact).collect())
}

fn kind_of(target: &cargo_metadata::Target) -> TargetKind {
    match target {
        _ if target.is_test() => TargetKind::Test,
        _ if target.is_bin() => TargetKind::Bin,
        _ if target.is_example() => TargetKind::Example,
        _ if target.is_bench() => TargetKind::Bench,
        _ => TargetKind::Lib,
    }
}

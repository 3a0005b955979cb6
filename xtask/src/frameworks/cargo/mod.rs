//! Building test binaries with cargo.

pub(super) mod archive;
mod environment;
mod flags;

pub(crate) use flags::CargoFlags;

use super::libtest::LIBTEST;
use super::{Suite, Target};
use crate::model::{NotTried, TargetKind};
use anyhow::{Context, Result, bail};
use cargo_metadata::{Artifact, Message, Metadata, PackageId};
use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// What `cargo run` sets for this program would make build scripts that watch it run again.
pub(super) fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|own| name.to_string_lossy().starts_with(own))
        {
            command.env_remove(name);
        }
    }
    command.stdin(Stdio::null());
    command
}

const NO_CARGO: &str = "cannot run cargo; install Rust, or hunt an archive with --archive";

pub(super) fn metadata(manifest: Option<&Path>) -> Result<Metadata> {
    let mut command = cargo();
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

/// Builds the test binaries, and adds them to `suite`.
pub(super) fn build(
    flags: &CargoFlags,
    metadata: &Metadata,
    scratch: &Path,
    suite: &mut Suite,
) -> Result<()> {
    let chosen = flags.target_flags();
    let artifacts = compile(&mut flags.cargo_test(metadata))?;
    let binaries_of = |package: &PackageId| {
        let own = artifacts.iter().filter(|it| it.package_id == *package && !it.profile.test);
        let binaries = own.filter(|it| it.target.is_bin());
        binaries.filter_map(|it| Some(it.executable.clone()?.into())).collect()
    };

    let mut targets = Vec::new();
    let mut not_tried = Vec::new();
    for artifact in &artifacts {
        let Some(program) = artifact.executable.as_ref().filter(|_| artifact.profile.test) else {
            continue;
        };
        let package = &metadata[&artifact.package_id];
        let kind = kind_of(&artifact.target);
        if kind == TargetKind::Lib && artifact.target.doctest && chosen.is_empty() {
            not_tried.push(NotTried {
                what: "doc tests".to_owned(),
                stage: None,
                reason: "rustdoc builds them anew for every run; \
                    hunt them with `flake-hunt -- cargo test --doc`"
                    .to_owned(),
            });
        }
        targets.push(Target {
            package: package.name.to_string(),
            source_file: artifact.target.src_path.clone().into(),
            program: program.into(),
            directory: package.manifest_path.parent().unwrap_or(&metadata.workspace_root).into(),
            package_binaries: binaries_of(&artifact.package_id),
            ..Target::new(&LIBTEST, kind, &artifact.target.name)
        });
    }
    not_tried.dedup();
    targets.sort_by_key(|target| (target.package.clone(), target.kind, target.name.clone()));
    let mut without_doc_tests = flags.cargo_test(metadata);
    without_doc_tests.args(chosen.is_empty().then_some("--tests"));
    environment::learn(without_doc_tests, &mut targets, scratch)?;

    suite.whole = chosen.is_empty() && archive::is_whole(metadata, &targets);
    suite.targets.extend(targets);
    suite.not_tried.extend(not_tried);
    Ok(())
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

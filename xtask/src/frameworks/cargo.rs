//! Building test binaries with cargo.

use super::{Protocol, Suite, Target, environment};
use crate::model::{NotTried, Source, TargetKind};
use anyhow::{Context, Result, bail};
use cargo_metadata::{Artifact, Message, Metadata};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The flags that mean what they mean to `cargo test`.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Choosing tests, as for `cargo test`")]
pub(crate) struct CargoFlags {
    /// The project's Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// This package
    #[arg(short, long, value_name = "PKG")]
    package: Vec<String>,
    /// Every package of the workspace
    #[arg(long, alias = "all")]
    workspace: bool,
    /// With --workspace: not this package
    #[arg(long, value_name = "PKG")]
    exclude: Vec<String>,
    /// The library's unit tests
    #[arg(long)]
    lib: bool,
    /// This binary's unit tests
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Every binary's unit tests
    #[arg(long)]
    bins: bool,
    /// This test target
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// Every target that has tests
    #[arg(long)]
    tests: bool,
    /// This example's tests
    #[arg(long, value_name = "NAME")]
    example: Vec<String>,
    /// Every target
    #[arg(long)]
    all_targets: bool,
    /// Features to turn on
    #[arg(short = 'F', long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,
    /// Build with optimisations
    #[arg(short, long)]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Build for this target, which this machine must be able to run
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Where cargo builds
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Take the test binaries from a cargo-nextest archive, and build nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "package", "exclude", "lib", "bin", "bins", "test", "example", "features", "all_features",
        "no_default_features", "release", "profile", "target",
    ])]
    pub archive: Option<PathBuf>,
    /// The flags of an earlier hunt, in place of all the above that choose packages and builds.
    #[arg(skip)]
    stored: Option<(Vec<String>, Vec<String>)>,
}

fn switches<const N: usize>(switches: [(&str, bool); N]) -> impl Iterator<Item = String> {
    switches.into_iter().filter(|(_, on)| *on).map(|(name, _)| format!("--{name}"))
}

fn valued<'a>(name: &str, values: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    values.into_iter().map(|value| format!("--{name}={value}")).collect()
}

impl CargoFlags {
    /// The flags that build these targets as an earlier hunt did.
    pub(crate) fn again(build_flags: &[String], targets: &[(TargetKind, &str)]) -> CargoFlags {
        let mut chosen: Vec<String> = targets.iter().map(|(kind, name)| kind.flag(name)).collect();
        chosen.sort();
        chosen.dedup();
        CargoFlags { stored: Some((build_flags.to_vec(), chosen)), ..CargoFlags::default() }
    }

    /// Whether any flag that only a cargo project has was given.
    pub(crate) fn are_given(&self) -> bool {
        *self != CargoFlags::default()
    }

    /// The packages are always spelt out, so that the flags mean the same in the workspace's root.
    fn build_flags(&self, metadata: &Metadata) -> Vec<String> {
        if let Some((stored, _)) = &self.stored {
            return stored.clone();
        }
        let mut flags = valued("package", &self.package);
        let members = metadata.workspace_members.len();
        let by_default = flags.is_empty() && !self.workspace && members > 1;
        let defaults = metadata.workspace_default_packages();
        if by_default && defaults.len() < members {
            flags.extend(valued("package", defaults.iter().map(|package| &*package.name)));
        }
        flags.extend(switches([
            ("workspace", self.workspace || by_default && defaults.len() == members),
            ("all-features", self.all_features),
            ("no-default-features", self.no_default_features),
            ("release", self.release),
        ]));
        flags.extend(valued("exclude", &self.exclude));
        flags.extend(valued("features", &self.features));
        flags.extend(valued("profile", &self.profile));
        flags.extend(valued("target", &self.target));
        flags
    }

    fn target_flags(&self) -> Vec<String> {
        if let Some((_, stored)) = &self.stored {
            return stored.clone();
        }
        let mut flags: Vec<String> = switches([
            ("lib", self.lib),
            ("bins", self.bins),
            ("tests", self.tests),
            ("all-targets", self.all_targets),
        ])
        .collect();
        flags.extend(valued("bin", &self.bin));
        flags.extend(valued("test", &self.test));
        flags.extend(valued("example", &self.example));
        flags
    }
}

impl TargetKind {
    /// The flag of `cargo test` that chooses the target of this kind and name.
    pub(crate) fn flag(self, name: &str) -> String {
        if self == TargetKind::Lib { "--lib".to_owned() } else { format!("--{self}={name}") }
    }
}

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

pub(super) fn build(flags: &CargoFlags, metadata: &Metadata, scratch: &Path) -> Result<Suite> {
    let (build_flags, chosen) = (flags.build_flags(metadata), flags.target_flags());
    let root = metadata.workspace_root.as_std_path();
    let cargo_test = || {
        let mut command = cargo();
        command.arg("test").arg("--manifest-path").arg(root.join("Cargo.toml"));
        command.args(&build_flags).args(&chosen);
        command.args(switches([("locked", flags.locked), ("offline", flags.offline)]));
        command
            .args(flags.target_dir.iter().flat_map(|dir| ["--target-dir".as_ref(), dir.as_path()]));
        command
    };
    let artifacts = compile(&mut cargo_test())?;

    let mut targets = Vec::new();
    let mut not_tried = Vec::new();
    for artifact in artifacts {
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
            kind,
            name: artifact.target.name.clone(),
            source_file: artifact.target.src_path.clone().into(),
            program: program.into(),
            args: Vec::new(),
            directory: package.manifest_path.parent().unwrap_or(&metadata.workspace_root).into(),
            env: Vec::new(),
            tests: Vec::new(),
            protocol: Protocol::ExitStatus,
        });
    }
    not_tried.dedup();
    targets.sort_by_key(|target| (target.package.clone(), target.kind, target.name.clone()));
    let mut without_doc_tests = cargo_test();
    without_doc_tests.args(chosen.is_empty().then_some("--tests"));
    environment::learn(without_doc_tests, &mut targets, scratch)?;

    let output_dir = flags.target_dir.clone().unwrap_or(metadata.target_directory.clone().into());
    Ok(Suite {
        whole: chosen.is_empty() && super::archive::is_whole(metadata, &targets),
        source: Source::Cargo { workspace: root.to_owned(), build_flags },
        root: root.to_owned(),
        output_dir: output_dir.join("steadfast"),
        targets,
        not_tried,
    })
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

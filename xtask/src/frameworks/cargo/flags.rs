//! The flags that are passed on to cargo.

use crate::model::TargetKind;
use cargo_metadata::Metadata;
use std::path::PathBuf;
use std::process::Command;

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
    pub(in crate::frameworks) fn build_flags(&self, metadata: &Metadata) -> Vec<String> {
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

    /// Where cargo builds.
    pub(in crate::frameworks) fn target_dir(&self, metadata: &Metadata) -> PathBuf {
        self.target_dir.clone().unwrap_or_else(|| metadata.target_directory.clone().into())
    }

    /// `cargo test` with all of these flags.
    pub(super) fn cargo_test(&self, metadata: &Metadata) -> Command {
        let mut command = super::cargo();
        command.arg("test").arg("--manifest-path").arg(metadata.workspace_root.join("Cargo.toml"));
        command.args(self.build_flags(metadata)).args(self.target_flags());
        command.args(switches([("locked", self.locked), ("offline", self.offline)]));
        command
            .args(self.target_dir.iter().flat_map(|dir| ["--target-dir".as_ref(), dir.as_path()]));
        command
    }

    pub(super) fn target_flags(&self) -> Vec<String> {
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

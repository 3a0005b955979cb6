//! The flags that are passed on to cargo.

use super::MANIFEST_FLAG;
use crate::model::TargetKind;
use std::path::{Path, PathBuf};
use std::process::Command;

const DOC: &str = "--doc";

/// The flags that mean what they mean to `cargo test`.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Choosing tests, as for `cargo test`")]
pub(crate) struct CargoFlags {
    /// The project's Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// This package
    #[arg(short, long, value_name = "PKG")]
    pub(super) package: Vec<String>,
    /// Every package of the workspace
    #[arg(long, alias = "all")]
    pub(super) workspace: bool,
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
    /// The library's doctests
    #[arg(long)]
    doc: bool,
    /// Every target
    #[arg(long)]
    all_targets: bool,
    /// Features to turn on
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub(super) features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    pub(super) all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    pub(super) no_default_features: bool,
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
    pub(super) target_dir: Option<PathBuf>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Take the test binaries from a cargo-nextest archive, and build nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "package", "exclude", "lib", "doc", "bin", "bins", "test", "example", "features", "all_features",
        "no_default_features", "release", "profile", "target",
    ])]
    pub archive: Option<PathBuf>,
    /// More flags that choose targets, for those that a log names.
    #[arg(skip)]
    logged: Vec<String>,
    /// Whether the doctests are left out unless a flag asks for them, as they are after a filter.
    #[arg(skip)]
    pub skips_doctests: bool,
    /// In place of all the above that choose packages, targets and builds.
    #[arg(skip)]
    earlier: Option<EarlierHunt>,
}

/// How an earlier hunt built its tests.
#[derive(Clone, Debug, PartialEq)]
struct EarlierHunt {
    started_in: PathBuf,
    build_flags: Vec<String>,
    target_flags: Vec<String>,
}

fn switches<const N: usize>(switches: [(&str, bool); N]) -> impl Iterator<Item = String> {
    switches.into_iter().filter(|(_, on)| *on).map(|(name, _)| format!("--{name}"))
}

fn valued<'a>(name: &str, values: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    values.into_iter().map(|value| format!("--{name}={value}")).collect()
}

impl CargoFlags {
    /// The flags that build these targets as an earlier hunt did.
    pub(crate) fn again(
        build_flags: &[String],
        started_in: &Path,
        targets: &[(TargetKind, &str)],
    ) -> CargoFlags {
        let mut target_flags: Vec<_> = targets.iter().map(|(kind, name)| kind.flag(name)).collect();
        target_flags.sort();
        target_flags.dedup();
        let (started_in, build_flags) = (started_in.to_owned(), build_flags.to_vec());
        let earlier = Some(EarlierHunt { started_in, build_flags, target_flags });
        CargoFlags { earlier, ..CargoFlags::default() }
    }

    /// In a replay, where to start cargo so that it reads the config that the hunt had.
    pub(in crate::frameworks) fn directory_of_hunt(&self, root: &Path) -> Option<PathBuf> {
        let directory: PathBuf = root.join(&self.earlier.as_ref()?.started_in).iter().collect();
        Some(if directory.is_dir() { directory } else { root.to_owned() })
    }

    /// In a replay, the manifest that the hunt gave cargo, relative to the workspace's root.
    pub(super) fn manifest_of_hunt(&self) -> Option<PathBuf> {
        let mut flags = self.earlier.as_ref()?.build_flags.iter();
        Some(flags.find_map(|flag| flag.strip_prefix(MANIFEST_FLAG)).unwrap_or("Cargo.toml").into())
    }

    /// Whether any flag that only a cargo project has was given.
    pub(crate) fn are_given(&self) -> bool {
        *self != CargoFlags::default()
    }

    pub(super) fn chooses_packages(&self) -> bool {
        self.workspace || !self.package.is_empty()
    }

    pub(super) fn chooses_features(&self) -> bool {
        self.all_features || self.no_default_features || !self.features.is_empty()
    }

    pub(super) fn add_target(&mut self, kind: TargetKind, name: &str) {
        let flag = kind.flag(name);
        if !self.logged.contains(&flag) {
            self.logged.push(flag);
        }
    }

    /// The flags that choose packages, features and the profile.
    pub(super) fn build_flags(&self) -> Vec<String> {
        if let Some(earlier) = &self.earlier {
            let flags = earlier.build_flags.iter();
            return flags.filter(|flag| !flag.starts_with(MANIFEST_FLAG)).cloned().collect();
        }
        let mut flags = valued("package", &self.package);
        flags.extend(switches([
            ("workspace", self.workspace),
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

    /// Gives `cargo test` all of these flags but the manifest and those that choose targets.
    pub(super) fn add_to(&self, command: &mut Command) {
        command.args(self.build_flags());
        command.args(switches([("locked", self.locked), ("offline", self.offline)]));
        command
            .args(self.target_dir.iter().flat_map(|dir| ["--target-dir".as_ref(), dir.as_path()]));
    }

    /// The flags that choose test binaries. Cargo takes `--doc` only by itself.
    pub(super) fn target_flags(&self) -> Vec<String> {
        self.chosen_targets().into_iter().filter(|flag| flag != DOC).collect()
    }

    pub(super) fn has_doc(&self) -> bool {
        self.chosen_targets().iter().any(|flag| flag == DOC)
    }

    pub(super) fn chosen_targets(&self) -> Vec<String> {
        if let Some(earlier) = &self.earlier {
            return earlier.target_flags.clone();
        }
        let mut flags: Vec<String> = switches([
            ("lib", self.lib),
            ("doc", self.doc),
            ("bins", self.bins),
            ("tests", self.tests),
            ("all-targets", self.all_targets),
        ])
        .collect();
        flags.extend(valued("bin", &self.bin));
        flags.extend(valued("test", &self.test));
        flags.extend(valued("example", &self.example));
        flags.extend(self.logged.iter().cloned());
        flags
    }
}

impl TargetKind {
    /// The flag of `cargo test` that chooses the target of this kind and name.
    pub(crate) fn flag(self, name: &str) -> String {
        match self {
            TargetKind::Lib | TargetKind::Doc => format!("--{self}"),
            _ => format!("--{self}={name}"),
        }
    }
}

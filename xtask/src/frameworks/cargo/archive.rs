//! Test binaries out of a cargo-nextest archive, on a machine with no cargo and no compiler.

use super::config::Config;
use super::nextest::{self, Nextest};
use crate::frameworks::libtest::LIBTEST;
use crate::frameworks::{Suite, Target};
use crate::model::TargetKind;
use anyhow::{Context, Result, bail};
use cargo_metadata::{Metadata, Package};
use ruzstd::decoding::StreamingDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

/// The parts of nextest's `binaries-metadata.json` that say how to run a binary.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Contents {
    rust_build_meta: Build,
    rust_binaries: BTreeMap<String, Binary>,
}

/// Maps are by package id. Paths are relative to `target_directory`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Build {
    target_directory: PathBuf,
    /// Where cargo keeps test binaries, if it was told to keep them apart.
    build_directory: Option<PathBuf>,
    base_output_directories: Vec<PathBuf>,
    non_test_binaries: BTreeMap<String, Vec<Program>>,
    build_script_out_dirs: BTreeMap<String, PathBuf>,
    build_script_info: BTreeMap<String, BuildScript>,
    linked_paths: Vec<PathBuf>,
    platforms: Option<Platforms>,
    /// What the tests were built for, which is the host unless `--target` was given.
    target_platforms: Vec<Triple>,
}

#[derive(Deserialize)]
struct Platforms {
    host: Host,
}

#[derive(Deserialize)]
struct Host {
    platform: Triple,
}

#[derive(Deserialize)]
struct Triple {
    triple: String,
}

#[derive(Deserialize)]
struct Program {
    name: String,
    kind: String,
    path: PathBuf,
}

#[derive(Deserialize)]
struct BuildScript {
    #[serde(default)]
    envs: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Binary {
    binary_id: String,
    binary_name: String,
    package_id: String,
    kind: String,
    binary_path: PathBuf,
    /// `host` for the tests of a procedural macro, and otherwise `target`.
    build_platform: String,
}

/// An archive's contents, and where they and their sources are on this machine.
struct Unpacked<'a> {
    build: Build,
    metadata: Metadata,
    target_dir: PathBuf,
    workspace: &'a Path,
    config: &'a Config,
    run_id: String,
}

/// Unpacks `archive` below `scratch`, and adds its binaries to `suite`, whose root is a checkout of
/// what they were built from. Cargo's config is the one that applies in `directory`.
pub(in crate::frameworks) fn add(
    archive: &Path,
    directory: &Path,
    scratch: &Path,
    suite: &mut Suite,
) -> Result<()> {
    let config = &Config::load(directory)?;
    let into = std::path::absolute(scratch)?.join("archive");
    let (Contents { rust_build_meta: build, rust_binaries }, metadata) = unpack(archive, &into)?;
    let (workspace, target_dir, run_id) = (&suite.root, into.join("target"), nextest::run_id());
    let unpacked = Unpacked { build, metadata, target_dir, workspace, config, run_id };
    unpacked.warn_of_compiled_in_paths(archive);
    let targets = rust_binaries.values().map(|binary| unpacked.target(binary));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let members = super::members(&unpacked.metadata);
    suite.members = members.map(|member| unpacked.in_checkout(&member)).collect();
    suite.whole = is_whole(&unpacked.metadata, &targets);
    suite.not_tried.extend(targets.iter().filter_map(nextest::not_tried));
    super::add(targets, config, suite)
}

/// Whether `targets` has every target of the workspace that is tested and needs no feature.
pub(super) fn is_whole(metadata: &Metadata, targets: &[Target]) -> bool {
    let built: HashSet<_> =
        targets.iter().map(|it| (it.package.as_str(), it.kind, it.name.as_str())).collect();
    metadata.workspace_packages().iter().all(|package| {
        let mut tested =
            package.targets.iter().filter(|it| it.test && it.required_features.is_empty());
        tested.all(|target| {
            let mut kinds = target.kind.iter().map(|kind| kind_of(&kind.to_string()));
            kinds.any(|kind| built.contains(&(package.name.as_str(), kind, &*target.name)))
        })
    })
}

/// What the archive says of its binaries and of their workspace.
fn unpack(archive: &Path, into: &Path) -> Result<(Contents, Metadata)> {
    let file = File::open(archive)
        .with_context(|| format!("cannot read the archive {}", archive.display()))?;
    let unpack = || -> Result<(Contents, Metadata)> {
        tar::Archive::new(StreamingDecoder::new(BufReader::new(file))?).unpack(into)?;
        let folder = into.join("target/nextest");
        Ok((json(&folder, "binaries-metadata.json")?, json(&folder, "cargo-metadata.json")?))
    };
    unpack().with_context(|| {
        format!(
            "cannot unpack {} into {}; it must be a whole .tar.zst from `cargo nextest archive`, \
             and there must be room for it",
            archive.display(),
            into.display()
        )
    })
}

fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let bytes = fs::read(folder.join(name)).with_context(|| format!("it has no {name}"))?;
    serde_json::from_slice(&bytes).with_context(|| format!("cannot understand its {name}"))
}

impl Unpacked<'_> {
    fn target(&self, binary: &Binary) -> Result<Target> {
        let name = &binary.binary_name;
        let mut packages = self.metadata.packages.iter();
        let package = packages
            .find(|package| package.id.repr == binary.package_id)
            .with_context(|| format!("the archive does not describe the package of `{name}`"))?;
        let manifest = self.in_checkout(package.manifest_path.as_ref());
        if !manifest.is_file() {
            bail!(
                "the archive's package `{}` is not at {}; tests read their sources, so run this \
                 in a checkout of the archive's commit, or name one with --manifest-path",
                package.name,
                manifest.display()
            );
        }
        let kind = kind_of(&binary.kind);
        let source = package.targets.iter().find(|target| {
            target.name == *name && target.kind.iter().any(|it| kind_of(&it.to_string()) == kind)
        });
        let built_in = self.build.build_directory.iter().chain([&self.build.target_directory]);
        let mut programs = built_in
            .filter_map(|folder| binary.binary_path.strip_prefix(folder).ok())
            .map(|inside| self.target_dir.join(inside));
        let program = programs
            .find(|program| program.is_file())
            .with_context(|| format!("the archive lacks the binary of `{name}`; make it again"))?;
        let nextest = Nextest::new(&self.run_id, &binary.binary_id, &program);
        let mut env = self.config.env();
        env.extend(self.env(package, kind, &manifest)?);
        env.extend(nextest.env(self.workspace, &env));
        let mut target = Target {
            package: package.name.to_string(),
            source_file: source
                .map(|it| self.in_checkout(it.src_path.as_ref()))
                .unwrap_or_default(),
            program,
            directory: manifest.parent().unwrap_or(self.workspace).to_owned(),
            env,
            nextest: Some(nextest),
            platform: self.platform(binary).unwrap_or_default().to_owned(),
            built_with: self.files_used(binary, kind),
            ..Target::new(&LIBTEST, kind, name)
        };
        if target.variable("CARGO").is_none() {
            let cargo = target.on_path("cargo".as_ref());
            target.env.extend(cargo.map(|cargo| ("CARGO".into(), cargo.into())));
        }
        Ok(target)
    }

    fn platform(&self, binary: &Binary) -> Option<&str> {
        let host = self.build.platforms.as_ref().map(|platforms| &platforms.host.platform);
        let host = host.filter(|_| binary.build_platform == "host");
        Some(&host.or(self.build.target_platforms.first())?.triple)
    }

    /// The programs and libraries of its package and, for an integration test, of any package.
    fn files_used(&self, binary: &Binary, kind: TargetKind) -> Vec<PathBuf> {
        let is_open = matches!(kind, TargetKind::Test | TargetKind::Bench);
        let packages = self.build.non_test_binaries.iter();
        let used = packages.filter(|(id, _)| is_open || **id == binary.package_id);
        used.flat_map(|(_, files)| files).map(|file| self.target_dir.join(&file.path)).collect()
    }

    /// A path on the machine that built the archive, as it is on this one.
    fn in_checkout(&self, path: &Path) -> PathBuf {
        let inside = path.strip_prefix(&self.metadata.workspace_root);
        inside.map_or_else(|_| path.to_owned(), |inside| self.workspace.join(inside))
    }

    fn programs(&self, package_id: &str) -> impl Iterator<Item = &Program> {
        let programs = self.build.non_test_binaries.get(package_id).into_iter().flatten();
        programs.filter(|program| program.kind == "bin-exe")
    }

    fn env(
        &self,
        package: &Package,
        kind: TargetKind,
        manifest: &Path,
    ) -> Result<Vec<(OsString, OsString)>> {
        let id = &package.id.repr;
        let mut env = package_env(package, manifest);
        if let Some(script) = self.build.build_script_info.get(id) {
            env.extend(script.envs.iter().map(|(name, value)| (name.into(), value.into())));
        }
        if let Some(out_dir) = self.build.build_script_out_dirs.get(id) {
            env.push(("OUT_DIR".into(), self.target_dir.join(out_dir).into()));
        }
        if matches!(kind, TargetKind::Test | TargetKind::Bench) {
            for Program { name, path, .. } in self.programs(id) {
                env.push((
                    format!("CARGO_BIN_EXE_{name}").into(),
                    self.target_dir.join(path).into(),
                ));
            }
        }
        env.push(("LD_LIBRARY_PATH".into(), self.library_path()?));
        Ok(env)
    }

    fn library_path(&self) -> Result<OsString> {
        let outputs = self.build.base_output_directories.iter();
        let outputs = outputs.flat_map(|folder| [folder.clone(), folder.join("deps")]);
        let standard = ["nextest/libdirs/target/0", "nextest/libdirs/host"].map(PathBuf::from);
        let folders = self.build.linked_paths.iter().cloned().chain(outputs).chain(standard);
        let ours = folders.map(|folder| self.target_dir.join(folder)).filter(|it| it.is_dir());
        let inherited = std::env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
        std::env::join_paths(ours.chain(inherited.iter().flat_map(std::env::split_paths)))
            .context("cannot run an archive from a folder with `:` in its name; set TMPDIR")
    }

    /// `env!("CARGO_BIN_EXE_…")` was settled at the build, and no variable can move it.
    fn warn_of_compiled_in_paths(&self, archive: &Path) {
        let built_in = &self.build.target_directory;
        let programs = self.build.non_test_binaries.keys().flat_map(|id| self.programs(id));
        if let Some(missing) = programs.map(|it| built_in.join(&it.path)).find(|it| !it.exists()) {
            anstream::eprintln!(
                "warning: a test that has the path {} compiled in will be broken here; \
                 if there is one, also unpack {} so that this path exists",
                missing.display(),
                archive.display()
            );
        }
    }
}

/// Cargo has many words for a library.
fn kind_of(word: &str) -> TargetKind {
    match word {
        "bin" => TargetKind::Bin,
        "test" => TargetKind::Test,
        "example" => TargetKind::Example,
        "bench" => TargetKind::Bench,
        _ => TargetKind::Lib,
    }
}

/// What cargo tells a test about its package.
fn package_env(package: &Package, manifest: &Path) -> Vec<(OsString, OsString)> {
    fn or_empty(value: &Option<impl ToString>) -> String {
        value.as_ref().map(ToString::to_string).unwrap_or_default()
    }
    let version = &package.version;
    let facts = [
        ("NAME", package.name.to_string()),
        ("VERSION", version.to_string()),
        ("VERSION_MAJOR", version.major.to_string()),
        ("VERSION_MINOR", version.minor.to_string()),
        ("VERSION_PATCH", version.patch.to_string()),
        ("VERSION_PRE", version.pre.to_string()),
        ("AUTHORS", package.authors.join(":")),
        ("DESCRIPTION", or_empty(&package.description)),
        ("HOMEPAGE", or_empty(&package.homepage)),
        ("REPOSITORY", or_empty(&package.repository)),
        ("LICENSE", or_empty(&package.license)),
        ("LICENSE_FILE", or_empty(&package.license_file)),
        ("README", or_empty(&package.readme)),
        ("RUST_VERSION", or_empty(&package.rust_version)),
    ];
    let facts = facts.map(|(name, value)| (format!("CARGO_PKG_{name}").into(), value.into()));
    let places = [
        ("CARGO_MANIFEST_PATH".into(), manifest.into()),
        ("CARGO_MANIFEST_DIR".into(), manifest.parent().unwrap_or(manifest).into()),
    ];
    facts.into_iter().chain(places).collect()
}

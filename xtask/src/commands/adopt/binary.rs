//! Building the test binaries, and asking them for their tests.

use super::journal::Journal;
use crate::frameworks::Workspace;
use anyhow::{Context, Result, bail};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, Message, Metadata, PackageId, Target};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// A target, from one build to the next.
pub(super) type Id = (PackageId, Target);

pub(super) struct Build<'a> {
    pub workspace: &'a Workspace,
    pub journal: &'a Journal,
}

/// What went wrong, and in which targets.
#[derive(Default)]
pub(super) struct Failure {
    pub targets: Vec<Id>,
    pub messages: String,
}

impl Build<'_> {
    /// Cargo's progress goes to the user as it comes. The compiler's errors are held back, since
    /// simpler edits may cure them.
    pub(super) fn run(&self) -> Result<Result<Vec<Binary>, Failure>> {
        let (mut cargo, metadata) = (self.workspace.cargo_test(), &self.workspace.metadata);
        cargo.args(["--no-run", "--message-format=json"]).stdout(Stdio::piped());
        let done = self.journal.run(&mut cargo).context("cannot run cargo")?;

        let (mut artifacts, mut libraries) = (Vec::new(), Vec::new());
        let mut failure = Failure::default();
        for message in Message::parse_stream(&done.stdout[..]).flatten() {
            match message {
                Message::CompilerArtifact(artifact) if artifact.profile.test => {
                    artifacts.push(artifact);
                }
                Message::BuildScriptExecuted(script) => {
                    let paths = script.linked_paths.iter().map(|path| path.as_str());
                    let without_kind = |path| str::split_once(path, '=').map_or(path, |it| it.1);
                    libraries.extend(paths.map(without_kind).map(PathBuf::from));
                }
                Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                    failure.messages += &said.message.rendered.unwrap_or_default();
                    failure.targets.push((said.package_id, said.target));
                }
                _ => {}
            }
        }
        if !done.status.success() {
            if failure.messages.is_empty() {
                bail!("the tests cannot be built; cargo says why above");
            }
            return Ok(Err(failure));
        }
        libraries.extend(standard_library(metadata));
        // `--package` may name a dependency, whose files are not the user's.
        artifacts.retain(|artifact| metadata.workspace_members.contains(&artifact.package_id));
        let binary = |artifact| Binary::new(artifact, metadata, &libraries);
        let mut binaries: Vec<_> = artifacts.into_iter().filter_map(binary).collect();
        binaries.sort_by(|a, b| a.label.cmp(&b.label));
        Ok(Ok(binaries))
    }
}

/// The folder of the shared standard library, which the tests of a procedural macro load.
fn standard_library(metadata: &Metadata) -> Option<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc.args(["--print", "target-libdir"]).current_dir(&metadata.workspace_root);
    Some(str::from_utf8(&rustc.output().ok()?.stdout).ok()?.trim_end().into())
}

pub(super) struct Binary {
    pub id: Id,
    /// Such as `tests/it.rs`: its root file, in the workspace.
    pub label: String,
    pub manifest: PathBuf,
    /// The project's own files that it is made of.
    pub sources: BTreeSet<PathBuf>,
    program: PathBuf,
    library_path: OsString,
}

impl Binary {
    fn new(artifact: Artifact, metadata: &Metadata, libraries: &[PathBuf]) -> Option<Binary> {
        let program = PathBuf::from(artifact.executable?);
        let root = &artifact.target.src_path;
        let inherited = env::var_os("LD_LIBRARY_PATH");
        let folders = libraries.iter().cloned().chain(program.parent().map(Path::to_owned));
        let folders = folders.chain(inherited.iter().flat_map(env::split_paths));
        Some(Binary {
            label: root.strip_prefix(&metadata.workspace_root).unwrap_or(root).to_string(),
            manifest: artifact.manifest_path.into(),
            sources: sources(&program, metadata),
            library_path: env::join_paths(folders).unwrap_or_default(),
            id: (artifact.package_id, artifact.target),
            program,
        })
    }

    pub(super) fn target(&self) -> &Target {
        &self.id.1
    }

    /// Only for a target with libtest's harness: any other might take this for an order to run.
    pub(super) fn list(&self) -> Result<Listing> {
        let names = |words: &[&str]| -> Result<_> {
            let name = |line: &str| {
                let (name, kind) = line.rsplit_once(": ")?;
                matches!(kind, "test" | "benchmark").then(|| name.to_owned())
            };
            Ok(self.ask(words)?.lines().filter_map(name).collect())
        };
        Ok(Listing {
            tests: names(&["--list"])?,
            ignored: names(&["--list", "--ignored"])?,
            is_the_runners: self.ask(&["--help"])?.contains("STEADFAST_"),
        })
    }

    fn ask(&self, words: &[&str]) -> Result<String> {
        let mut command = Command::new(&self.program);
        command.args(words).env("LD_LIBRARY_PATH", &self.library_path);
        command.current_dir(self.manifest.with_file_name(""));
        let asking =
            || format!("the test binary of {} failed at `{}`", self.label, words.join(" "));
        let done = command.output().with_context(asking)?;
        if !done.status.success() {
            bail!("{}, with {}\n{}", asking(), done.status, String::from_utf8_lossy(&done.stderr));
        }
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    }
}

/// Reads the rules for make that rustc writes beside a binary. Each source has an empty one.
fn sources(program: &Path, metadata: &Metadata) -> BTreeSet<PathBuf> {
    let rules = fs::read_to_string(program.with_extension("d")).unwrap_or_default();
    let real = |path: &Path| path.canonicalize().ok();
    let root = metadata.workspace_root.as_std_path();
    // Build scripts write below the folder that holds `deps`.
    let (own, generated) = (real(root), program.ancestors().nth(2).and_then(real));
    let is_in =
        |file: &Path, folder: &Option<PathBuf>| folder.iter().any(|it| file.starts_with(it));
    let names = rules.lines().filter_map(|line| line.strip_suffix(".rs:"));
    let files = names.filter_map(|name| real(&root.join(name.replace("\\ ", " ") + ".rs")));
    files.filter(|file| is_in(file, &own) && !is_in(file, &generated)).collect()
}

pub(super) struct Listing {
    pub tests: BTreeSet<String>,
    ignored: BTreeSet<String>,
    pub is_the_runners: bool,
}

impl Listing {
    /// Why this is not what adoption should have made of `before`.
    pub(super) fn problem_since(&self, before: &Listing) -> Option<String> {
        let changes = [
            ("is gone", before.tests.difference(&self.tests)),
            ("is new", self.tests.difference(&before.tests)),
            ("is no longer ignored", before.ignored.difference(&self.ignored)),
            ("is now ignored", self.ignored.difference(&before.ignored)),
        ];
        let lines = changes
            .into_iter()
            .flat_map(|(change, names)| names.map(move |name| format!("\n  {name} {change}")));
        match lines.collect::<String>() {
            lines if !lines.is_empty() => Some(format!("its list of tests has changed:{lines}")),
            // A root that is configured out has neither tests nor `main!`.
            _ if self.is_the_runners || self.tests.is_empty() => None,
            _ => Some("libtest still runs it".to_owned()),
        }
    }
}

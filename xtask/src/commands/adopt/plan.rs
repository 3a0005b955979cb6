//! Which targets are adopted, and with which edits.

use super::binary::{Binary, Id, Listing};
use super::dependency::Source;
use super::edits::{Edits, Original};
use super::manifest::Manifest;
use super::root;
use super::set_up::{self, SetUp};
use anyhow::Result;
use cargo_metadata::{DependencyKind, Metadata};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(super) struct Plan<'a> {
    pub targets: Vec<Target<'a>>,
    /// The targets that are left alone, and why.
    others: Vec<(&'a Binary, String)>,
    /// The manifests that lack steadfast, each with the keys of the new dependency.
    manifests: BTreeMap<&'a Path, (Manifest, Vec<String>)>,
    workspace: PathBuf,
}

pub(super) struct Target<'a> {
    pub binary: &'a Binary,
    pub listing: Listing,
    root: Original,
    /// Whether `#[test]` becomes ours. A glob import of the built-in one makes that ambiguous.
    takes_the_attribute: bool,
    set_ups: Vec<(Original, SetUp)>,
    wraps_set_ups: bool,
}

impl<'a> Plan<'a> {
    pub(super) fn new(all: &'a [Binary], metadata: &Metadata, source: &Source) -> Result<Self> {
        let workspace = metadata.workspace_root.canonicalize()?;
        let read = |path: &Path| Manifest::parse(Original::read(path)?);
        let is_shared = read(&workspace.join("Cargo.toml"))?.shares_steadfast();
        let (targets, others, manifests) = Default::default();
        let mut plan = Plan { targets, others, manifests, workspace };
        for binary in all {
            let manifest = read(&binary.manifest)?;
            match Target::new(binary, &manifest, all)? {
                Ok(target) => plan.targets.push(target),
                Err(reason) => {
                    plan.others.push((binary, reason));
                    continue;
                }
            }
            let has_steadfast = metadata[&binary.id.0].dependencies.iter().any(|it| {
                it.rename.as_ref().unwrap_or(&it.name) == "steadfast"
                    && it.kind != DependencyKind::Build
            });
            if !has_steadfast {
                let folder = binary.manifest.with_file_name("").canonicalize()?;
                let pairs = source.pairs(&folder, metadata, is_shared)?;
                plan.manifests.insert(&binary.manifest, (manifest, pairs));
            }
        }
        Ok(plan)
    }

    pub(super) fn edits(&self) -> Edits<'_> {
        let mut edits = Edits::default();
        for (manifest, pairs) in self.manifests.values() {
            edits.add(&manifest.file, manifest.add_dev_dependency(pairs));
        }
        for target in &self.targets {
            let (root, is_test) = (&target.root, target.binary.target().is_test());
            edits.add(root, root::insertion(&root.text, is_test, target.takes_the_attribute));
            for (file, set_up) in target.set_ups.iter().filter(|_| target.wraps_set_ups) {
                set_up.insertions().into_iter().flatten().for_each(|it| edits.add(file, it));
            }
        }
        edits
    }

    /// Gives up one optional edit in each of the `failed` targets. False if none had one left.
    pub(super) fn simplify(&mut self, failed: &[Id]) -> bool {
        let mut is_simpler = false;
        for target in self.targets.iter_mut().filter(|it| failed.contains(&it.binary.id)) {
            is_simpler |= std::mem::take(&mut target.takes_the_attribute)
                || std::mem::take(&mut target.wraps_set_ups);
        }
        is_simpler
    }

    /// A line for each target, and for each set-up that the user has to look at.
    pub(super) fn describe(&self, verb: &str) -> String {
        let (mut text, mut unwrapped) = (String::new(), BTreeSet::new());
        for target in &self.targets {
            let tests = match target.listing.tests.len() {
                0 => "no tests on this system with these features".to_owned(),
                1 => "1 test".to_owned(),
                count => format!("{count} tests"),
            };
            text += &format!("{verb} {}: {tests}\n", target.binary.label);
            for (file, set_up) in &target.set_ups {
                if !target.wraps_set_ups || set_up.insertions().is_none() {
                    let file = file.path.strip_prefix(&self.workspace).unwrap_or(&file.path);
                    unwrapped.insert((file, set_up.line));
                }
            }
        }
        for (binary, reason) in &self.others {
            text += &format!("left {}: {reason}\n", binary.label);
        }
        for (file, line) in unwrapped {
            text += &format!(
                "note: the build at {}:{line} runs in each test's process. Put it in \
                 `steadfast::once` to run it once.\n",
                file.display()
            );
        }
        text
    }
}

impl<'a> Target<'a> {
    /// The inner error is why the target is left alone.
    fn new(
        binary: &'a Binary,
        manifest: &Manifest,
        all: &[Binary],
    ) -> Result<Result<Self, String>> {
        const ADOPTED: &str = "it is adopted already";
        let root = Original::read(binary.target().src_path.as_std_path())?;
        if root::is_adopted(&root.text) {
            return Ok(Err(ADOPTED.into()));
        }
        if !manifest.has_libtest(binary.target()) {
            return Ok(Err("it has a harness of its own".into()));
        }
        let listing = binary.list()?;
        let is_test = binary.target().is_test();
        if listing.is_the_runners {
            return Ok(Err(ADOPTED.into()));
        }
        if listing.tests.is_empty() && !(is_test && root::is_conditional(&root.text)) {
            return Ok(Err("it has no tests".into()));
        }
        let includes_it =
            |other: &&Binary| other.id != binary.id && other.sources.contains(&root.path);
        if let Some(other) = all.iter().find(includes_it) {
            return Ok(Err(format!("its root is also a part of {}", other.label)));
        }
        let sources: Vec<_> = binary.sources.iter().flat_map(|it| Original::read(it)).collect();
        let set_ups = set_up::find(&sources, is_test);
        Ok(Ok(Target {
            // With no tests in this build, nothing would show an ambiguity.
            takes_the_attribute: !listing.tests.is_empty(),
            wraps_set_ups: set_ups.iter().any(|(_, set_up)| set_up.insertions().is_some()),
            binary,
            listing,
            root,
            set_ups,
        }))
    }
}

//! Which packages a change reaches, through their dependencies on each other.
//!
//! The manifests are read here, because a shard that runs from an archive has no cargo to ask.

use super::real;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// What a package at the workspace's root has for itself. Its members may use any other file there.
const OWN: [&str; 5] = ["src", "tests", "benches", "examples", "build.rs"];

/// The packages that are on this disk, by directory.
pub(super) struct Packages {
    needs: BTreeMap<PathBuf, Needs>,
    changed: BTreeSet<PathBuf>,
    is_all_affected: bool,
}

struct Needs {
    always: Vec<PathBuf>,
    for_tests: Vec<PathBuf>,
}

impl Packages {
    pub(super) fn read<'a>(
        root: &Path,
        members: &[PathBuf],
        tested: impl Iterator<Item = &'a Path>,
        changed_files: impl Iterator<Item = &'a Path>,
    ) -> Packages {
        let root = real(root);
        let workspace = manifest(&root);
        // A patch can stand in for a dependency of any crate, even of one from a registry.
        let patches = tables(workspace.get("patch")).flat_map(Table::values);
        let patches: Vec<_> = patches.filter_map(|patch| path_of(patch, &root)).collect();

        let mut needs = BTreeMap::new();
        let mut unread: Vec<_> = tested.map(real).collect();
        unread.extend(members.iter().map(|member| real(member)));
        while let Some(directory) = unread.pop() {
            needs.entry(directory).or_insert_with_key(|directory| {
                let mut found = Needs::read(directory, &root, &workspace);
                found.always.extend_from_slice(&patches);
                unread.extend(found.always.iter().chain(&found.for_tests).cloned());
                found
            });
        }

        let (mut changed, mut is_all_affected) = (BTreeSet::new(), false);
        for file in changed_files {
            let is_own = |package: &&Path| {
                *package != root || OWN.iter().any(|name| file.starts_with(root.join(name)))
            };
            let owner = file.ancestors().find(|up| needs.contains_key(*up)).filter(is_own);
            // Nothing tells who uses a file that is in no package: a lock file, cargo's config,
            // shared test data.
            is_all_affected |= owner.is_none();
            changed.extend(owner.map(Path::to_owned));
            // A submodule is one path to git, and may hold several packages.
            changed.extend(needs.keys().filter(|package| package.starts_with(file)).cloned());
        }
        Packages { needs, changed, is_all_affected }
    }

    pub(super) fn is_affected(&self, directory: &Path) -> bool {
        let directory = real(directory);
        let for_tests = self.needs.get(&directory).map(|needs| &needs.for_tests);
        let mut unseen: Vec<_> = for_tests.into_iter().flatten().chain([&directory]).collect();
        let mut seen = BTreeSet::new();
        while let Some(package) = unseen.pop() {
            if seen.insert(package) {
                unseen.extend(self.needs.get(package).into_iter().flat_map(|needs| &needs.always));
            }
        }
        self.is_all_affected || seen.iter().any(|package| self.changed.contains(*package))
    }
}

impl Needs {
    fn read(directory: &Path, root: &Path, workspace: &Table) -> Needs {
        let package = manifest(directory);
        let inherited = |name: &str| workspace.get("workspace")?.get("dependencies")?.get(name);
        let place = |(name, dependency): (&String, &Value)| match dependency.get("workspace") {
            Some(_) => path_of(inherited(name)?, root),
            None => path_of(dependency, directory),
        };
        let of_kinds = |kinds: &[&str]| {
            let sections = tables(package.get("target")).chain([&package]);
            let lists = sections.flat_map(|section| kinds.iter().map(|kind| section.get(*kind)));
            lists.flatten().filter_map(Value::as_table).flatten().filter_map(place).collect()
        };
        Needs {
            always: of_kinds(&["dependencies", "build-dependencies", "build_dependencies"]),
            for_tests: of_kinds(&["dev-dependencies", "dev_dependencies"]),
        }
    }
}

/// Empty where there is none, as for a command. Cargo has refused any that does not parse.
fn manifest(directory: &Path) -> Table {
    let text = std::fs::read_to_string(directory.join("Cargo.toml")).unwrap_or_default();
    text.parse().unwrap_or_default()
}

/// The tables that are directly inside a table.
fn tables(outer: Option<&Value>) -> impl Iterator<Item = &Table> {
    outer.and_then(Value::as_table).into_iter().flat_map(Table::values).filter_map(Value::as_table)
}

fn path_of(dependency: &Value, from: &Path) -> Option<PathBuf> {
    Some(real(&from.join(dependency.get("path")?.as_str()?)))
}

//! Building only what a CI log shows to have failed, with the features that CI had.

use super::{Workspace, kind_of};
use crate::frameworks::log::{CiLog, Features};
use crate::model::TargetKind;
use cargo_metadata::Package;

impl Workspace {
    /// Fills in the flags that the user has left open. Says whether any target can have the tests.
    pub(in crate::frameworks) fn narrow_to(&mut self, log: &CiLog) -> bool {
        let binaries = || log.entries.iter().flat_map(|entry| &entry.binaries);
        let members = self.metadata.workspace_packages();
        let mut failed: Vec<(&Package, TargetKind, &str)> = Vec::new();
        for (package, target) in
            members.iter().flat_map(|&it| it.targets.iter().map(move |t| (it, t)))
        {
            let kind = kind_of(target);
            let docs = (kind == TargetKind::Lib && target.doctest).then_some(TargetKind::Doc);
            for kind in [kind].into_iter().chain(docs).filter(|_| !target.is_custom_build()) {
                let names = (package.name.as_str(), kind, target.name.as_str());
                if binaries().any(|binary| binary.fits(names, target.src_path.as_std_path())) {
                    failed.push((package, kind, &target.name));
                }
            }
        }
        let is_all_known = log.entries.iter().all(|entry| !entry.binaries.is_empty());
        if failed.is_empty() && is_all_known {
            // `--package` may name a dependency.
            return self.flags.chooses_packages();
        }
        // Other packages than the usual would change the features of shared dependencies, and
        // rebuild them.
        let usual = self.metadata.workspace_default_packages();
        let is_unusual = failed.iter().any(|(package, ..)| !usual.contains(package));
        let mut packages: Vec<&Package> = failed.iter().map(|(package, ..)| *package).collect();
        packages.dedup();
        if is_unusual && is_all_known && !self.flags.chooses_packages() {
            self.flags.package = packages.iter().map(|package| package.name.to_string()).collect();
        } else if !is_all_known && !self.flags.chooses_packages() && usual.len() < members.len() {
            self.flags.workspace = true;
        }
        if is_all_known && self.flags.chosen_targets().is_empty() {
            failed.iter().for_each(|&(_, kind, name)| self.flags.add_target(kind, name));
        }
        if !self.flags.chooses_features() {
            let Features { all, no_default, named } = log.features.clone();
            let packages = if packages.is_empty() { &members } else { &packages };
            let is_theirs = |name: &String| {
                let (owner, name) =
                    name.split_once('/').map_or((None, &**name), |(a, b)| (Some(a), b));
                let mut owners =
                    packages.iter().filter(|it| owner.is_none_or(|owner| *it.name == owner));
                owners.any(|package| package.features.contains_key(name))
            };
            (self.flags.all_features, self.flags.no_default_features) = (all, no_default);
            self.flags.features = named.into_iter().filter(is_theirs).collect();
            if self.flags.chooses_features() {
                let flags = self.flags.build_flags().join(" ");
                eprintln!("Building with `{flags}`, after the log; `--features` overrides that.");
            }
        }
        true
    }
}

//! `--since`: from what git says has changed to the tests that it may have made flaky.

mod changes;
mod items;
mod packages;
#[cfg(test)]
mod tests;

use crate::frameworks::Suite;
use crate::model::TestIndex;
use anyhow::{Context, Result};
use changes::{Changes, Hunk};
use items::Touched;
use packages::Packages;
use std::path::{Path, PathBuf};

/// The tests that were added or edited; the others in edited files; the rest of what is affected.
pub(super) fn tiers(suite: &Suite, revision: &str) -> Result<Vec<Vec<TestIndex>>> {
    let changes = Changes::since(&suite.root, revision)
        .with_context(|| format!("cannot tell what has changed since `{revision}`"))?;
    let directories = suite.targets.iter().map(|target| target.directory.as_path());
    let outputs: Vec<_> = suite.outputs.iter().map(|file| real(file)).collect();
    let changed =
        changes.files().filter(|file| !outputs.iter().any(|output| file.starts_with(output)));
    let packages = Packages::read(&suite.root, &suite.members, directories, changed);
    let mut tiers = vec![Vec::new(); 3];
    for (at, target) in suite.targets.iter().enumerate() {
        if let Some(doctest) = &target.doctest {
            let (hunks, lines) = (changes.hunks(&real(&doctest.file()))?, doctest.lines());
            let is_edited =
                |hunk: &Hunk| hunk.touches(*lines.start() as usize, *lines.end() as usize);
            let tier = hunks.map(|hunks| usize::from(!hunks.iter().any(is_edited)));
            let tier = tier.or(packages.is_affected(&target.directory).then_some(2));
            tier.into_iter()
                .for_each(|tier| tiers[tier].extend(target.tests.first().map(|_| (at, 0))));
            continue;
        }
        let touched = Touched::in_crate(&target.source_file, &changes)?;
        let is_affected = touched.is_any() || packages.is_affected(&target.directory);
        for (index, test) in target.tests.iter().enumerate().filter(|_| is_affected) {
            let tier = match (touched.has_test(test), touched.has_file_of(test)) {
                (true, _) => 0,
                (false, true) => 1,
                (false, false) => 2,
            };
            tiers[tier].push((at, index));
        }
    }
    Ok(tiers)
}

/// Git gives paths with no symbolic link in them, and cargo gives them as they were typed.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

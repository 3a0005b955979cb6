//! Files that conditions need, kept for a slot's next run unless the last one changed them.
//!
//! Making and removing them for each run would take longer than a quick test does.

use super::{Shared, scratch};
use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Default)]
pub(super) struct Spares(HashMap<&'static str, Spare>);

struct Spare {
    path: PathBuf,
    made: Listing,
}

/// Each path with its inode, its mode and, for a file, its size and when it was written.
type Listing = BTreeMap<PathBuf, (u64, u32, Option<(u64, i64, i64)>)>;

impl Spares {
    /// The folder for `purpose`, just as `fill` leaves an empty one.
    pub(super) fn get(
        &mut self,
        shared: &Shared,
        purpose: &'static str,
        fill: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        match self.0.get(purpose) {
            Some(spare) if list(&spare.path) == spare.made => return Ok(spare.path.clone()),
            Some(spare) => scratch::remove(&spare.path),
            None => {}
        }
        let path = shared.scratch.path().join(format!("{purpose}{}", shared.new_name()));
        fs::create_dir(&path)?;
        fill(&path)?;
        self.0.insert(purpose, Spare { made: list(&path), path: path.clone() });
        Ok(path)
    }

    /// Takes the folder for `purpose`, as it is now, for unchanged.
    pub(super) fn accept(&mut self, purpose: &str) {
        if let Some(spare) = self.0.get_mut(purpose) {
            spare.made = list(&spare.path);
        }
    }

    /// The paths that have changed in the folder for `purpose`.
    pub(super) fn changes(&self, purpose: &str) -> Vec<PathBuf> {
        let Some(Spare { path, made }) = self.0.get(purpose) else { return Vec::new() };
        let now = list(path);
        let gone = made.keys().filter(|path| !now.contains_key(*path));
        let changed = now.iter().filter(|(path, mark)| made.get(*path) != Some(mark));
        gone.chain(changed.map(|(path, _)| path)).cloned().collect()
    }
}

fn list(root: &Path) -> Listing {
    let mut listing = Listing::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            // A symlink cannot be changed, only replaced.
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                listing.insert(path, (entry.ino(), 0, None));
            } else if let Ok(found) = entry.metadata() {
                folders.extend(found.is_dir().then(|| path.clone()));
                let written = (found.len(), found.mtime(), found.mtime_nsec());
                listing
                    .insert(path, (found.ino(), found.mode(), found.is_file().then_some(written)));
            }
        }
    }
    listing
}

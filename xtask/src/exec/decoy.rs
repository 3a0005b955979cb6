//! A git repository that stands in for the user's, and that tells whether it was touched.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n";

pub(super) struct Decoy {
    path: PathBuf,
    before: Listing,
}

/// Each path, and for a file its size and when it was written.
type Listing = BTreeMap<PathBuf, Option<(u64, i64, i64)>>;

impl Decoy {
    /// It has no commit and no index, so that git has nothing to refresh when it only reads.
    pub(super) fn make(path: PathBuf) -> io::Result<Decoy> {
        empty_repository(&path)?;
        // With only GIT_DIR set, git would take the current directory, which is the user's
        // checkout, for the work tree. It reads this setting only where the format is stated, and
        // beside GIT_COMMON_DIR only from the work tree's own file.
        let pin = format!("[core]\n\tworktree = {}\n", path.display());
        let config = format!("{CONFIG}{pin}[extensions]\n\tworktreeConfig = true\n");
        fs::write(path.join(".git/config"), config)?;
        fs::write(path.join(".git/config.worktree"), pin)?;
        fs::write(path.join("unsaved-work"), "precious\n")?;
        Ok(Decoy { before: list(&path), path })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Some of the paths that have changed, if any has.
    pub(super) fn damage(&self) -> Option<String> {
        let after = list(&self.path);
        let gone = self.before.keys().filter(|path| !after.contains_key(*path));
        let changed = after.iter().filter(|(path, now)| self.before.get(*path) != Some(now));
        let paths = gone.chain(changed.map(|(path, _)| path)).take(3);
        let names: Vec<_> = paths.map(|path| path.to_string_lossy()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}

/// The least that git takes for a repository.
pub(super) fn empty_repository(path: &Path) -> io::Result<()> {
    let git = path.join(".git");
    fs::create_dir_all(git.join("objects"))?;
    fs::create_dir(git.join("refs"))?;
    fs::write(git.join("HEAD"), "ref: refs/heads/outer\n")?;
    fs::write(git.join("config"), CONFIG)
}

fn list(root: &Path) -> Listing {
    let mut listing = Listing::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path.clone());
                listing.insert(path, None);
            } else if let Ok(file) = entry.metadata() {
                listing.insert(path, Some((file.len(), file.mtime(), file.mtime_nsec())));
            }
        }
    }
    listing
}

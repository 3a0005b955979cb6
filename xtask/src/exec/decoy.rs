//! A git repository that stands in for the user's, and that tells whether it was touched.

use super::Shared;
use super::spare::Spares;
use std::path::{Path, PathBuf};
use std::{fs, io};

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n";

const SPARE: &str = "decoy";

/// It has no commit and no index, so that git has nothing to refresh when it only reads.
pub(super) fn get(shared: &Shared, spares: &mut Spares) -> io::Result<PathBuf> {
    spares.get(shared, SPARE, |path| {
        empty_repository(path)?;
        // With only GIT_DIR set, git would take the current directory, which is the user's
        // checkout, for the work tree. It reads this setting only where the format is stated, and
        // beside GIT_COMMON_DIR only from the work tree's own file.
        let pin = format!("[core]\n\tworktree = {}\n", path.display());
        let config = format!("{CONFIG}{pin}[extensions]\n\tworktreeConfig = true\n");
        fs::write(path.join(".git/config"), config)?;
        fs::write(path.join(".git/config.worktree"), pin)?;
        fs::write(path.join("unsaved-work"), "precious\n")
    })
}

/// Some of the paths that have changed since [`get`], if any has.
pub(super) fn damage(spares: &Spares) -> Option<String> {
    let changes = spares.changes(SPARE);
    let names: Vec<_> = changes.iter().take(3).map(|path| path.to_string_lossy()).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// The least that git takes for a repository.
pub(super) fn empty_repository(path: &Path) -> io::Result<()> {
    let git = path.join(".git");
    fs::create_dir_all(git.join("objects"))?;
    fs::create_dir(git.join("refs"))?;
    fs::write(git.join("HEAD"), "ref: refs/heads/outer\n")?;
    fs::write(git.join("config"), CONFIG)
}

//! Which of the user's files a run would have deleted or overwritten.

use super::Folders;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// More names than this tell the reader nothing new.
const MOST_NAMES: usize = 50;

/// Enough that the names nearest to the top are among them, and quick to list.
const MOST_LOOKED_FOR: usize = 2000;

/// Git rewrites these in commands that change no work, such as `status` and `fetch`.
const GIT_NOTES: [&str; 4] = ["index", "FETCH_HEAD", "ORIG_HEAD", "COMMIT_EDITMSG"];

/// Adds to `lost` what the folder `lower` has and its overlay at `path` no longer shows. Only what
/// is in the layer `upper` can differ, so nothing else is read.
pub(super) fn find(
    folders: &Folders,
    lower: &Path,
    upper: &Path,
    path: &Path,
    lost: &mut Vec<PathBuf>,
) {
    for entry in fs::read_dir(lower).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let (lower, upper, path) = (entry.path(), upper.join(&name), path.join(&name));
        let now = fs::symlink_metadata(&path);
        let is_untouched = now.is_ok() && fs::symlink_metadata(&upper).is_err();
        if is_untouched || is_expendable(folders, &path) {
            continue;
        }
        let Ok(was) = entry.metadata() else { continue };
        if was.is_dir() && now.is_err() && name == ".git" {
            lost.push(path);
        } else if was.is_dir() {
            if lost.len() < MOST_LOOKED_FOR {
                find(folders, &lower, &upper, &path, lost);
            }
        } else if !now.is_ok_and(|now| survives(&lower, &was, &path, &now)) {
            lost.push(path);
        }
    }
}

/// The first few of `lost`, those nearest to the top first.
pub(super) fn names(folders: &Folders, lost: Vec<PathBuf>) -> Vec<String> {
    let mut names: Vec<String> = lost.iter().map(|path| folders.name(path)).collect();
    names.sort_by_cached_key(|name| (name.matches('/').count(), name.clone()));
    names.truncate(MOST_NAMES);
    names
}

fn is_expendable(folders: &Folders, path: &Path) -> bool {
    let is_in_git = || path.iter().any(|folder| folder == ".git");
    folders.builds.iter().chain(&folders.scratch).any(|folder| folder == path)
        || path == folders.home.join(".cache")
        || path.ends_with("__pycache__")
        || (GIT_NOTES.iter().any(|name| path.ends_with(name)) && is_in_git())
}

/// Whether all that a file held is still there: it was put back, touched, or only added to.
fn survives(before: &Path, was: &Metadata, after: &Path, now: &Metadata) -> bool {
    if was.is_symlink() {
        return fs::read_link(before).ok() == fs::read_link(after).ok();
    }
    !was.is_file() || (now.is_file() && starts_with(after, before).unwrap_or(false))
}

fn starts_with(file: &Path, start: &Path) -> io::Result<bool> {
    let (mut file, mut start) = (File::open(file)?, BufReader::new(File::open(start)?));
    loop {
        let expected = start.fill_buf()?;
        let mut found = vec![0; expected.len()];
        file.read_exact(&mut found)?;
        if found.is_empty() || found != expected {
            return Ok(found.is_empty());
        }
        start.consume(found.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use steadfast_fixtures::Sandbox;

    #[test]
    fn only_what_held_something_of_the_users_and_lost_it_is_named() {
        let sandbox = Sandbox::new();
        let kept = ["restored", "appended", "untouched", ".git/index", "target/build"];
        for name in kept.iter().chain(&["deleted", "overwritten", "cut", "gone/deep/file"]) {
            sandbox.write(format!("lower/{name}"), "old");
        }
        sandbox.write("now/untouched", "old");
        let written = [("restored", "old"), ("appended", "older"), ("overwritten", "new")];
        for (name, text) in written.iter().chain(&[("cut", "o"), (".git/index", ""), ("new", "")]) {
            sandbox.write(format!("upper/{name}"), text);
            sandbox.write(format!("now/{name}"), text);
        }
        let [lower, upper, root] = ["lower", "upper", "now"].map(|it| sandbox.path().join(it));
        let folders = Folders { builds: vec![root.join("target")], root, ..Folders::default() };
        let mut lost = Vec::new();
        find(&folders, &lower, &upper, &folders.root, &mut lost);
        assert_eq!(names(&folders, lost), ["cut", "deleted", "overwritten", "gone/deep/file"]);
    }
}

//! Refusing writes to the user's folders, with Landlock.

use super::Folders;
use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr,
};
use std::fs;
use std::path::{Path, PathBuf};

/// The first that can refuse `truncate`. It came with Linux 6.2.
const NEEDED: ABI = ABI::V3;

/// From now on this process and its descendants can write anywhere but in the protected folders.
/// In those they can write only `allowed` and the scratch folders.
pub(super) fn restrict(folders: &Folders, allowed: &[PathBuf]) -> Result<()> {
    let writes = AccessFs::from_write(NEEDED);
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(writes).and_then(Ruleset::create);
    let mut ruleset = ruleset.ok().context("Landlock is denied, or Linux is older than 6.2")?;

    let mut writable = [allowed, &folders.scratch].concat();
    add_all_but(&folders.protected, Path::new("/"), &mut writable);
    for path in writable {
        let Ok(opened) = PathFd::new(&path) else { continue };
        let rights = if path.is_dir() { writes } else { writes & AccessFs::from_file(NEEDED) };
        // It fails for what has just been removed, and for what is no file, such as a namespace.
        let _ = (&mut ruleset).add_rule(PathBeneath::new(opened, rights));
    }
    ruleset.restrict_self().context("Landlock is denied")?;
    Ok(())
}

/// A rule can only allow, and covers all below it. So this lists whatever lies beside the way from
/// `path` to each protected folder.
fn add_all_but(protected: &[PathBuf], path: &Path, writable: &mut Vec<PathBuf>) {
    if !protected.iter().any(|folder| folder.starts_with(path)) {
        writable.push(path.to_owned());
    } else if !protected.iter().any(|folder| folder == path) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            // A rule would follow a symlink, perhaps into a protected folder.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                add_all_but(protected, &entry.path(), writable);
            }
        }
    }
}

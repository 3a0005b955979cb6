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

#[cfg(test)]
mod tests {
    use super::*;
    use steadfast_fixtures::Sandbox;

    #[test]
    fn only_the_protected_folders_refuse_and_no_symlink_opens_them() {
        let sandbox = Sandbox::new();
        let top = sandbox.path().canonicalize().unwrap();
        let files = ["checkout/a", "checkout/target/a", "checkout/scratch/a", "beside/a"];
        files.iter().for_each(|name| _ = sandbox.write(name, "old"));
        std::os::unix::fs::symlink("checkout", top.join("link")).unwrap();
        let (protected, scratch) = (vec![top.join("checkout")], vec![top.join("checkout/scratch")]);
        let folders = Folders { protected, scratch, ..Folders::default() };
        for allowed in [vec![], vec![top.join("checkout/target")]] {
            // Landlock holds for the thread that asks for it.
            let check = || {
                if restrict(&folders, &allowed).is_err() {
                    return eprintln!("SKIPPED: this machine has no Landlock");
                }
                let written = files.map(|name| fs::write(top.join(name), "new").is_ok());
                assert_eq!(written, [false, !allowed.is_empty(), true, true]);
                assert!(fs::remove_file(top.join("link/a")).is_err());
                assert!(fs::rename(top.join("checkout"), top.join("beside/moved")).is_err());
                assert!(nix::unistd::truncate(&top.join("checkout/a"), 0).is_err());
            };
            std::thread::scope(|scope| _ = scope.spawn(check));
        }
    }
}

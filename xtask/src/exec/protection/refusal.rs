//! Telling from a failure's output that the protection may have caused it.

use crate::model::Protection;

/// EACCES and EPERM, as Rust, C and node word them. `sudo` names the flag that Landlock needs.
const DENIED: [&str; 7] = [
    "permission denied",
    "permissiondenied",
    "eacces",
    "operation not permitted",
    "eperm",
    "readonly database",
    "no new privileges",
];

/// EXDEV. Landlock gives it for a hard link to a protected file, and an overlay for a rename across
/// its edge or of a directory from before the run.
const CROSSED: [&str; 3] = ["cross-device", "crossesdevices", "exdev"];

/// EBUSY for removing a mount point, EOVERFLOW for writing another user's file, EROFS for what
/// could not be overlaid, and setuid programs, whose owner a user namespace does not know.
const MOUNTED: [&str; 9] = [
    "resource busy",
    "resourcebusy",
    "ebusy",
    "value too large",
    "eoverflow",
    "read-only file system",
    "erofs",
    "must be owned by uid 0",
    "bad owner",
];

/// `crosses_anyway` says that the run's TMPDIR was put on another file system on purpose.
pub(crate) fn looks_refused(protection: Protection, output: &str, crosses_anyway: bool) -> bool {
    let signs: &[&str] = match protection {
        Protection::Overlay => &MOUNTED,
        Protection::Landlock | Protection::LandlockWithBuilds => &DENIED,
        Protection::None => return false,
    };
    let output = output.to_ascii_lowercase();
    let crossed = CROSSED.iter().filter(|_| !crosses_anyway);
    // A sign starts a word, or `FilePermissions` would hold EPERM.
    let starts_word = |(at, _)| !output[..at].ends_with(|letter: char| letter.is_alphabetic());
    signs.iter().chain(crossed).any(|sign| output.match_indices(sign).any(starts_word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Protection::{Landlock, Overlay};
    use std::io::Error;

    #[test]
    fn an_error_counts_only_under_a_protection_that_gives_it() {
        let said = |errno: nix::errno::Errno| format!("{:?}", Error::from(errno));
        let (denied, crossed) = (said(nix::errno::Errno::EACCES), said(nix::errno::Errno::EXDEV));
        assert!(looks_refused(Landlock, &denied, false));
        assert!(!looks_refused(Overlay, &denied, false));
        assert!(!looks_refused(Protection::None, &denied, false));
        assert!(looks_refused(Overlay, &crossed, false));
        assert!(!looks_refused(Overlay, &crossed, true));
        assert!(!looks_refused(Landlock, "left: FilePermissions(0o600)", false));
    }
}

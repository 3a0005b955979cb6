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
    signs.iter().chain(crossed).any(|sign| output.contains(sign))
}

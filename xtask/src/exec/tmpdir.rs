//! A run's own TMPDIR, with any of the traits that conditions ask for.

use super::decoy::empty_repository;
use crate::conditions::{Effect, Tmpdir};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// Longer than a socket's path may be, and about what a build sandbox gives.
const LONG_PATH: usize = 150;

/// Makes the TMPDIR that `effects` ask for, at or below `top`.
pub(super) fn make(top: &Path, effects: &[Effect]) -> io::Result<PathBuf> {
    let is = |kind| effects.contains(&Effect::Tmpdir(kind));
    let mut path = top.to_owned();
    if is(Tmpdir::Spaced) {
        // An unquoted `rm -rf $TMPDIR/x` splits it, so each word is a path in this run's folder at
        // which there is nothing.
        path = format!("{0}/a {0}/b", top.display()).into();
    }
    if is(Tmpdir::NonAscii) {
        path.push("größe-日本");
    }
    if is(Tmpdir::Long) {
        let link = if is(Tmpdir::Symlink) { "/s".len() } else { 0 };
        path.push("l".repeat(LONG_PATH.saturating_sub(path.as_os_str().len() + 1 + link).max(1)));
    }
    if is(Tmpdir::Symlink) || (is(Tmpdir::InRepository) && path == top) {
        path.push("t");
    }
    fs::create_dir_all(&path)?;
    // As in /tmp, a test that drops its privileges can write there.
    fs::set_permissions(&path, Permissions::from_mode(0o1777))?;
    if is(Tmpdir::InRepository) {
        empty_repository(top)?;
    }
    if is(Tmpdir::Symlink) {
        let link = path.with_file_name("s");
        symlink(path, &link)?;
        path = link;
    }
    if is(Tmpdir::TrailingSlash) {
        path.push("");
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Tmpdir::{InRepository, Long, NonAscii, Spaced, Symlink, TrailingSlash};

    #[test]
    fn each_mix_of_traits_gives_those_and_no_others() {
        let scratch = crate::exec::Scratch::new().unwrap();
        let kinds = [Symlink, Long, Spaced, NonAscii, TrailingSlash, InRepository];
        for mix in 0..1 << kinds.len() {
            let wanted: [bool; 6] = std::array::from_fn(|bit| mix >> bit & 1 == 1);
            let chosen = kinds.iter().zip(wanted).filter(|(_, is_wanted)| *is_wanted);
            let effects: Vec<Effect> = chosen.map(|(kind, _)| Effect::Tmpdir(*kind)).collect();
            let top = scratch.path().join(mix.to_string());
            let path = make(&top, &effects).unwrap();
            let text = path.to_str().unwrap();
            let found = [
                Path::new(text.trim_end_matches('/')).is_symlink(),
                text.len() >= LONG_PATH,
                text.contains(' '),
                !text.is_ascii(),
                text.ends_with('/'),
                top.join(".git/HEAD").exists(),
            ];
            assert_eq!(found, wanted, "{text}");
            assert_eq!(fs::read_dir(&path).unwrap().count(), 0, "{text}");
            let is_harmless = |word| Path::new(word).starts_with(&top) && !Path::new(word).exists();
            assert!(!text.contains(' ') || text.split(' ').all(is_harmless), "{text}");
        }
    }
}

//! Dividing a protected folder into parts that can each be mounted.
//!
//! An overlay shows nothing of what is mounted below its folder, and so in a user namespace the
//! kernel refuses it. A folder with mounts below it is therefore rebuilt one level deep, from copies
//! of its files, and each of its subfolders becomes a part of its own.

use nix::libc::O_PATH;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, chown, symlink};
use std::path::{Path, PathBuf};

/// The copies are in memory, once for each keeper. Dotfiles and manifests are smaller than this.
const LARGEST_COPY: u64 = 1 << 20;

/// A file or folder that can still be reached when something is mounted over it.
pub(super) struct Held(File);

impl Held {
    pub(super) fn open(path: &Path) -> io::Result<Held> {
        File::options().read(true).custom_flags(O_PATH).open(path).map(Held)
    }

    /// It has no comma or colon, which a mount's options would take for separators.
    pub(super) fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

pub(super) struct Part {
    /// Where it is mounted.
    pub path: PathBuf,
    pub source: Held,
    pub is_folder: bool,
}

/// The parts of `folder`, outermost first. `copies` is a folder for what has to be copied.
pub(super) fn divide(folder: &Path, mounts: &[PathBuf], copies: &Path) -> io::Result<Vec<Part>> {
    let part = |path: &Path, source: &Path, is_folder| {
        Held::open(source).map(|source| Part { path: path.to_owned(), source, is_folder })
    };
    if !mounts.iter().any(|mount| mount.starts_with(folder) && mount != folder) {
        return Ok(vec![part(folder, folder, true)?]);
    }
    let rebuilt = tempfile::tempdir_in(copies)?.keep();
    take_owner_and_mode(&rebuilt, &fs::metadata(folder)?)?;
    let mut parts = vec![part(folder, &rebuilt, true)?];
    for entry in fs::read_dir(folder)?.flatten() {
        let (path, copy) = (entry.path(), rebuilt.join(entry.file_name()));
        // What cannot be looked at, such as another user's FUSE mount, is of no use to a test.
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        if found.is_dir() {
            fs::create_dir(copy)?;
            parts.extend(divide(&path, mounts, copies).unwrap_or_default());
        } else if found.is_symlink() {
            symlink(fs::read_link(path)?, copy)?;
        } else if found.is_file() && found.len() <= LARGEST_COPY && fs::copy(&path, &copy).is_ok() {
            // Or build tools would take it for changed.
            File::open(&copy)?.set_modified(found.modified()?)?;
            take_owner_and_mode(&copy, &found)?;
        } else {
            File::create(copy)?;
            parts.extend(part(&path, &path, false));
        }
    }
    Ok(parts)
}

pub(super) fn take_owner_and_mode(path: &Path, from: &Metadata) -> io::Result<()> {
    // It fails for an owner that the user namespace does not know.
    let _ = chown(path, Some(from.uid()), Some(from.gid()));
    fs::set_permissions(path, from.permissions())
}

pub(super) fn mount_points() -> io::Result<Vec<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let lines = table.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| line.split(|&byte| byte == b' ').nth(4)).map(unescape).collect())
}

/// The kernel writes a space, tab, line end or backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

/// The Unix sockets that have a path. A server cannot be reached through an overlay of its socket.
pub(super) fn sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths = table.lines().filter_map(|line| Some(Path::new(&line[line.find(" /")? + 1..])));
    let mut paths: Vec<PathBuf> = paths.map(Into::into).collect();
    paths.sort();
    paths.dedup();
    paths
}

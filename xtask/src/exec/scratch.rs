//! The hunt's own files, which go when it ends or, if it is killed, when the next one starts.

use anyhow::{Context, Result};
use nix::sys::statvfs::{FsFlags, statvfs};
use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Short, because every test's `TMPDIR` lies below it and a socket's path holds 107 bytes.
const PREFIX: &str = "sfhunt-";

/// A longer base would get the spaced `TMPDIR`, which holds it twice, blamed for its length.
const LONGEST_BASE: usize = 20;

/// Its flock is held for as long as the folder is in use.
const LOCK: &str = "in-use";

/// Starts the name of the folder of a run that has no protection. The name says so, because a hunt
/// that is killed cannot tell the next one.
pub(super) const UNPROTECTED: &str = "u";

/// In a run's folder, the one that its `TMPDIR` is or lies in.
pub(super) const TMPDIR: &str = "t";

#[derive(Debug)]
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    /// A folder with a short, plain path: no symlink, no space, nothing that a shell expands.
    pub(crate) fn new() -> Result<Scratch> {
        let own = env::temp_dir();
        let plain = |base: &PathBuf| {
            let text = base.to_string_lossy();
            text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        };
        let mut bases: Vec<_> = [&own, Path::new("/tmp"), Path::new("/var/tmp")]
            .iter()
            .filter_map(|base| base.canonicalize().ok().filter(plain))
            .collect();
        bases.sort_by_key(|base| base.as_os_str().len() > LONGEST_BASE);
        bases.iter().find_map(|base| Scratch::under(base).ok()).with_context(|| {
            format!(
                "cannot make a scratch folder in {} or /tmp; set TMPDIR to a writable directory \
                 with only letters, digits and `/._-` in its path",
                own.display()
            )
        })
    }

    /// A folder on a file system that holds none of `others`, and where programs can run.
    pub(crate) fn elsewhere(others: &[&Path]) -> Option<Scratch> {
        let device = |path: &Path| fs::metadata(path).map(|found| found.dev()).ok();
        let runtime = format!("/run/user/{}", nix::unistd::geteuid());
        ["/dev/shm", &runtime, "/var/tmp", "/tmp"]
            .into_iter()
            .map(Path::new)
            .filter(|base| others.iter().all(|other| device(other) != device(base)))
            .filter(|base| statvfs(*base).is_ok_and(|fs| !fs.flags().contains(FsFlags::ST_NOEXEC)))
            .find_map(|base| Scratch::under(base).ok())
    }

    fn under(base: &Path) -> io::Result<Scratch> {
        remove_abandoned(base);
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(base)?;
        // Others may pass through, as a test that drops its privileges must, but not look around.
        fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
        // The lock gets its name only once it is held, or another hunt could take it for stale.
        let draft = folder.path().join("new");
        let lock = File::create(&draft)?;
        lock.lock()?;
        fs::rename(draft, folder.path().join(LOCK))?;
        Ok(Scratch { path: folder.keep(), _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        clear(&self.path);
    }
}

fn remove_abandoned(base: &Path) {
    let ours =
        |found: fs::Metadata| found.is_dir() && found.uid() == nix::unistd::geteuid().as_raw();
    for entry in fs::read_dir(base).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(ours)
            && let Ok(lock) = File::open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            clear(&entry.path());
        }
    }
}

/// Removes a scratch folder, but for the temporary files of runs that had no protection and did not
/// end well. One of them may be the backup of a file that the test had no time to restore.
fn clear(scratch: &Path) {
    for entry in fs::read_dir(scratch).into_iter().flatten().flatten() {
        let path = entry.path();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let _ = fs::remove_file(path);
        } else if !entry.file_name().to_string_lossy().starts_with(UNPROTECTED)
            || !holds_data(&path.join(TMPDIR))
        {
            remove(&path);
        }
    }
    if fs::remove_dir(scratch).is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty)
    {
        eprintln!(
            "kept {}: tests that failed or were ended, with nothing to protect your files from \
             them, left temporary files there, which may be backups",
            scratch.display()
        );
    }
}

/// Whether a run's temporary files hold anything. A repository at their top is the hunt's own.
pub(super) fn holds_data(top: &Path) -> bool {
    fn below(folder: &Path, ours: &Path) -> bool {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries.flatten(),
            Err(error) => return error.kind() != io::ErrorKind::NotFound,
        };
        entries.filter(|entry| entry.path() != ours).any(|entry| match entry.metadata() {
            Ok(found) if found.is_dir() => below(&entry.path(), ours),
            found => found.is_ok_and(|found| found.is_file() && found.len() > 0),
        })
    }
    below(top, &top.join(".git"))
}

/// As `fs::write`, but it does not empty the file first, after which ext4 would flush it on close.
pub(super) fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Removes a tree without following symlinks, even one that a test made read-only.
pub(super) fn remove(path: &Path) {
    fn open_up(path: &Path) {
        if fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
            let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|entry| open_up(&entry.path()));
        }
    }
    if fs::remove_dir_all(path).is_err() {
        open_up(path);
        let _ = fs::remove_dir_all(path);
    }
}

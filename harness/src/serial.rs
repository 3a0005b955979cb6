//! serial_test's keys, as locks that hold across processes.
//!
//! They are files, because under nextest every test has a runner of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use crate::isolation;
use crate::registry::Key;

/// Waits until the test may run. The keys are held until the files are dropped.
pub(crate) fn take(keys: &[Key]) -> Result<Vec<File>, String> {
    // Sorted, so that no two tests each hold a key that the other waits for.
    let mut sorted = BTreeMap::<&str, bool>::new();
    for key in keys {
        *sorted.entry(key.name).or_default() |= key.exclusive;
    }
    let take = |(name, exclusive)| {
        lock(name, exclusive)
            .map_err(|error| format!("cannot lock the serial key {name:?}: {error}"))
    };
    sorted.into_iter().map(take).collect()
}

/// Waits for the file that stands for `key` in this binary's runs.
pub(crate) fn lock(key: &str, exclusive: bool) -> io::Result<File> {
    let binary = isolation::binary().map_err(io::Error::other)?;
    let mut hasher = DefaultHasher::new();
    (binary, key).hash(&mut hasher);
    let name = format!("steadfast-serial-{:016x}.lock", hasher.finish());
    // Beside the binary, every run finds it whatever its TMPDIR, and `cargo clean` removes it.
    lock_file(&binary.with_file_name(&name), exclusive)
        .or_else(|_| lock_file(&std::env::temp_dir().join(&name), exclusive))
}

fn lock_file(path: &Path, exclusive: bool) -> io::Result<File> {
    // Another user's file can be locked without being written.
    let writable = File::options().read(true).write(true).create(true).truncate(false).open(path);
    let file = writable.or_else(|error| File::open(path).map_err(|_| error))?;
    loop {
        match if exclusive { file.lock() } else { file.lock_shared() } {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| file),
        }
    }
}

//! This run's own folder, and what the client left in it.

use serde::Serialize;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Paths are relative to the output folder, so they hold when that is moved or uploaded.
#[derive(Default, Serialize)]
pub(super) struct Artifacts {
    artifact_dir: String,
    artifacts: Vec<Artifact>,
    skipped: Vec<Skipped>,
}

#[derive(Serialize)]
struct Artifact {
    path: String,
    bytes: u64,
    sha256: String,
}

#[derive(Serialize)]
struct Skipped {
    path: String,
    why: String,
}

/// Makes a folder that no other run, earlier or at the same moment, has used.
pub(super) fn fresh_dir(out: &Path) -> io::Result<PathBuf> {
    // CI artifact stores refuse a colon.
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
    let mut dir = out.join(format!("run-{now}"));
    let mut taken = 1;
    loop {
        match fs::create_dir(&dir) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => taken += 1,
            made => return made.map(|()| dir),
        }
        dir = out.join(format!("run-{now}-{taken}"));
    }
}

pub(super) fn list(dir: &Path) -> Artifacts {
    let out = dir.parent().unwrap_or(dir);
    let name = |path: &Path| path.strip_prefix(out).unwrap_or(path).display().to_string();
    let mut found = Artifacts { artifact_dir: name(dir), ..Artifacts::default() };
    let mut pending = vec![dir.to_path_buf()];
    while let Some(path) = pending.pop() {
        match visit(&path, &mut pending) {
            Ok(Some((bytes, sha256))) => {
                found.artifacts.push(Artifact { path: name(&path), bytes, sha256 });
            }
            Ok(None) => {}
            Err(error) => found.skipped.push(Skipped { path: name(&path), why: error.to_string() }),
        }
    }
    found
}

impl Artifacts {
    pub(super) fn count(&self) -> usize {
        self.artifacts.len()
    }
}

/// Hashes a file, or queues a folder's entries so that they are popped in order.
fn visit(path: &Path, pending: &mut Vec<PathBuf>) -> io::Result<Option<(u64, String)>> {
    let kind = path.symlink_metadata()?.file_type();
    if kind.is_file() {
        return digest(path).map(Some);
    }
    // A link may lead to an older run's file, and opening a named pipe would block.
    if !kind.is_dir() {
        return Err(io::Error::other("not a regular file"));
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    pending.extend(entries.into_iter().rev());
    Ok(None)
}

fn digest(path: &Path) -> io::Result<(u64, String)> {
    let (mut file, mut hasher, mut bytes) = (BufReader::new(File::open(path)?), Sha256::new(), 0);
    while let chunk @ [_, ..] = file.fill_buf()? {
        let length = chunk.len();
        hasher.update(chunk);
        file.consume(length);
        bytes += length as u64;
    }
    Ok((bytes, hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()))
}

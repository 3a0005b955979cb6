//! Keeping to the programs that the hunt began with, when a build replaces them.
//!
//! Each program is held open, which costs nothing and outlasts `cargo clean`. It is copied only
//! once it, or another program of its target, has been replaced.

use super::shared::lock;
use crate::frameworks::Target;
use crate::model::TargetKind;
use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit};
use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

/// How far up a test may look from its own program: `deps`, `debug`, `target` and the checkout.
const LEVELS: usize = 4;

pub(super) struct Pins {
    held: HashMap<PathBuf, Pin>,
    scratch: PathBuf,
    /// The programs that have been copied.
    copied: Mutex<BTreeSet<PathBuf>>,
}

struct Pin {
    file: File,
    /// Its path with no symlink in it.
    real: PathBuf,
    was: Metadata,
}

impl Pins {
    pub(super) fn new(targets: &[Target], scratch: &Path) -> Pins {
        let built = targets.iter().filter(|target| target.kind != TargetKind::Command);
        let programs: BTreeSet<&Path> = built.flat_map(Target::programs).collect();
        let pin = |path: &Path| {
            let file = File::open(path).ok()?;
            let (real, was) = (path.canonicalize().ok()?, file.metadata().ok()?);
            Some((path.to_owned(), Pin { file, real, was }))
        };
        // The other half of the descriptors is for the rest of the hunt.
        let most = getrlimit(Resource::RLIMIT_NOFILE).map_or(0, |(soft, _)| soft as usize / 2);
        let held = programs.into_iter().take(most).filter_map(pin).collect();
        Pins { held, scratch: scratch.to_owned(), copied: Mutex::default() }
    }

    /// Holds the copies and nothing else, each at its whole path, for an overlay to show.
    pub(super) fn layer(&self) -> PathBuf {
        self.scratch.join("pinned")
    }

    /// Keeps any copying from starting. A process that is started in mid-copy would hold the file
    /// open for writing, and then it cannot be run.
    pub(super) fn hold_still(&self) -> MutexGuard<'_, impl Sized> {
        lock(&self.copied)
    }

    /// Those of `target`'s programs that are no longer what they were.
    pub(super) fn replaced<'a>(&self, target: &'a Target) -> Vec<&'a Path> {
        let is_replaced = |path: &&Path| {
            let pin = self.held.get(*path);
            pin.is_some_and(|pin| !fs::metadata(path).is_ok_and(|now| is_same(&now, &pin.was)))
        };
        target.programs().filter(is_replaced).collect()
    }

    /// Copies the programs of `target` as they were, and tells how many copies there are in all.
    pub(super) fn copy(&self, target: &Target) -> Result<usize> {
        let mut copied = lock(&self.copied);
        for pin in target.programs().filter_map(|path| self.held.get(path)) {
            if copied.contains(&pin.real) {
                continue;
            }
            let name = pin.real.display();
            self.copy_one(pin)
                .with_context(|| format!("cannot copy {name} to the scratch folder"))?;
            ensure!(
                is_same(&pin.file.metadata()?, &pin.was),
                "{name} was overwritten in mid-hunt; hunt again once the build is done"
            );
            copied.insert(pin.real.clone());
        }
        Ok(copied.len())
    }

    /// The copy of `program` for a run with no overlay. Around it are symlinks to whatever is
    /// around the original, for tests that look for files from `current_exe()`.
    pub(super) fn stand_in(&self, program: &Path) -> Option<PathBuf> {
        Some(below(&self.scratch.join("mirror"), &self.held.get(program)?.real))
    }

    /// Whether the test binary of `target` has the path `program` compiled in, as by
    /// `env!("CARGO_BIN_EXE_name")`. Only an overlay can keep that from leading to the new build.
    pub(super) fn is_named_in(&self, target: &Target, program: &Path) -> bool {
        let binary = self.stand_in(&target.program).and_then(|copy| fs::read(copy).ok());
        let path = program.as_os_str().as_encoded_bytes();
        binary.is_none_or(|binary| memchr::memmem::find(&binary, path).is_some())
    }

    fn copy_one(&self, pin: &Pin) -> io::Result<()> {
        let copy = below(&self.layer(), &pin.real);
        fs::create_dir_all(copy.with_file_name(""))?;
        let mut file = File::create(&copy)?;
        io::copy(&mut &pin.file, &mut file)?;
        file.set_permissions(pin.was.permissions())?;
        file.set_modified(pin.was.modified()?)?;

        let mirror = self.scratch.join("mirror");
        let mut way: Vec<&Path> = pin.real.ancestors().collect();
        while let Some(path) = way.pop() {
            let place = below(&mirror, path);
            // An earlier copy put it there, and it leads to the user's files.
            if place.is_symlink() {
                fs::remove_file(&place)?;
            }
            if way.is_empty() {
                fs::hard_link(&copy, place)?;
            } else if fs::create_dir(&place).is_ok() && way.len() <= LEVELS {
                for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                    symlink(entry.path(), place.join(entry.file_name()))?;
                }
            }
        }
        Ok(())
    }
}

fn below(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}

fn is_same(a: &Metadata, b: &Metadata) -> bool {
    let mark = |it: &Metadata| (it.dev(), it.ino(), it.len(), it.mtime(), it.mtime_nsec());
    mark(a) == mark(b)
}

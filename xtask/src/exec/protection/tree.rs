//! The mounts that cover one folder.

use super::parts::{self, Held, Part};
use crate::exec::scratch;
use anyhow::{Context, Result};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::statvfs::{FsFlags, statvfs};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// `volatile` spares a sync of the whole disk at each unmount. Only root may have directories from
/// before the run renamed; in a user namespace the kernel wants `userxattr`, which rules that out.
const OPTIONS: [&str; 3] = ["volatile,redirect_dir=on", "volatile,userxattr", "redirect_dir=on"];

const NONE: Option<&str> = None;

/// One protected folder, or a build folder outside them all.
pub(super) struct Tree {
    pub parts: Vec<Part>,
    pub is_protected: bool,
    /// What is in it and stays real: scratch folders and servers' sockets.
    pub real: Vec<PathBuf>,
    /// Empty while it is not mounted.
    pub layers: Vec<Layer>,
}

/// The upper layer of one part.
pub(super) struct Layer {
    pub part: usize,
    /// It holds `upper` and `work`.
    pub folder: PathBuf,
    pub mode: u32,
}

impl Tree {
    pub(super) fn path(&self) -> &Path {
        &self.parts[0].path
    }

    pub(super) fn mount(&mut self, stores: &[Held], pinned: Option<&Path>) -> Result<()> {
        let real = hold(self.real.iter());
        let pinned = pinned.map(Held::open).transpose()?;
        for (index, part) in self.parts.iter().enumerate() {
            let pinned = pinned.as_ref().map(|all| {
                Held::open(&all.path().join(part.path.strip_prefix("/").unwrap_or(&part.path)))
            });
            let pinned = pinned.and_then(Result::ok);
            let overlay = |store| Layer::mount(index, part, store, pinned.as_ref());
            let layer =
                part.is_folder.then(|| overlay(&stores[0]).or_else(|_| overlay(&stores[1])));
            match layer {
                Some(Ok(layer)) => self.layers.push(layer),
                Some(Err(error)) if index == 0 => {
                    let folder = part.path.display();
                    return Err(error).context(format!("cannot mount an overlay on {folder}"));
                }
                _ => bind_read_only(part)?,
            }
        }
        for (path, held) in real {
            bind(&held, &path).with_context(|| format!("cannot mount {}", path.display()))?;
        }
        Ok(())
    }

    /// Also removes its upper layers.
    pub(super) fn unmount(&mut self) -> Result<()> {
        umount2(self.path(), MntFlags::MNT_DETACH)
            .with_context(|| format!("cannot unmount the overlay of {}", self.path().display()))?;
        self.layers.drain(..).for_each(|layer| scratch::remove(&layer.folder));
        Ok(())
    }
}

impl Layer {
    fn mount(index: usize, part: &Part, store: &Held, pinned: Option<&Held>) -> io::Result<Layer> {
        let name = format!("{:x}", fastrand::u64(..));
        let folder = store.path().join(name);
        let (upper, work, lower) = (folder.join("upper"), folder.join("work"), part.source.path());
        let above = pinned.map_or(String::new(), |held| format!("{}:", held.path().display()));
        let attempt = |options: &str| {
            [&folder, &upper, &work].into_iter().try_for_each(fs::create_dir)?;
            // The overlay's top folder gets these from the upper layer.
            parts::take_owner_and_mode(&upper, &fs::metadata(&lower)?)?;
            let (lower, upper, work) = (lower.display(), upper.display(), work.display());
            let data = format!("lowerdir={above}{lower},upperdir={upper},workdir={work},{options}");
            let kind = Some("overlay");
            mount(kind, &part.path, kind, MsFlags::empty(), Some(&*data)).map_err(io::Error::from)
        };
        let mut result = Ok(());
        // Without `userxattr`, a user namespace can mount it but not remove a directory in it.
        for options in OPTIONS.iter().filter(|it| it.contains("userxattr") || is_real_root()) {
            result = attempt(options);
            if result.is_ok() {
                break;
            }
            scratch::remove(&folder);
        }
        result?;
        Ok(Layer { part: index, mode: fs::metadata(upper)?.mode(), folder })
    }
}

/// Whether this process is in the machine's first user namespace, whose inode number is fixed.
fn is_real_root() -> bool {
    const FIRST: u64 = 0xEFFF_FFFD;
    fs::metadata("/proc/self/ns/user").map_or(true, |namespace| namespace.ino() == FIRST)
}

pub(super) fn hold<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Vec<(PathBuf, Held)> {
    paths.filter_map(|path| Some((path.clone(), Held::open(path).ok()?))).collect()
}

pub(super) fn bind(source: &Held, path: &Path) -> nix::Result<()> {
    mount(Some(&source.path()), path, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
}

/// For a large file, and for a file system that cannot be overlaid.
fn bind_read_only(part: &Part) -> Result<()> {
    // What has been removed since the hunt began stays empty.
    let Ok(had) = bind(&part.source, &part.path).and_then(|()| statvfs(&part.path)) else {
        let _ = umount2(&part.path, MntFlags::MNT_DETACH);
        return Ok(());
    };
    // A user namespace may not clear these, and they have the same bits in both sets of flags.
    let locked = had.flags() & (FsFlags::ST_NOSUID | FsFlags::ST_NODEV | FsFlags::ST_NOEXEC);
    let flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY;
    mount(NONE, &part.path, NONE, flags | MsFlags::from_bits_truncate(locked.bits()), NONE)
        .with_context(|| format!("cannot make {} read-only", part.path.display()))
}

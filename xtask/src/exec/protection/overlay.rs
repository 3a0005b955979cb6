//! Overlays that take in what a run writes to the user's folders.
//!
//! Most tests write nothing there, so the overlays stay mounted from one run to the next, and only
//! those that were written to are replaced.

use super::parts::{self, Held, Part};
use super::{Folders, destroyed};
use crate::exec::scratch;
use anyhow::{Context, Result, ensure};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::statvfs::{FsFlags, statvfs};
use serde::{Deserialize, Serialize};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, io};

/// An overlay caches what it has looked up, and misses later changes below it, such as another
/// run's build. Mounting anew takes about a millisecond, which is nothing once a second.
const LONGEST_MOUNT: Duration = Duration::from_secs(1);

/// `volatile` spares a sync of the whole disk at each unmount. Only root may have directories from
/// before the run renamed; in a user namespace the kernel wants `userxattr`, which rules that out.
const OPTIONS: [&str; 3] = ["volatile,redirect_dir=on", "volatile,userxattr", "redirect_dir=on"];

const GIT_CONFIG: &str = ".gitconfig";

const NONE: Option<&str> = None;

/// How one run is to see the user's folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct View {
    /// Writes to the build folders are real.
    pub keeps_builds: bool,
    /// How many programs [`Folders::pinned`] has, if they are to hide those that were rebuilt.
    pub pinned: usize,
    /// What `~/.gitconfig` is to hold.
    pub git_config: Option<Vec<u8>>,
}

pub(crate) struct Overlay {
    folders: Folders,
    trees: Vec<Tree>,
    /// Where upper layers may go: on disk, which has more room, or else in memory.
    stores: [Held; 2],
    /// What is mounted now.
    view: View,
    /// The build folders that are mounted over their overlays.
    opened: Vec<PathBuf>,
    /// Each build folder that lies in a protected one.
    builds: Vec<(PathBuf, Held)>,
    mounted_at: Instant,
}

/// One protected folder, or a build folder outside them all.
struct Tree {
    parts: Vec<Part>,
    is_protected: bool,
    /// What is in it and stays real: scratch folders and servers' sockets.
    real: Vec<PathBuf>,
    /// Empty while it is not mounted.
    layers: Vec<Layer>,
}

/// The upper layer of one part.
struct Layer {
    part: usize,
    /// It holds `upper` and `work`.
    folder: PathBuf,
    mode: u32,
}

impl Overlay {
    /// Mounts the overlays. This process must be in a mount namespace of its own.
    pub(super) fn new(folders: Folders, layers: &Path) -> Result<Overlay> {
        let is_everything = folders.protected.iter().any(|folder| folder.parent().is_none());
        ensure!(!is_everything, "the project's folder is /, which cannot be overlaid");
        // A relative path from the old directory would pass under the overlays.
        env::set_current_dir("/")?;
        let mounts = parts::mount_points()?;
        let memory = layers.join("memory");
        DirBuilder::new().recursive(true).mode(0o700).create(&memory)?;
        mount(Some("tmpfs"), &memory, Some("tmpfs"), MsFlags::empty(), Some("mode=700"))
            .context("cannot mount a tmpfs")?;

        let is_socket =
            |path: &PathBuf| fs::metadata(path).is_ok_and(|it| it.file_type().is_socket());
        let mut real = parts::sockets();
        real.retain(|path| folders.touches(path) && is_socket(path));
        real.extend(folders.scratch.iter().cloned());
        let outside = folders.builds.iter().filter(|build| !folders.touches(build));
        let outside = outside.filter(|build| build.is_dir()).map(|build| (build, false));
        let mut trees = Vec::new();
        for (folder, is_protected) in folders.protected.iter().map(|it| (it, true)).chain(outside) {
            // A work tree may have been removed since the hunt began.
            let parts = match parts::divide(folder, &mounts, &memory) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                parts => parts.with_context(|| format!("cannot read {}", folder.display()))?,
            };
            let real = real.iter().filter(|path| path.starts_with(folder)).cloned().collect();
            trees.push(Tree { parts, is_protected, real, layers: Vec::new() });
        }
        let mut overlay = Overlay {
            folders,
            trees,
            stores: [Held::open(layers)?, Held::open(&memory)?],
            view: View::default(),
            opened: Vec::new(),
            builds: Vec::new(),
            mounted_at: Instant::now(),
        };
        overlay.show(&View::default())?;
        Ok(overlay)
    }

    /// Makes the folders look as `view` asks, with no trace of an earlier run.
    pub(crate) fn show(&mut self, view: &View) -> Result<()> {
        if self.mounted_at.elapsed() > LONGEST_MOUNT || view.pinned != self.view.pinned {
            self.unmount(|_| true)?;
            self.mounted_at = Instant::now();
        } else if view.git_config.is_none() && self.view.git_config.is_some() {
            let home = self.folders.home.clone();
            self.unmount(|tree| home.starts_with(tree.path()))?;
        }
        if !view.keeps_builds {
            self.close_builds();
        }
        let pinned = (view.pinned > 0).then_some(self.folders.pinned.as_path());
        for tree in &mut self.trees {
            if tree.layers.is_empty() && (tree.is_protected || pinned.is_some()) {
                let builds = self.folders.builds.iter();
                let builds = builds.filter(|it| tree.is_protected && it.starts_with(tree.path()));
                self.builds.extend(hold(builds));
                tree.mount(&self.stores, pinned)?;
            }
        }
        if view.keeps_builds && self.opened.is_empty() {
            let bound = self.builds.iter().filter(|(path, held)| bind(held, path).is_ok());
            self.opened = bound.map(|(path, _)| path.clone()).collect();
        }
        if let Some(text) = &view.git_config {
            let path = self.folders.home.join(GIT_CONFIG);
            // It may be a symlink to a file that no overlay covers.
            if path.is_symlink() {
                fs::remove_file(&path)?;
            }
            fs::write(&path, text).context("cannot write a git config in the overlay")?;
        }
        self.view = view.clone();
        Ok(())
    }

    /// Throws away what the last run wrote, and names the user's files that it destroyed.
    pub(crate) fn discard(&mut self) -> Result<Vec<String>> {
        let config = self.folders.home.join(GIT_CONFIG);
        let is_intact = |text: &&Vec<u8>| fs::read(&config).is_ok_and(|now| now == **text);
        let ours = self.view.git_config.as_ref().filter(is_intact).map(|_| config.as_path());
        let mut lost = Vec::new();
        let mut written = Vec::new();
        for tree in &self.trees {
            for layer in &tree.layers {
                let (part, upper) = (&tree.parts[layer.part], layer.folder.join("upper"));
                let has_mode = fs::metadata(&upper).is_ok_and(|now| now.mode() == layer.mode);
                if !has_mode || holds_more(&upper, &part.path, ours) {
                    destroyed::find(
                        &self.folders,
                        &part.source.path(),
                        &upper,
                        &part.path,
                        &mut lost,
                    );
                    written.push(tree.path().to_owned());
                }
            }
        }
        // Adding to the config that the run was given takes nothing from the user's.
        if let Some(given) = &self.view.git_config
            && fs::read(&config).is_ok_and(|now| now.starts_with(given))
        {
            lost.retain(|path| *path != config);
        }
        if !written.is_empty() {
            self.unmount(|tree| written.iter().any(|path| path == tree.path()))?;
        }
        Ok(destroyed::names(&self.folders, lost))
    }

    fn close_builds(&mut self) {
        // One that has been removed outside is no mount point any more.
        for path in self.opened.drain(..) {
            let _ = umount2(&path, MntFlags::MNT_DETACH);
        }
    }

    fn unmount(&mut self, is_due: impl Fn(&Tree) -> bool) -> Result<()> {
        self.close_builds();
        for tree in self.trees.iter_mut().filter(|tree| !tree.layers.is_empty() && is_due(tree)) {
            self.builds.retain(|(path, _)| !path.starts_with(tree.path()));
            umount2(tree.path(), MntFlags::MNT_DETACH).with_context(|| {
                format!("cannot unmount the overlay of {}", tree.path().display())
            })?;
            tree.layers.drain(..).for_each(|layer| scratch::remove(&layer.folder));
        }
        Ok(())
    }
}

impl Tree {
    fn path(&self) -> &Path {
        &self.parts[0].path
    }

    fn mount(&mut self, stores: &[Held], pinned: Option<&Path>) -> Result<()> {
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

/// Whether the layer at `upper`, which is mounted at `path`, holds anything but the file `ours`.
fn holds_more(upper: &Path, path: &Path, ours: Option<&Path>) -> bool {
    let Ok(entries) = fs::read_dir(upper) else { return true };
    entries.flatten().any(|entry| {
        let path = path.join(entry.file_name());
        match ours.filter(|ours| ours.starts_with(&path)) {
            Some(file) => file != path && holds_more(&entry.path(), &path, ours),
            None => true,
        }
    })
}

fn hold<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Vec<(PathBuf, Held)> {
    paths.filter_map(|path| Some((path.clone(), Held::open(path).ok()?))).collect()
}

fn bind(source: &Held, path: &Path) -> nix::Result<()> {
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

//! Overlays that take in what a run writes to the user's folders.
//!
//! Most tests write nothing there, so the overlays stay mounted from one run to the next, and only
//! those that were written to are replaced.

use super::parts::{self, Held};
use super::tree::{Tree, bind, hold};
use super::{Folders, destroyed};
use crate::exec::scratch;
use anyhow::{Context, Result, ensure};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use serde::{Deserialize, Serialize};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, io};

/// An overlay caches what it has looked up, and misses later changes below it, such as another
/// run's build. Mounting anew takes about a millisecond, which is nothing once a second.
const LONGEST_MOUNT: Duration = Duration::from_secs(1);

const GIT_CONFIG: &str = ".gitconfig";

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
            scratch::rewrite(&path, text).context("cannot write a git config in the overlay")?;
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
            tree.unmount()?;
        }
        Ok(())
    }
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

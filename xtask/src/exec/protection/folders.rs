//! Which folders are the user's, and which parts of them hold only what can be built again.

use crate::frameworks::Suite;
use nix::unistd::{User, geteuid};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What cargo downloads into its home, and the files by which two cargos take turns there.
const CARGO_CACHES: [&str; 5] =
    ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"];

/// Cargo marks a build folder with it.
const BUILD_MARK: &str = "CACHEDIR.TAG";

/// Every path is canonical.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Folders {
    #[serde(with = "bytes")]
    pub root: PathBuf,
    /// Empty if there is none to protect.
    #[serde(with = "bytes")]
    pub home: PathBuf,
    /// None of them lies in another.
    #[serde(with = "bytes::list")]
    pub protected: Vec<PathBuf>,
    /// The build folders and cargo's caches.
    #[serde(with = "bytes::list")]
    pub builds: Vec<PathBuf>,
    /// The hunt's own, which a run may write wherever they lie.
    pub scratch: Vec<PathBuf>,
    /// Holds the programs from before a rebuild, each at its whole path.
    pub pinned: PathBuf,
}

impl Folders {
    pub(crate) fn of(suite: &Suite, scratch: Vec<PathBuf>, pinned: PathBuf) -> Folders {
        let root = suite.root.canonicalize().unwrap_or_else(|_| suite.root.clone());
        // A container gives `/` as the home of a user that it does not know.
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let home = home.filter(|home| home.is_dir() && home.parent().is_some());

        let mut protected = vec![root.clone()];
        protected.extend(suite.targets.iter().map(|target| target.directory.clone()));
        protected = outermost(protected);
        let repositories: Vec<_> =
            protected.iter().flat_map(|it| repositories_around(it)).collect();
        protected.extend(repositories);
        // They are set when the hunt runs in a git hook.
        protected
            .extend(["GIT_DIR", "GIT_WORK_TREE"].iter().filter_map(env::var_os).map(Into::into));
        protected.extend(home.iter().cloned().chain(home_of_account()));
        protected.retain(|folder| folder.is_dir());

        let mut builds: Vec<PathBuf> = build_folders(suite);
        let cargo = env::var_os("CARGO_HOME").map(PathBuf::from);
        if let Some(cargo) = cargo.or_else(|| Some(home.as_ref()?.join(".cargo"))) {
            builds.extend(CARGO_CACHES.map(|name| cargo.join(name)));
        }
        // `CARGO_TARGET_DIR=.` does not make build output of the sources.
        let holds_sources = |build: &PathBuf| {
            let build = build.canonicalize().unwrap_or_default();
            protected.iter().flat_map(|it| it.canonicalize()).any(|it| it.starts_with(&build))
        };
        builds.retain(|build| !holds_sources(build));

        let (protected, builds) = (outermost(protected), outermost(builds));
        Folders { root, home: home.unwrap_or_default(), protected, builds, scratch, pinned }
    }

    pub(crate) fn has_home(&self) -> bool {
        self.home.is_absolute()
    }

    /// Whether `path` is protected, or has something protected below it.
    pub(crate) fn touches(&self, path: &Path) -> bool {
        self.protected.iter().any(|folder| folder.starts_with(path) || path.starts_with(folder))
    }

    /// `path` as the user would name it: from the root, or from `~`.
    pub(super) fn name(&self, path: &Path) -> String {
        let in_home = path.strip_prefix(&self.home).ok().filter(|_| self.has_home());
        let name = match (path.strip_prefix(&self.root), in_home) {
            (Ok(inside), None) => inside.to_owned(),
            (Ok(inside), Some(_)) if self.root.starts_with(&self.home) => inside.to_owned(),
            (_, Some(inside)) => Path::new("~").join(inside),
            (Err(_), None) => path.to_owned(),
        };
        name.to_string_lossy().into_owned()
    }
}

/// Those of `paths` that exist and lie in no other.
fn outermost(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.iter().flat_map(|path| path.canonicalize()).collect();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// Where a program looks when a test has cleared HOME. A system account's is not its own.
fn home_of_account() -> Option<PathBuf> {
    let home = User::from_uid(geteuid()).ok()??.dir;
    let is_own = fs::metadata(&home).ok()?.uid() == geteuid().as_raw();
    (is_own && home.parent().is_some()).then_some(home)
}

/// Every work tree that holds `folder`, such as a submodule and its superproject, with their
/// repositories and those repositories' other work trees.
///
/// It reads git's files, since git itself may be missing or may distrust their owner.
fn repositories_around(folder: &Path) -> Vec<PathBuf> {
    let path_in = |file: PathBuf, prefix: &str| {
        let text = fs::read(&file).ok()?;
        let path = OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii_end());
        file.parent()?.join(path).canonicalize().ok()
    };
    let work_tree_of = |git: &Path| git.parent().filter(|_| git.ends_with(".git")).map(Into::into);
    let mut found = Vec::new();
    for top in folder.ancestors().filter(|top| top.parent().is_some()) {
        let Ok(git) = top.join(".git").canonicalize() else { continue };
        let git = path_in(top.join(".git"), "gitdir: ").unwrap_or(git);
        let common = path_in(git.join("commondir"), "").unwrap_or_else(|| git.clone());
        for linked in fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten() {
            found
                .extend(path_in(linked.path().join("gitdir"), "").and_then(|it| work_tree_of(&it)));
        }
        found.extend(work_tree_of(&common));
        found.extend([top.to_owned(), git, common]);
    }
    found
}

fn build_folders(suite: &Suite) -> Vec<PathBuf> {
    let usual = suite.root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()));
    // Or `flake-hunt -- cargo test` in a fresh checkout would build from nothing in every run.
    let runs_cargo = suite.targets.iter().any(|target| target.program.ends_with("cargo"));
    if runs_cargo && suite.root.join("Cargo.toml").exists() && fs::create_dir(&usual).is_ok() {
        let _ = fs::write(usual.join(BUILD_MARK), "Signature: 8a477f597d28d172789f06886806bc55\n");
    }
    let programs = suite.targets.iter().flat_map(|target| target.programs());
    let around = programs.filter(|program| program.is_absolute()).flat_map(Path::ancestors);
    let mut folders: Vec<PathBuf> = around.chain([usual.as_path()]).map(Into::into).collect();
    folders.sort();
    folders.dedup();
    folders.retain(|folder| folder.join(BUILD_MARK).exists());
    // Cargo leaves no mark in a folder that was there before it, such as a volume.
    let target = suite.output_dir.parent().filter(|_| suite.output_dir.ends_with("steadfast"));
    folders.extend(target.map(Into::into));
    folders
}

/// serde refuses a path that is not UTF-8, but takes any `OsString`.
mod bytes {
    use super::{Deserialize, OsString, Path, PathBuf, Serialize};
    use serde::{Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(from).map(PathBuf::from)
    }

    pub(super) mod list {
        use super::{Deserialize, Deserializer, OsString, PathBuf, Serializer};

        pub(crate) fn serialize<S: Serializer>(all: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
            to.collect_seq(all.iter().map(|path| path.as_os_str()))
        }

        pub(crate) fn deserialize<'a, D: Deserializer<'a>>(
            from: D,
        ) -> Result<Vec<PathBuf>, D::Error> {
            Ok(Vec::<OsString>::deserialize(from)?.into_iter().map(PathBuf::from).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use steadfast_fixtures::Sandbox;

    #[test]
    fn a_file_is_named_from_the_nearer_of_the_root_and_home() {
        let name = |root: &str, home: &str, path: &str| {
            Folders { root: root.into(), home: home.into(), ..Folders::default() }
                .name(path.as_ref())
        };
        assert_eq!(name("/h/p", "/h", "/h/p/a"), "a");
        assert_eq!(name("/h/p", "/h", "/h/.rc"), "~/.rc");
        assert_eq!(name("/p", "/p/h", "/p/h/.rc"), "~/.rc");
        assert_eq!(name("/p", "", "/other/a"), "/other/a");
    }

    #[test]
    fn a_submodule_is_protected_with_its_superproject_and_a_repository_kept_apart() {
        let sandbox = Sandbox::new();
        sandbox.write("apart/modules/sub/HEAD", "");
        sandbox.write("top/.git", "gitdir: ../apart\n");
        sandbox.write("top/sub/.git", "gitdir: ../../apart/modules/sub\r\n");
        let all = sandbox.path().canonicalize().unwrap();
        let mut found = repositories_around(&all.join("top/sub"));
        found.retain(|folder| folder.starts_with(&all));
        assert_eq!(outermost(found), ["apart", "top"].map(|name| all.join(name)));
    }

    #[test]
    fn a_build_folder_that_holds_the_sources_is_none() {
        let sandbox = Sandbox::new();
        let root = sandbox.path().canonicalize().unwrap();
        sandbox.write("target/made", "");
        let is_build = |folder: &Path| {
            let (root, output_dir) = (root.clone(), folder.join("steadfast"));
            let suite = Suite { root, output_dir, ..Suite::simulated(Vec::new()) };
            Folders::of(&suite, Vec::new(), PathBuf::new()).builds.iter().any(|it| it == folder)
        };
        assert!(is_build(&root.join("target")) && !is_build(&root));
    }
}

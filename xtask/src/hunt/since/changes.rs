//! What differs between a revision and the files as they are now.

use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Changes within one file, in its present line numbers.
#[derive(Debug, PartialEq)]
pub(super) enum Hunk {
    Written(RangeInclusive<usize>),
    RemovedAfter(usize),
}

pub(super) struct Changes {
    top: PathBuf,
    /// Where the branch left the revision, so that others' later commits do not count.
    base: String,
    edited: BTreeSet<PathBuf>,
    untracked: BTreeSet<PathBuf>,
}

impl Changes {
    pub(super) fn since(root: &Path, revision: &str) -> Result<Changes> {
        let top = git(root, ["rev-parse", "--show-toplevel"])
            .context("--since needs git, and a project in a git repository")?;
        let top = PathBuf::from(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)));
        let base = merge_base(&top, revision)?;
        let paths = |listing: Vec<u8>| -> BTreeSet<PathBuf> {
            let names = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
            names.map(|name| top.join(OsStr::from_bytes(name))).collect()
        };
        let edited = paths(git(&top, ["diff", "--name-only", "--no-renames", "-z", &base, "--"])?);
        let mut untracked = paths(git(&top, ["ls-files", "--others", "--exclude-standard", "-z"])?);
        untracked.retain(|path| !is_from_the_build(path, &top));
        Ok(Changes { top, base, edited, untracked })
    }

    /// Every file that was added, edited or removed, and every submodule that was.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.edited.iter().chain(&self.untracked).map(PathBuf::as_path)
    }

    /// `None` for a file that is as it was.
    pub(super) fn hunks(&self, file: &Path) -> Result<Option<Vec<Hunk>>> {
        if self.untracked.contains(file) {
            return Ok(Some(vec![Hunk::Written(1..=usize::MAX)]));
        }
        if !self.edited.contains(file) {
            return Ok(None);
        }
        // Each of these flags overrides a setting that would change the form of the output.
        let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--inter-hunk-context=0"];
        let words = ["diff", "--text", "--unified=0"].into_iter().chain(plain);
        let words = words.chain([self.base.as_str(), "--"]).map(OsStr::new);
        let diff = git(&self.top, words.chain([file.as_os_str()]))?;
        Ok(Some(String::from_utf8_lossy(&diff).lines().filter_map(Hunk::from_header).collect()))
    }
}

impl Hunk {
    /// From a line such as `@@ -10,2 +12,3 @@`.
    fn from_header(line: &str) -> Option<Hunk> {
        let new = line.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
        let (start, count) = new.split_once(',').unwrap_or((new, "1"));
        Some(match (start.parse().ok()?, count.parse::<usize>().ok()?) {
            (line, 0) => Hunk::RemovedAfter(line),
            (start, count) => Hunk::Written(start..=start + count - 1),
        })
    }

    pub(super) fn touches(&self, first: usize, last: usize) -> bool {
        match self {
            Hunk::Written(lines) => *lines.start() <= last && first <= *lines.end(),
            Hunk::RemovedAfter(line) => (first..last).contains(line),
        }
    }
}

fn merge_base(top: &Path, revision: &str) -> Result<String> {
    let line = |words: &[&str]| {
        git(top, words).ok().map(|line| String::from_utf8_lossy(&line).trim().to_owned())
    };
    let commit_of = |name: &str| {
        line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    };
    let commit = commit_of(revision);
    if let Some(base) = commit.as_ref().and_then(|commit| line(&["merge-base", commit, "HEAD"])) {
        return Ok(base);
    }
    if commit.is_none() && commit_of(&format!("origin/{revision}")).is_some() {
        bail!("git knows no such revision; did you mean `origin/{revision}`?");
    }
    if line(&["rev-parse", "--is-shallow-repository"]).is_some_and(|answer| answer == "true") {
        bail!(
            "this clone is shallow, and does not reach back to it; fetch the history with \
             `git fetch --unshallow`, or with `fetch-depth: 0` for actions/checkout"
        );
    }
    match commit {
        None => bail!("git knows no such revision; check its spelling, or fetch it"),
        Some(_) => bail!("it shares no history with HEAD; name the branch that this one left"),
    }
}

/// What cargo has just written, in a project that does not tell git to ignore it.
fn is_from_the_build(path: &Path, top: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != top);
    path.ends_with("Cargo.lock") || folders.any(|folder| folder.join("CACHEDIR.TAG").exists())
}

fn git(folder: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    // A hook's variables describe the repository from another directory.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_DIFF_OPTS"] {
        command.env_remove(name);
    }
    command.args(["--no-optional-locks", "--literal-pathspecs"]).args(args);
    let output =
        command.current_dir(folder).stdin(Stdio::null()).output().context("cannot run git")?;
    if !output.status.success() {
        bail!("git said: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}

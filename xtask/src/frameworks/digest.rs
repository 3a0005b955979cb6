//! Telling whether a target is still what an earlier hunt ran.

use super::Target;
use super::project::git;
use crate::model::TargetKind;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

impl Target {
    /// A digest of the programs that its tests run, and of the runner and the variables in cargo's
    /// config; `None` if a program cannot be read.
    ///
    /// Nobody knows what a command reads, so its digest also has the files among its arguments and
    /// the state of its git checkout. `outputs` are the hunt's own files, which do not count.
    pub(crate) fn build_digest(&self, outputs: &[&Path]) -> Option<String> {
        let mut sum = Sha256::new();
        // A doctest's program is built later, if at all.
        for file in self.doctest.iter().flat_map(|doctest| doctest.inputs()) {
            sum.update(of_file(&file)?);
        }
        for program in self.programs().filter(|_| self.doctest.is_none()) {
            sum.update(of_file(&self.on_path(program)?)?);
        }
        for word in &self.runner {
            sum.update([word.as_bytes(), b"\0"].concat());
            let file = self.on_path(word.as_ref()).unwrap_or_else(|| self.directory.join(word));
            sum.update(of_file(&file).unwrap_or_default());
        }
        for name in &self.configured {
            let value = self.variable(&name.to_string_lossy()).unwrap_or_default();
            sum.update([name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat());
        }
        if self.kind == TargetKind::Command {
            let outputs: Vec<_> = outputs.iter().filter_map(|it| it.canonicalize().ok()).collect();
            let is_output = |file: &Path| file.canonicalize().is_ok_and(|it| outputs.contains(&it));
            sum.update(super::git_commit(&self.directory).unwrap_or_default());
            let arguments = self.args.iter().map(PathBuf::from);
            for name in arguments.chain(uncommitted(&self.directory)) {
                let file = self.directory.join(&name);
                if !is_output(&file) {
                    sum.update(name.as_os_str().as_bytes());
                    sum.update(of_file(&file).unwrap_or_default());
                }
            }
        }
        Some(sum.finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect())
    }

    pub(super) fn on_path(&self, program: &Path) -> Option<PathBuf> {
        if program.is_absolute() {
            return Some(program.to_owned());
        }
        let path = self.variable("PATH")?;
        let mut files =
            std::env::split_paths(&path).map(|it| self.directory.join(it).join(program));
        files.find(|file| fs::metadata(file).is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0))
    }
}

/// The files of the checkout that were added, edited or removed, relative to `directory`.
fn uncommitted(directory: &Path) -> Vec<PathBuf> {
    let up = git(directory, &["rev-parse", "--show-cdup"]).unwrap_or_default();
    let top = Path::new(OsStr::from_bytes(up.trim_ascii_end()));
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
    let entries = git(directory, &status).unwrap_or_default();
    // Each entry is two letters, a space and a path from the top.
    let names = entries.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..));
    names.map(|name| top.join(OsStr::from_bytes(name))).collect()
}

/// Many targets share their package's binaries, so each version of a file is read only once.
fn of_file(path: &Path) -> Option<[u8; 32]> {
    type Version = (u64, u64, u64, i64, i64);
    static KNOWN: Mutex<BTreeMap<Version, [u8; 32]>> = Mutex::new(BTreeMap::new());
    let found = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let version = (found.dev(), found.ino(), found.len(), found.ctime(), found.ctime_nsec());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(sum) = known.get(&version) {
        return Some(*sum);
    }
    let mut sum = Sha256::new();
    let mut file = BufReader::with_capacity(1 << 18, File::open(path).ok()?);
    while let bytes @ [_, ..] = file.fill_buf().ok()? {
        let length = bytes.len();
        sum.update(bytes);
        file.consume(length);
    }
    Some(*known.entry(version).or_insert(sum.finalize().into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use steadfast_fixtures::Sandbox;

    #[test]
    fn a_test_binary_changes_with_itself_and_with_its_packages_binaries() {
        let repo = Sandbox::new().repo("built");
        repo.write("it", "1").write("tool", "1");
        let mut target = Target::simulated("it", ["a"]);
        target.program = repo.path().join("it");
        target.built_with = vec![repo.path().join("tool")];
        let first = target.build_digest(&[]).unwrap();
        repo.write("notes", "1").write("it", "1");
        assert_eq!(target.build_digest(&[]).unwrap(), first);
        repo.write("tool", "22");
        let second = target.build_digest(&[]).unwrap();
        repo.write("it", "22");
        assert!(second != first && target.build_digest(&[]).unwrap() != second);
        fs::remove_file(&target.program).unwrap();
        assert_eq!(target.build_digest(&[]), None);
    }

    #[test]
    fn a_test_binary_changes_with_its_runner_and_with_the_variables_of_cargos_config() {
        let repo = Sandbox::new().repo("built");
        repo.write("it", "1").write("run.sh", "1");
        let mut target = Target::simulated("it", ["a"]);
        (target.program, target.directory) = (repo.path().join("it"), repo.path().to_owned());
        let mut seen = std::collections::HashSet::from([target.build_digest(&[])]);
        target.runner = vec!["sh".into(), "run.sh".into()];
        assert!(seen.insert(target.build_digest(&[])));
        repo.write("run.sh", "22");
        assert!(seen.insert(target.build_digest(&[])));
        target.configured = vec!["MODE".into()];
        for value in ["slow", "fast"] {
            target.env.push(("MODE".into(), value.into()));
            assert!(seen.insert(target.build_digest(&[])));
        }
        target.env.push(("NEXTEST_RUN_ID".into(), "new in each hunt".into()));
        assert!(!seen.insert(target.build_digest(&[])));
    }

    #[test]
    fn a_command_changes_with_its_files_and_its_checkout_but_not_with_the_report() {
        let repo = Sandbox::new().repo("scripts");
        repo.write(".gitignore", "run.sh").write("lib.sh", "").write("in/run.sh", "").commit("one");
        let words = ["sh", "run.sh"].map(String::from);
        let target = crate::frameworks::command::target(&repo.path().join("in"), &words).unwrap();
        let report = repo.path().join("report.json");
        let mut seen = vec![target.build_digest(&[&report]).unwrap()];
        repo.write("report.json", "{}");
        assert_eq!(target.build_digest(&[&report]).unwrap(), seen[0]);
        for (file, text) in [("in/run.sh", "1"), ("lib.sh", "1"), ("lib.sh", "22"), ("new", "")] {
            repo.write(file, text);
            let now = target.build_digest(&[&report]).unwrap();
            assert!(!seen.contains(&now), "{file}");
            seen.push(now);
        }
    }
}

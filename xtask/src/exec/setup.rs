//! Turning the effects of conditions into files and a job.

use super::scratch::{self, TMPDIR, UNPROTECTED};
use super::spare::Spares;
use super::{Shared, decoy, home, tmpdir};
use crate::conditions::{Effect, Tmpdir, program_in};
use crate::exec::keeper::{Job, Launch};
use crate::frameworks::Target;
use crate::model::Protection;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// So that a provoked failure writes no snapshot and no regression file into the checkout, and so
/// that the user's settings for libtest's output do not reach a run that is parsed.
const ALWAYS: [(&str, Option<&str>); 13] = [
    ("INSTA_UPDATE", Some("no")),
    ("INSTA_FORCE_PASS", None),
    ("INSTA_FORCE_UPDATE", None),
    ("INSTA_FORCE_UPDATE_SNAPSHOTS", None),
    ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", Some("1")),
    ("SNAPSHOTS", None),
    ("TRYBUILD", None),
    ("TRYCMD", None),
    ("UPDATE_EXPECT", None),
    ("STEADFAST_KEEP", Some("never")),
    ("RUST_TEST_NOCAPTURE", None),
    ("RUST_TEST_SHUFFLE", None),
    ("RUST_TEST_SHUFFLE_SEED", None),
];

/// The files of one run, which go with it.
pub(super) struct Setup {
    folder: PathBuf,
    elsewhere: Option<PathBuf>,
    protection: Protection,
    pub decoy: Option<PathBuf>,
    /// The run passed, so it has put back whatever it moved to its TMPDIR.
    pub ended_well: bool,
}

impl Setup {
    pub(super) fn new(shared: &Shared, protection: Protection) -> Setup {
        let mark = if protection == Protection::None { UNPROTECTED } else { "" };
        let folder = shared.scratch.path().join(format!("{mark}{}", shared.new_name()));
        Setup { folder, elsewhere: None, protection, decoy: None, ended_well: false }
    }

    pub(super) fn folder(&self) -> io::Result<&Path> {
        fs::create_dir_all(&self.folder).map(|()| self.folder.as_path())
    }

    /// The job for `target` under `effects`, with no words yet but a wrapper's. `slot` spreads runs
    /// over the processors.
    pub(super) fn job(
        &mut self,
        shared: &Shared,
        spares: &mut Spares,
        slot: usize,
        target: &Target,
        effects: &[Effect],
        private_tmpdir: bool,
    ) -> io::Result<Job> {
        let mut job = Job::default();
        let launch = &mut job.launch;
        launch.directory = target.directory.clone().into();
        launch.env = target.env.iter().cloned().map(|(name, value)| (name, Some(value))).collect();
        launch.env.extend(ALWAYS.map(|(name, value)| (name.into(), value.map(Into::into))));
        if private_tmpdir {
            launch.set("TMPDIR", self.tmpdir(shared, effects)?);
        } else if self.refuses_system_tmpdir(shared) {
            launch.set("TMPDIR", tmpdir::make(&shared.scratch.path().join("shared"), &[])?);
        }
        home::give(&mut job, shared, spares, &self.folder, effects, self.protection)?;

        let launch = &mut job.launch;
        let cpus = |count| shared.cpus.iter().cycle().skip(slot * count).take(count).copied();
        for effect in effects {
            match *effect {
                Effect::Set(name, value) => launch.set(name, value),
                Effect::Unset(name) => launch.env.push((name.into(), None)),
                Effect::Ignore(signal) => launch.ignored.push(signal),
                Effect::Block(signals) => launch.blocked.extend(signals),
                Effect::Umask(mask) => launch.umask = Some(mask),
                Effect::OpenFiles(most) => launch.open_files = Some(most),
                Effect::StackKib(most) => launch.stack = Some(most * 1024),
                Effect::LowFds => launch.low_fds = true,
                Effect::Stdin(kind) => job.stdin = kind,
                Effect::Decoy(name, inside) => {
                    let path = self.decoy.take().map_or_else(|| decoy::get(shared, spares), Ok)?;
                    launch.set(name, self.decoy.insert(path).join(inside));
                }
                Effect::Proxy(name) => launch.set(name, &shared.proxy),
                Effect::EmptyFolder(name) => {
                    let folder = self.folder.join(name);
                    fs::create_dir_all(&folder)?;
                    launch.set(name, folder);
                }
                Effect::OneCpu => launch.cpus = cpus(1).collect(),
                // Two, so that the test still sees more than one, and the load is the same on any
                // size of machine.
                Effect::Contention => {
                    launch.cpus = cpus(shared.cpus.len().min(2)).collect();
                    job.contention = true;
                }
                Effect::Wrapper(words) => {
                    launch.words.push(program_in(&shared.root, words[0]).into());
                    launch.words.extend(words[1..].iter().map(Into::into));
                }
                Effect::Tmpdir(_) | Effect::NeedsZone(_) | Effect::NeedsLocale(_) => {}
                Effect::EmptyHome | Effect::NoUserGitConfig | Effect::Fault(_) => {}
                Effect::GitConfig(..) | Effect::GitIgnore(_) | Effect::GitHook => {}
            }
        }
        Ok(job)
    }

    fn tmpdir(&mut self, shared: &Shared, effects: &[Effect]) -> io::Result<PathBuf> {
        if effects.contains(&Effect::Tmpdir(Tmpdir::OtherFileSystem)) {
            let base = shared.elsewhere.as_ref().ok_or(io::ErrorKind::CrossesDevices)?;
            self.elsewhere = Some(base.path().join(self.folder.file_name().unwrap_or_default()));
        }
        tmpdir::make(&self.elsewhere.as_ref().unwrap_or(&self.folder).join(TMPDIR), effects)
    }

    /// Landlock cannot allow new files in a folder, such as /tmp, that has a protected one below it.
    fn refuses_system_tmpdir(&self, shared: &Shared) -> bool {
        matches!(self.protection, Protection::Landlock | Protection::LandlockWithBuilds)
            && env::temp_dir().canonicalize().is_ok_and(|path| shared.folders.touches(&path))
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        let is_in_doubt = self.protection == Protection::None && !self.ended_well;
        for folder in self.elsewhere.iter().chain([&self.folder]) {
            // Most runs leave nothing, and this is much quicker than a walk.
            if fs::remove_dir(folder.join(TMPDIR)).and_then(|()| fs::remove_dir(folder)).is_ok() {
                continue;
            }
            if !(is_in_doubt && scratch::holds_data(&folder.join(TMPDIR))) {
                scratch::remove(folder);
            }
        }
    }
}

impl Launch {
    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.into(), Some(value.into())));
    }
}

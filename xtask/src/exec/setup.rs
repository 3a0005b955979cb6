//! Turning the effects of conditions into files and a job.

use super::decoy::{Decoy, empty_repository};
use super::{Shared, home, scratch};
use crate::conditions::{Effect, Tmpdir, program_in};
use crate::exec::keeper::{Job, Launch};
use crate::frameworks::Target;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// Longer than a socket's path may be, and about what a build sandbox gives.
const LONG_PATH: usize = 150;

/// So that a provoked failure writes no snapshot and no regression file into the checkout, and so
/// that the user's settings for libtest's output do not reach a run that is parsed.
const ALWAYS: [(&str, Option<&str>); 12] = [
    ("INSTA_UPDATE", Some("no")),
    ("INSTA_FORCE_PASS", None),
    ("INSTA_FORCE_UPDATE", None),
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
    pub decoy: Option<Decoy>,
}

impl Setup {
    pub(super) fn new(shared: &Shared, number: u64) -> io::Result<Setup> {
        let folder = shared.scratch.path().join(format!("{number:x}"));
        fs::create_dir(&folder)?;
        Ok(Setup { folder, elsewhere: None, decoy: None })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The job that runs `target` under `effects`. `slot` spreads pinned runs over the processors.
    pub(super) fn job(
        &mut self,
        shared: &Shared,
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
        launch.env.extend(home::make(&self.folder.join("home"), effects)?);
        if private_tmpdir {
            let kind = effects.iter().find_map(|effect| match effect {
                Effect::Tmpdir(kind) => Some(*kind),
                _ => None,
            });
            launch.set("TMPDIR", self.tmpdir(shared, kind)?);
        }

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
                Effect::Decoy(name, inside) => launch.set(name, self.decoy()?.join(inside)),
                Effect::Proxy(name) => launch.set(name, &shared.proxy),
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
                Effect::EmptyHome | Effect::NoUserGitConfig => {}
                Effect::GitConfig(..) | Effect::GitIgnore(_) | Effect::GitHook => {}
            }
        }
        launch.words.extend(target.words());
        Ok(job)
    }

    fn decoy(&mut self) -> io::Result<&Path> {
        let decoy = match self.decoy.take() {
            Some(decoy) => decoy,
            None => Decoy::make(self.folder.join("decoy"))?,
        };
        Ok(self.decoy.insert(decoy).path())
    }

    fn tmpdir(&mut self, shared: &Shared, kind: Option<Tmpdir>) -> io::Result<PathBuf> {
        let plain = self.folder.join("t");
        let path = match kind {
            None | Some(Tmpdir::Symlink) => plain,
            Some(Tmpdir::TrailingSlash) => plain.join(""),
            Some(Tmpdir::NonAscii) => self.folder.join("größe-日本"),
            Some(Tmpdir::Long) => {
                plain.join("l".repeat(LONG_PATH.saturating_sub(plain.as_os_str().len() + 1)))
            }
            // An unquoted `rm -rf $TMPDIR/x` splits it, so each word is a path in this run's
            // folder at which there is nothing.
            Some(Tmpdir::Spaced) => format!("{0}/a {0}/b", self.folder.display()).into(),
            Some(Tmpdir::InRepository) => {
                empty_repository(&plain)?;
                plain.join("t")
            }
            Some(Tmpdir::OtherFileSystem) => {
                let base = shared.elsewhere.as_ref().ok_or(io::ErrorKind::CrossesDevices)?;
                let name = self.folder.file_name().unwrap_or_default();
                self.elsewhere.insert(base.path().join(name)).join("t")
            }
        };
        fs::create_dir_all(&path)?;
        // As in /tmp, a test that drops its privileges can write there.
        fs::set_permissions(&path, Permissions::from_mode(0o1777))?;
        if kind != Some(Tmpdir::Symlink) {
            return Ok(path);
        }
        let link = self.folder.join("s");
        symlink(path, &link)?;
        Ok(link)
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        self.elsewhere.iter().chain([&self.folder]).for_each(|folder| scratch::remove(folder));
    }
}

impl Launch {
    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.into(), Some(value.into())));
    }
}

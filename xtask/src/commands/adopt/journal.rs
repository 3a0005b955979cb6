//! Writing the project's files, and putting them back after a failure or a signal.

use super::edits::Edits;
use crate::util::atomic;
use anyhow::{Context, Result, bail};
use nix::sys::signal::{SigSet, Signal};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, thread};
use steadfast_sys::inherit::Inherited;
use steadfast_sys::pidfd::Pidfd;
use steadfast_sys::{fork, proc, signal};

pub(super) struct Journal(Arc<Mutex<State>>);

struct State {
    written: Vec<Written>,
    /// Cargo.lock, which cargo writes, and what it held if it was there.
    lock_file: Option<(PathBuf, Option<Vec<u8>>)>,
    cargo: Option<Pidfd>,
}

struct Written {
    path: PathBuf,
    old: String,
    new: String,
}

impl Journal {
    /// Call it before any thread is started.
    pub(super) fn open(lock_file: &Path) -> Result<Journal> {
        let locked = match fs::read(lock_file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => Some(read.with_context(|| format!("cannot read {}", lock_file.display()))?),
        };
        let lock_file = Some((lock_file.to_owned(), locked));
        let state = Arc::new(Mutex::new(State { written: Vec::new(), lock_file, cargo: None }));

        let endings = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];
        let endings: SigSet =
            endings.into_iter().filter(|&it| !signal::is_ignored(it as i32)).collect();
        endings.thread_block()?;
        let watcher = Journal(state.clone());
        thread::spawn(move || endings.wait().map(|signal| watcher.interrupt(signal)));
        Ok(Journal(state))
    }

    fn interrupt(&self, signal: Signal) {
        // Held until the end, so that nothing more is written.
        let mut state = self.state();
        if let Some(cargo) = &state.cargo {
            let _ = cargo.signal(signal::SIGKILL);
        }
        let _ = writeln!(io::stderr(), "interrupted by {signal}\n{}", state.undo_all());
        fork::die_of(signal as i32);
    }

    /// Runs cargo, and ends it if we are interrupted: it would go on to write Cargo.lock.
    pub(super) fn run(&self, cargo: &mut Command) -> io::Result<Output> {
        Inherited::default().apply_to(cargo);
        let mut state = self.state();
        let child = cargo.spawn()?;
        state.cargo = proc::stat(child.id()).and_then(|process| Pidfd::of(&process)).ok();
        drop(state);
        child.wait_with_output()
    }

    /// Makes `edits`, in place of any earlier ones.
    pub(super) fn apply(&self, edits: &Edits) -> Result<()> {
        let mut state = self.state();
        if let Some(problem) = state.undo_edits().pop() {
            bail!(problem);
        }
        for (path, old, new) in edits.files() {
            if fs::metadata(path)?.permissions().readonly() {
                bail!("{} is read-only; make it writable", path.display());
            }
            replace(path, old, &new)?;
            state.written.push(Written { path: path.into(), old: old.into(), new });
        }
        Ok(())
    }

    /// Makes the edits final.
    pub(super) fn keep(&self) {
        let mut state = self.state();
        (state.written, state.lock_file) = (Vec::new(), None);
    }

    /// Puts every file back, and says how that went.
    pub(super) fn undo_all(&self) -> String {
        self.state().undo_all()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn undo_all(&mut self) -> String {
        let mut problems = self.undo_edits();
        let restored = match self.lock_file.take() {
            Some((path, old)) if fs::read(&path).ok() != old => match old {
                Some(old) => write(&path, &old),
                None => fs::remove_file(&path).context("cannot remove the new Cargo.lock"),
            },
            _ => Ok(()),
        };
        problems.extend(restored.err().map(|error| format!("{error:#}")));
        if problems.is_empty() { "Every file is as it was.".into() } else { problems.join("\n") }
    }

    /// Gives a message for each file that could not be put back.
    fn undo_edits(&mut self) -> Vec<String> {
        let undo = |Written { path, old, new }| {
            let error = replace(&path, &new, &old).err()?;
            Some(format!("{error:#}; take the lines that name steadfast out of it by hand"))
        };
        self.written.drain(..).filter_map(undo).collect()
    }
}

/// A build takes long enough for the user to have saved the file meanwhile.
fn replace(path: &Path, expected: &str, text: &str) -> Result<()> {
    if fs::read(path).ok().as_deref() != Some(expected.as_bytes()) {
        bail!("{} was changed while `adopt` ran, and is left alone", path.display());
    }
    write(path, text.as_bytes())
}

/// Keeps the file's mode, and its owner if we may.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let old = fs::metadata(path).ok();
    atomic::write(path, |sink| {
        if let Some(old) = old {
            let _ = std::os::unix::fs::fchown(sink.get_ref(), Some(old.uid()), Some(old.gid()));
            sink.get_ref().set_permissions(old.permissions())?;
        }
        sink.write_all(bytes)
    })
}

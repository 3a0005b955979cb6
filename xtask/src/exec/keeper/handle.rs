//! The hunt's end of a keeper.

use super::job::{self, Answer, Greeting, Job, Ran};
use super::roles::{BOUND, Role, this_program_as};
use crate::exec::protection::{Confinement, map_ids};
use crate::exec::scratch;
use crate::exec::stop::{is_interrupted, is_interrupted_twice};
use crate::model::Protection;
use anyhow::{Context, Result};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};
use steadfast_sys::poll;

/// How soon a second interrupt is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Dropping it ends whatever it runs, and waits until all of that is gone.
pub(crate) struct Keeper {
    socket: UnixStream,
    process: Child,
    is_protected: bool,
    /// The folder of its overlays, if it has any.
    layers: PathBuf,
}

/// Why a job has no result. After any of these the keeper is of no more use.
#[derive(Debug)]
pub(crate) enum Lost {
    Cancelled,
    /// The test killed or stopped the keeper.
    Killed,
    CannotStart(String),
}

impl Keeper {
    /// Without `subreaper` it can hold only what runs under the tracer.
    pub(crate) fn start(subreaper: bool, confinement: Confinement) -> Result<Keeper> {
        let (socket, theirs) = UnixStream::pair()?;
        let process = this_program_as(if subreaper { Role::Guard } else { Role::OpenKeeper })
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()?;
        let is_protected = confinement.protection != Protection::None;
        let keeper = Keeper { socket, process, is_protected, layers: confinement.layers.clone() };
        job::send(&keeper.socket, &confinement)?;
        Ok(keeper)
    }

    /// Waits until it has its protection.
    pub(crate) fn confined(self) -> Result<Keeper> {
        loop {
            // Some seccomp profiles kill a process for a call that they deny.
            match job::receive(&self.socket).ok().context("the process that tried it was killed")? {
                Greeting::MapIds(pid) => {
                    job::send(&self.socket, &map_ids(pid).map_err(|error| error.to_string()))?;
                }
                Greeting::Confined(result) => {
                    return result.map(|()| self).map_err(anyhow::Error::msg);
                }
            }
        }
    }

    /// The process that all of its runs lie below.
    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Runs `job`, unless `cancel` becomes readable first. A job with no protection may have the
    /// user's files half changed, so only a second interrupt cuts it short.
    pub(crate) fn run(&self, job: &Job, cancel: BorrowedFd) -> Result<Ran, Lost> {
        job::send(&self.socket, job).map_err(|_| Lost::Killed)?;
        let start = Instant::now();
        let mut cancel = Some(cancel);
        let patience =
            job.limit + job.overtime + job.linger.unwrap_or_default() + BOUND + BOUND / 2;
        loop {
            let left = patience.saturating_sub(start.elapsed());
            let wait = if cancel.is_some() { left } else { left.min(LOOK_EVERY) };
            match poll::readable([Some(self.socket.as_fd()), cancel], Some(wait)) {
                [true, _] => break,
                [_, true] if self.is_protected => return Err(Lost::Cancelled),
                [_, true] => cancel = None,
                _ if cancel.is_none() && is_interrupted_twice() => return Err(Lost::Cancelled),
                _ if left == Duration::ZERO => return Err(Lost::Killed),
                _ if cancel.is_none() => say_why_it_waits(),
                _ => {}
            }
        }
        let answer: Answer = job::receive(&self.socket).map_err(|_| Lost::Killed)?;
        answer.map_err(Lost::CannotStart)
    }
}

fn say_why_it_waits() {
    static SAID: Once = Once::new();
    SAID.call_once(|| {
        let times = if is_interrupted() { "again" } else { "twice" };
        eprintln!(
            "waiting for a running test, since nothing protects your files from it; \
             interrupt {times} to end it now"
        );
    });
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        // A test may have stopped it, and it would never end.
        let pid = nix::unistd::Pid::from_raw(self.process.id() as i32);
        let _ = nix::sys::signal::kill(pid, nix::sys::signal::Signal::SIGCONT);
        let _ = self.process.wait();
        scratch::remove(&self.layers);
    }
}

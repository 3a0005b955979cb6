//! The hunt's end of a keeper.

use super::job::{self, Answer, Job, Ran};
use super::roles::{BOUND, Role, this_program_as};
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use steadfast_sys::poll;

/// Dropping it ends whatever it runs, and waits until all of that is gone.
pub(crate) struct Keeper {
    socket: UnixStream,
    process: Child,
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
    pub(crate) fn start(subreaper: bool) -> io::Result<Keeper> {
        let (socket, theirs) = UnixStream::pair()?;
        let process = this_program_as(if subreaper { Role::Guard } else { Role::OpenKeeper })
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Keeper { socket, process })
    }

    /// Runs `job`, unless `cancel` becomes readable first.
    pub(crate) fn run(&self, job: &Job, cancel: BorrowedFd) -> Result<Ran, Lost> {
        job::send(&self.socket, job).map_err(|_| Lost::Killed)?;
        let start = Instant::now();
        let patience =
            job.limit + job.overtime + job.linger.unwrap_or_default() + BOUND + BOUND / 2;
        loop {
            let left = patience.saturating_sub(start.elapsed());
            match poll::readable([Some(self.socket.as_fd()), Some(cancel)], Some(left)) {
                [true, _] => break,
                [_, true] => return Err(Lost::Cancelled),
                _ if left == Duration::ZERO => return Err(Lost::Killed),
                _ => {}
            }
        }
        let answer: Answer = job::receive(&self.socket).map_err(|_| Lost::Killed)?;
        answer.map_err(Lost::CannotStart)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        // A test may have stopped it, and it would never end.
        let pid = nix::unistd::Pid::from_raw(self.process.id() as i32);
        let _ = nix::sys::signal::kill(pid, nix::sys::signal::Signal::SIGCONT);
        let _ = self.process.wait();
    }
}

//! The warden: the one process that can still fork once the runner has threads, and the one that
//! ends whatever a dead keeper leaves.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use steadfast_sys::fork::{self, Alone, Parcel, Signals};
use steadfast_sys::pidfd::Pidfd;
use steadfast_sys::signal::{self, SIGCHLD, SIGKILL};
use steadfast_sys::{poll, proc, reaper};

use super::wire::Reply;
use super::{GRACE, KILL_BOUND, be, cannot_start, keeper};
use crate::run::Run;

/// Keepers get this long to end their tests once the runner has gone, in case one is stopped.
const PATIENCE: Duration = GRACE.saturating_mul(3);

struct Warden {
    run: &'static Run,
    runner: UnixStream,
    exits: Signals,
    /// Tests ask for shared servers on one end of a socket, and the host answers on the other.
    asking: Option<UnixStream>,
    answering: Option<UnixStream>,
    keepers: Vec<u32>,
    host: Option<u32>,
}

pub(super) fn serve(run: &'static Run, mut alone: Alone, runner: UnixStream) -> io::Result<()> {
    fork::new_session()?;
    reaper::name_as_keeper();
    reaper::set_subreaper(true)?;
    // Done once here, this leaves each test only its mask to clear.
    signal::reset_inherited();
    signal::block_all();
    for (name, value) in crate::isolation::variables(run) {
        alone.set_variable(&name, &value)?;
    }
    let (asking, answering) = cfg!(feature = "server").then(UnixStream::pair).transpose()?.unzip();
    let exits = Signals::catch([SIGCHLD])?;
    Warden { run, runner, exits, asking, answering, keepers: Vec::new(), host: None }.watch(alone);
    reaper::end_descendants(run.scaled(GRACE), KILL_BOUND, |_, _| {});
    Ok(())
}

impl Warden {
    fn watch(mut self, mut alone: Alone) {
        let mut finished = false;
        while !(finished && self.keepers.is_empty() && self.host.is_none()) {
            let answering = self.answering.as_ref().filter(|_| self.host.is_none() && !finished);
            let watched =
                [Some(self.exits.as_fd()), Some(self.runner.as_fd()), answering.map(AsFd::as_fd)];
            let [exited, called, asked] = poll::readable(watched, None);
            if exited {
                self.reap();
            }
            if asked {
                match alone.fork() {
                    Ok(Some(host)) => self.host = Some(host),
                    Ok(None) => be(|| self.be_the_host()),
                    Err(_) => self.answering = None,
                }
            }
            match called.then(|| fork::receive(&self.runner)) {
                None => {}
                Some(Ok(Parcel::Socket(socket))) => match alone.fork() {
                    Ok(Some(keeper)) => self.keepers.push(keeper),
                    Ok(None) => be(|| self.be_a_keeper(alone, socket)),
                    Err(error) => drop(Reply::Done(cannot_start(&error)).send(&socket)),
                },
                // The host stops its servers when the last process that could ask has gone.
                Some(Ok(Parcel::Empty)) => (finished, self.asking) = (true, None),
                Some(Ok(Parcel::Closed) | Err(_)) => return self.await_keepers(),
            }
        }
    }

    fn be_a_keeper(self, alone: Alone, socket: UnixStream) -> io::Result<()> {
        drop((self.runner, self.answering));
        #[cfg(feature = "server")]
        crate::shared::ask_through(self.asking);
        keeper::serve(self.run, self.keepers.len(), alone, socket, self.exits)
    }

    fn be_the_host(self) -> io::Result<()> {
        drop((self.runner, self.exits, self.asking));
        #[cfg(feature = "server")]
        crate::shared::host(self.answering);
        Ok(())
    }

    fn await_keepers(&mut self) {
        let start = Instant::now();
        while let Some(left) = self.run.scaled(PATIENCE).checked_sub(start.elapsed())
            && !self.keepers.is_empty()
        {
            poll::readable([Some(self.exits.as_fd())], Some(left));
            self.reap();
        }
    }

    fn reap(&mut self) {
        self.exits.take();
        let mut any_lost = false;
        reaper::reap(|pid, status| {
            self.keepers.retain(|&keeper| keeper != pid);
            self.host.take_if(|host| *host == pid);
            any_lost |= !status.success();
        });
        // Each death that this causes brings us back here, until no stray is left.
        if any_lost {
            self.kill_strays();
        }
    }

    fn kill_strays(&self) {
        let is_stray =
            |child: &proc::Stat| !self.keepers.contains(&child.pid) && self.host != Some(child.pid);
        for stray in proc::children(std::process::id()).into_iter().filter(is_stray) {
            for process in [stray].into_iter().chain(proc::descendants(stray.pid)) {
                let _ = Pidfd::of(&process).and_then(|process| process.signal(SIGKILL));
            }
        }
    }
}

//! A fork per test, on Linux. This file is the runner's side.
//!
//! ```text
//! runner           schedules and reports; has threads, and so forks only once, at the start
//! └ warden         in a session of its own; forks keepers, and clears up after one that is killed
//!   ├ keeper       one for each job, in a session of its own; adopts all that its test starts
//!   │ └ test
//!   └ host         owns the shared servers
//! ```
//!
//! Each watches a socket to the runner, which the kernel closes however the runner dies.

mod keeper;
mod leaks;
mod warden;
pub(crate) mod wire;

use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use steadfast_sys::fork::{self, Alone, Signals};
use steadfast_sys::signal::{self, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use steadfast_sys::{poll, proc, reaper};

use super::Isolation;
use crate::outcome::{Outcome, Verdict};
use crate::report;
use crate::run::Run;
use wire::Reply;

/// Between SIGTERM and SIGKILL: enough for a handler to remove its files, and short enough that
/// Ctrl-C feels prompt.
const GRACE: Duration = Duration::from_secs(1);
/// How long SIGKILL may take. What outlasts this is stuck in the kernel or is another user's.
const KILL_BOUND: Duration = Duration::from_secs(10);
/// How long an interrupted run may take to print its summary. A full pipe could block it for ever.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// The right to fork, or why there is none.
pub(super) fn alone() -> Result<Alone, &'static str> {
    Alone::check().map_err(|error| match error.kind() {
        io::ErrorKind::ResourceBusy => {
            "since a thread was started before the tests, and a fork would lose it"
        }
        _ => "since /proc cannot be read",
    })
}

type Keeper = BufReader<Link>;

/// The runner's end of a keeper's socket.
struct Link(Arc<UnixStream>);

impl io::Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

#[derive(Clone)]
pub(super) struct Keepers(Arc<Shared>);

struct Shared {
    run: &'static Run,
    warden: u32,
    to_warden: UnixStream,
    /// The runner had no child before the warden, so whatever it adopts is from a test.
    adopts: bool,
    pool: Mutex<Pool>,
    interrupted_by: OnceLock<i32>,
    ended: Once,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Keeper>,
    all: Vec<Arc<UnixStream>>,
}

impl Keepers {
    pub(super) fn start(run: &'static Run, mut alone: Alone) -> io::Result<Self> {
        // Otherwise every test would print it again.
        io::stdout().flush()?;
        signal::set_default(SIGCHLD)?;
        let adopts = proc::children(std::process::id()).is_empty();
        reaper::set_subreaper(adopts)?;
        let (to_warden, to_runner) = UnixStream::pair()?;
        // Caught before the fork, so that none kills the warden while it is still in this group.
        // One that is ignored, as under nohup, was meant to be.
        let endings = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
        let signals = Signals::catch(endings.into_iter().filter(|&it| !signal::is_ignored(it)))?;
        let Some(warden) = alone.fork()? else {
            drop((to_warden, signals));
            be(|| warden::serve(run, alone, to_runner))
        };

        let (pool, interrupted_by, ended) = (Mutex::default(), OnceLock::new(), Once::new());
        let keepers =
            Self(Arc::new(Shared { run, warden, to_warden, adopts, pool, interrupted_by, ended }));
        let watcher = keepers.clone();
        std::thread::Builder::new()
            .name("signals".into())
            .spawn(move || watcher.watch(&signals))?;
        Ok(keepers)
    }

    fn watch(&self, signals: &Signals) {
        let signal = loop {
            poll::readable([Some(signals.as_fd())], None);
            if let Some(signal) = signals.take() {
                break signal;
            }
        };
        self.0.interrupted_by.get_or_init(|| signal);
        self.dismiss();
        let _ = self.0.to_warden.shutdown(Shutdown::Write);
        self.await_the_end();
        std::thread::sleep(LAST_WORDS);
        fork::die_of(signal);
    }

    /// Tells every keeper to end its test, if it has one, and to go.
    fn dismiss(&self) {
        for socket in &self.pool().all {
            let _ = socket.shutdown(Shutdown::Write);
        }
    }

    fn await_the_end(&self) {
        self.0.ended.call_once(|| {
            if !fork::wait(self.0.warden).is_ok_and(|status| status.success()) && self.0.adopts {
                reaper::end_descendants(self.0.run.scaled(GRACE), KILL_BOUND, |_, _| {});
            }
        });
    }

    /// Hands the test to an idle keeper, or to a new one.
    fn assign(&self, index: usize) -> io::Result<Keeper> {
        loop {
            let Some(keeper) = self.pool().idle.pop() else { break };
            if wire::send_order(&keeper.get_ref().0, index).is_ok() {
                return Ok(keeper);
            }
        }
        let (ours, theirs) = UnixStream::pair()?;
        let ours = Arc::new(ours);
        // Under the lock, so that `dismiss` either sees this keeper or has been seen here.
        let mut pool = self.pool();
        if self.is_interrupted() {
            return Err(io::Error::other("the run was interrupted"));
        }
        fork::send(&self.0.to_warden, Some(&theirs))?;
        wire::send_order(&ours, index)?;
        pool.all.push(ours.clone());
        Ok(BufReader::new(Link(ours)))
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.0.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Isolation for Keepers {
    fn run(&self, index: usize, slow: &dyn Fn(&str)) -> Outcome {
        let mut keeper = match self.assign(index) {
            Ok(keeper) => keeper,
            Err(error) => return cannot_start(&error),
        };
        loop {
            match Reply::read(&mut keeper) {
                Ok(Reply::Slow(picture)) => slow(&picture),
                Ok(Reply::Done(outcome)) => {
                    self.pool().idle.push(keeper);
                    return outcome;
                }
                Err(_) => {
                    self.pool().all.retain(|socket| !Arc::ptr_eq(socket, &keeper.get_ref().0));
                    let note = "the test's parent process was killed, and its output lost with it. \
                                Does the test send SIGKILL to its parent or its process group?";
                    return Verdict::Failed(note.into()).into();
                }
            }
        }
    }

    fn is_interrupted(&self) -> bool {
        self.0.interrupted_by.get().is_some()
    }

    fn finish(&self) {
        self.dismiss();
        let _ = fork::send(&self.0.to_warden, None);
        self.await_the_end();
        if let Some(&signal) = self.0.interrupted_by.get() {
            report::aside(&format!(
                "interrupted by {}",
                signal::name(signal).unwrap_or("a signal")
            ));
            fork::die_of(signal);
        }
    }
}

fn cannot_start(error: &io::Error) -> Outcome {
    Verdict::Failed(format!("cannot start the test's process: {error}")).into()
}

/// Makes `role` the rest of this fork's life: it must never return or unwind into its parent's code.
fn be(role: impl FnOnce() -> io::Result<()>) -> ! {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(role)) {
        Ok(Ok(())) => fork::vanish(0),
        Ok(Err(error)) => {
            report::aside(&format!("error: a process of the runner gave up: {error}"))
        }
        Err(_) => {}
    }
    fork::vanish(1)
}

//! The reasons for which a hunt ends before its plan does.

use nix::sys::signal::{SigSet, Signal};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use steadfast_sys::signal;

#[derive(Debug)]
pub(crate) enum Stop {
    BudgetSpent,
    Interrupted,
    Error(anyhow::Error),
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Stop {
        Stop::Error(error)
    }
}

impl Stop {
    /// For work that is of no use unless it is finished.
    pub(crate) fn into_error(self) -> anyhow::Error {
        match self {
            Stop::BudgetSpent => anyhow::anyhow!("the time ran out"),
            Stop::Interrupted => anyhow::anyhow!("interrupted"),
            Stop::Error(error) => error,
        }
    }
}

static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

pub(crate) fn is_interrupted() -> bool {
    INTERRUPTS.load(Ordering::Relaxed) > 0
}

/// Whether the user will not wait even for a run that has no protection.
pub(super) fn is_interrupted_twice() -> bool {
    INTERRUPTS.load(Ordering::Relaxed) > 1
}

/// From now on SIGINT, SIGTERM and SIGHUP stop the hunt, so that a report can still be written.
///
/// Call it before any thread is started, and after the build, which would inherit the mask.
/// Keepers rely on inheriting it.
pub(crate) fn catch_interrupts() -> anyhow::Result<()> {
    let mut signals = Signal::SIGINT | Signal::SIGTERM;
    if !signal::is_ignored(signal::SIGHUP) {
        signals.add(Signal::SIGHUP);
    }
    SigSet::thread_block(&signals)?;
    thread::spawn(move || {
        while signals.wait().is_ok() {
            INTERRUPTS.fetch_add(1, Ordering::Relaxed);
        }
    });
    Ok(())
}

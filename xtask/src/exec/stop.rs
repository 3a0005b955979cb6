//! The reasons for which a hunt ends before its plan does.

use nix::sys::signal::{SigSet, Signal};
use std::sync::atomic::{AtomicBool, Ordering};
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

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(super) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// From now on SIGINT, SIGTERM and SIGHUP stop the lab, so that a report can still be written.
///
/// Call it before any thread is started, and after the build, which would inherit the mask.
pub(crate) fn catch_interrupts() -> anyhow::Result<()> {
    let mut signals = Signal::SIGINT | Signal::SIGTERM;
    if !signal::is_ignored(signal::SIGHUP) {
        signals.add(Signal::SIGHUP);
    }
    SigSet::thread_block(&signals)?;
    thread::spawn(move || {
        if signals.wait().is_ok() {
            INTERRUPTED.store(true, Ordering::Relaxed);
        }
    });
    Ok(())
}

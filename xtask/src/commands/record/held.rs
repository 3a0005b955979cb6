//! Keeps SIGINT, SIGTERM and SIGHUP waiting until the app is gone and the report is written.

use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use std::cell::Cell;
use steadfast_sys::signal::is_ignored;

/// Holds the signals until it is dropped, then raises the first that came.
///
/// The mask is per thread and inherited, so this must be made before any thread is.
pub(super) struct HeldSignals {
    queue: SignalFd,
    first: Cell<Option<Signal>>,
    mask_before: SigSet,
}

impl HeldSignals {
    pub(super) fn hold() -> nix::Result<Self> {
        // A blocked signal is queued even if it is ignored, which would undo `nohup`.
        let held: SigSet = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]
            .into_iter()
            .filter(|&signal| !is_ignored(signal as i32))
            .collect();
        let queue = SignalFd::with_flags(&held, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        let mask_before = held.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        Ok(Self { queue, first: Cell::new(None), mask_before })
    }

    pub(super) fn first(&self) -> Option<Signal> {
        let next = || Signal::try_from(self.queue.read_signal().ok()??.ssi_signo as i32).ok();
        self.first.set(self.first.get().or_else(next));
        self.first.get()
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // Dying of the signal, not exiting, is what tells a calling shell to stop its script too.
        if let Some(signal) = self.first() {
            let _ = raise(signal).and_then(|()| SigSet::from(signal).thread_unblock());
        }
        let _ = self.mask_before.thread_set_mask();
    }
}

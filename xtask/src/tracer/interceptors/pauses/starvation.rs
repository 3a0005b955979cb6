//! How long tasks have waited for a processor.
//!
//! A pause is meant to give the other tasks time. On a busy machine they may get none of it.

use std::collections::HashMap;
use std::time::Duration;
use steadfast_sys::trace::Tracee;

/// The counts at the start of a pause.
pub(super) struct Starvation {
    tracer: Duration,
    others: HashMap<Tracee, Duration>,
}

/// Zero where the kernel keeps no such count.
fn waited(id: u32) -> Duration {
    let text = std::fs::read_to_string(format!("/proc/{id}/schedstat")).unwrap_or_default();
    Duration::from_nanos(text.split(' ').nth(1).and_then(|nanos| nanos.parse().ok()).unwrap_or(0))
}

impl Starvation {
    pub(super) fn begin(others: impl Iterator<Item = Tracee>) -> Starvation {
        let others = others.map(|tracee| (tracee, waited(tracee.0))).collect();
        Starvation { tracer: waited(std::process::id()), others }
    }

    /// What the worst served of `others` has lost since. Each also waits whenever the tracer does.
    pub(super) fn lost(&self, others: impl Iterator<Item = Tracee>) -> Duration {
        let since = |tracee: Tracee| {
            waited(tracee.0).saturating_sub(self.others.get(&tracee).copied().unwrap_or_default())
        };
        let tracer = waited(std::process::id()).saturating_sub(self.tracer);
        tracer + others.map(since).max().unwrap_or_default()
    }
}

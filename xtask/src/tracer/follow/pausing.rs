//! Begins and ends holds, and notices when the other tasks have nothing left to do.

use super::{CLAIM_WITHIN, Follower, Open};
use crate::model::{Act, Side};
use crate::tracer::journal::Entry;
use crate::tracer::locate::Snapshot;
use std::net::SocketAddr;
use std::time::{Duration, Instant};
use steadfast_sys::trace::{Syscall, Tracee};

/// How long nothing must happen, twice over, before the other tasks count as idle.
const CALM: Duration = Duration::from_millis(3);

impl Follower<'_> {
    pub(super) fn patience(&self) -> Option<Duration> {
        let holds = self.holds.held.iter().map(|held| {
            let left = held.deadline.saturating_duration_since(Instant::now());
            if self.holds.ends_when_idle(held) { left.min(CALM) } else { left }
        });
        holds.chain(self.unclaimed.first().map(|_| CLAIM_WITHIN)).min()
    }

    /// A held task for which nothing can change before its pause ends.
    pub(super) fn waiting_in_vain(&self) -> Option<Tracee> {
        let first = self.holds.held.iter().min_by_key(|held| held.deadline)?;
        let is_held = |tracee| self.holds.held.iter().any(|held| held.tracee == tracee);
        let others = || self.live.iter().filter(|(tracee, _)| !is_held(**tracee));
        let has_no_timer_due = |open: &Open| {
            open.call.0 != Syscall::io_uring_enter
                && open.deadline.is_none_or(|at| at > first.deadline)
        };
        let is_asleep = |(tracee, live): (&Tracee, &super::Live)| {
            let state = steadfast_sys::proc::stat(tracee.0).map(|stat| stat.state);
            let act = live.open.as_ref().and_then(|open| Some(open.entry.as_ref()?.call.act));
            // The parent of a vfork sleeps as if for a disk.
            matches!((state, act), (Ok('S' | 'Z'), _) | (Ok('D'), Some(Act::Spawn)))
        };
        let recently = Instant::now().checked_sub(CALM)?;
        let idle = self.holds.ends_when_idle(first)
            && !self.alarms.iter().any(|alarm| (recently..first.deadline).contains(alarm))
            && others().all(|(_, live)| live.open.as_ref().is_some_and(has_no_timer_due))
            && others().all(is_asleep);
        idle.then_some(first.tracee)
    }

    pub(super) fn end_hold(&mut self, tracee: Tracee) {
        if let Some(record) = self.holds.remove(tracee).and_then(|held| held.record) {
            self.journal.recording.holds[record].ended = self.journal.now();
        }
        self.journal.attentive = !self.holds.held.is_empty();
    }

    pub(super) fn release(&mut self, tracee: Tracee) {
        self.end_hold(tracee);
        self.resume(tracee, 0);
    }

    /// Holds the task if the plan says so, and else resumes it.
    pub(super) fn arrive(
        &mut self,
        tracee: Tracee,
        side: Side,
        entry: &Entry,
        address: Option<SocketAddr>,
    ) {
        let Some(pause) = self.holds.arrive(side, &entry.call) else {
            return self.resume(tracee, 0);
        };
        self.journal.attentive = true;
        // Before the pause begins, since no task can pass a system call meanwhile.
        let record = entry.step.map(|step| {
            // Of a pause at every site, only the first hold is shown.
            let is_shown = self.journal.recording.holds.iter().all(|hold| hold.pause != pause);
            let birthplace = self.live.get(&tracee).and_then(|live| live.birthplace.clone());
            self.snapshots.push(match pause == 0 && is_shown {
                true => (Snapshot::of(tracee), birthplace),
                false => (None, None),
            });
            self.journal.hold(pause, step, side)
        });
        let own_port = address.filter(|address| self.objects.ports.contains(&address.port()));
        self.holds.begin((tracee, pause), self.live.keys().copied(), own_port, record);
    }
}

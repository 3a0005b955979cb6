//! Learns from a recorded run which faults the test, with all that it starts, can meet.

use super::interrupts::Interrupts;
use super::listings;
use super::streams::{Stream, Streams};
use crate::model::{Act, Call, Calls, Fault, FaultKind, ListingOrder, Object, Trace};
use crate::tracer::Plan;
use crate::tracer::interceptor::Interceptor;
use crate::tracer::interceptors::Chosen;
use crate::tracer::interceptors::transfers::flags;
use crate::tracer::journal::Entry;
use crate::tracer::objects::descriptor_link;
use crate::tracer::tree::{Open, Tree};
use nix::libc;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::Ipv6Addr;
use steadfast_sys::trace::Syscall::{bind, getdents64, ioctl, lseek, unlinkat};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// A test with more than this binds a range of ports, or has a pool of readers that are all alike.
const MOST_FAULTS: usize = 16;

#[derive(Default)]
struct Survey {
    streams: Streams,
    interrupts: Interrupts,
    found: Vec<Fault>,
    /// The tasks that have written more than a piece at once, and to what.
    long_writes: HashSet<(Tracee, Object)>,
    /// Likewise for reads, each with its first such call.
    long_reads: HashMap<(Tracee, Object), (Stream, Call)>,
    /// It asks how much there is to read, and may then count on getting that much.
    peeks: bool,
    /// The path of each open directory that has given several entries.
    listed: BTreeMap<(Tracee, i32), String>,
    /// It goes back into the middle of a listing, where only the true order holds.
    seeks: bool,
}

pub(in crate::tracer::interceptors) fn for_plan(plan: &Plan) -> Chosen<'_> {
    plan.record.then(|| Box::new(Survey::default()) as _)
}

const OTHER_ORDER: FaultKind = FaultKind::DirectoryOrder { order: ListingOrder::Reversed };

impl Interceptor for Survey {
    fn calls(&self) -> Filter {
        super::filter()
            .with(When::Always, &[unlinkat])
            .with(When::Given(1), &[lseek])
            .with(When::Equals(1, libc::FIONREAD as i32), &[ioctl])
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        if tree.live[&tracee].quiet {
            return false;
        }
        self.streams.note(tracee, call);
        self.interrupts.note(tree, tracee, call);
        self.peeks |= call.syscall == ioctl || flags(call) & libc::MSG_PEEK != 0;
        let eintr = Fault::everywhere(FaultKind::Eintr);
        if !self.found.contains(&eintr) && self.interrupts.cause(tree, tracee, call).is_some() {
            self.add(eintr);
        }
        let (fd, listed) = (call.arguments[0], &self.listed);
        let is_listed = |path| descriptor_link(tracee, fd).as_ref() == Some(path);
        let is_on_listing = || listed.get(&(tracee, fd as i32)).is_some_and(is_listed);
        match call.syscall {
            // `remove_dir_all` lists a directory only to empty it, as at the end of most tests.
            unlinkat if is_on_listing() => drop(self.listed.remove(&(tracee, fd as i32))),
            lseek if is_on_listing() => self.seeks = true,
            _ => {}
        }
        false
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        let (Some(entry), call) = (&open.entry, &open.call) else { return };
        match call.syscall {
            getdents64 => self.note_listing(tracee, call, *result),
            bind if *result == 0 => self.note_bind(tree, entry),
            _ if *result > Stream::LEAST_PIECE as i64 => {
                self.note_transfer(tree, tracee, call, &entry.call, *result as u64);
            }
            _ => {}
        }
    }

    fn finish(&mut self, trace: &mut Trace) {
        if !self.listed.is_empty() {
            self.add(Fault::everywhere(OTHER_ORDER));
        }
        self.found.retain(|fault| !self.seeks || fault.kind != OTHER_ORDER);
        let mut reads = Vec::from_iter(std::mem::take(&mut self.long_reads));
        reads.sort_by_key(|((reader, _), _)| *reader);
        for ((reader, object), (stream, call)) in reads {
            // A read can end inside a write only while that is under way. TCP has it under way
            // even after the writer has returned.
            let is_split = |(writer, written): &(Tracee, Object)| {
                *written == object && (*writer != reader || stream == Stream::Tcp)
            };
            if !self.peeks && self.long_writes.iter().any(is_split) {
                let at = Some(Calls { first: Call { occurrence: 1, ..call }, onwards: true });
                self.add(Fault { kind: FaultKind::ShortReads, at });
            }
        }
        trace.recording.uses.faults = std::mem::take(&mut self.found);
    }
}

impl Survey {
    fn add(&mut self, fault: Fault) {
        let alike = self.found.iter().filter(|it| it.kind.condition() == fault.kind.condition());
        if alike.count() < MOST_FAULTS && !self.found.contains(&fault) {
            self.found.push(fault);
        }
    }

    fn note_listing(&mut self, tracee: Tracee, call: &Invocation, result: i64) {
        if !(listings::gave_several(tracee, call, result) && listings::has_any_order(tracee, call))
        {
            return;
        }
        let path = descriptor_link(tracee, call.arguments[0]).unwrap_or_default();
        // The descriptor's last listing is over, and has removed nothing.
        if self.listed.insert((tracee, call.arguments[0] as i32), path).is_some() {
            self.add(Fault::everywhere(OTHER_ORDER));
        }
    }

    fn note_bind(&mut self, tree: &Tree, entry: &Entry) {
        let Some(address) = entry.address else { return };
        // A port that the test has had before was noted then, or is one that the kernel picked.
        if address.port() != 0 && !tree.objects.ports.contains(&address.port()) {
            self.add(Fault::everywhere(FaultKind::PortTaken { port: address.port() }));
        }
        if address.ip() == Ipv6Addr::LOCALHOST {
            self.add(Fault::everywhere(FaultKind::NoIpv6));
        }
    }

    fn note_transfer(
        &mut self,
        tree: &Tree,
        tracee: Tracee,
        call: &Invocation,
        step: &Call,
        moved: u64,
    ) {
        let stream = self.streams.stream(tracee, call, step).filter(|it| moved > it.piece());
        let Some(stream) = stream else { return };
        let operand = tree.objects.descriptor(tracee, call.arguments[0]);
        let Some(object) = operand.and_then(|operand| operand.object) else { return };
        match step.act {
            Act::Read => drop(self.long_reads.insert((tracee, object), (stream, step.clone()))),
            Act::Write => {
                self.long_writes.insert((tracee, object));
                self.add(Fault::everywhere(FaultKind::ShortWrites));
            }
            _ => {}
        }
    }
}

//! Finishes blocking transfers that only tracing has cut short.
//!
//! An ignored signal, such as a bystander's SIGCHLD, wakes a traced task, and a transfer that is
//! under way then returns the bytes moved so far. Here the task is stepped back to move the rest,
//! and is given the sum. A signal with a handler, or a stop, ends the transfer as it always does.

use super::Chosen;
use crate::tracer::interceptor::Interceptor;
use crate::tracer::tree::{Open, Tree, is_restart};
use crate::tracer::{Plan, status, timers};
use nix::libc;
use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::process::ExitStatus;
use std::time::Instant;
use steadfast_sys::trace::Syscall::{recvfrom, recvmsg, sendfile, sendmsg, sendto, write, writev};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

#[derive(Default)]
struct Transfers {
    /// Counts what goes with a signal: its delivery to any task, and any task's end.
    signs_of_signals: u64,
    /// That count as each task last entered a transfer.
    signs_at_entry: BTreeMap<Tracee, u64>,
    cut: BTreeMap<Tracee, Transfer>,
}

struct Transfer {
    done: i64,
    /// The buffers that are left, by address and length.
    rest: VecDeque<(u64, u64)>,
}

pub(super) fn for_plan(_: &Plan) -> Chosen<'_> {
    Some(Box::new(Transfers::default()))
}

impl Interceptor for Transfers {
    fn calls(&self) -> Filter {
        let calls = [write, writev, sendto, sendmsg, sendfile, recvfrom, recvmsg];
        Filter::default().with(When::Always, &calls)
    }

    fn entering(&mut self, _: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        self.signs_at_entry.insert(tracee, self.signs_of_signals);
        self.cut.remove(&tracee);
        // A write of up to this much to a pipe is never split.
        call.syscall != write || call.arguments[2] > libc::PIPE_BUF as u64
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        let earlier = self.cut.remove(&tracee);
        let is_first_part = earlier.is_none();
        let begun = || (*result > 0).then(|| Transfer::of(tracee, &open.call))?;
        let Some(mut transfer) = earlier.or_else(begun) else { return };

        let filled_a_buffer = transfer.rest.front().is_some_and(|&(_, all)| *result == all as i64);
        transfer.advance(*result);
        let signs = self.signs_at_entry.insert(tracee, self.signs_of_signals);
        let was_signalled =
            || signs != Some(self.signs_of_signals) || status::has_a_signal_pending(tracee);
        let goes_on = !transfer.rest.is_empty()
            && !open.is_overdue()
            && match *result {
                ..=0 => is_restart(*result) || *result == -i64::from(libc::EINTR),
                _ if is_first_part => waits_for_all(tracee, &open.call) && was_signalled(),
                _ => filled_a_buffer || was_signalled(),
            };
        if goes_on {
            // Some sockets time each wait for room by itself. To end late is safer than early.
            if *result > 0 {
                let timeout = timers::timeout(&tree.objects, tracee, &open.call);
                open.deadline = timeout.map(|timeout| Instant::now() + timeout);
            }
            *result = open.go_on(tracee, transfer.next_call(&open.call), transfer.done);
            self.cut.insert(tracee, transfer);
        } else if !is_first_part {
            *result = transfer.done;
            tracee.return_from(&open.call, transfer.done, false);
        }
    }

    fn signalled(&mut self, _: &mut Tree, _: Tracee, _: i32) -> bool {
        self.signs_of_signals += 1;
        false
    }

    fn ended(&mut self, _: &mut Tree, tracee: Tracee, _: Option<ExitStatus>) {
        self.signs_of_signals += 1;
        self.signs_at_entry.remove(&tracee);
        self.cut.remove(&tracee);
    }
}

impl Transfer {
    fn of(tracee: Tracee, &Invocation { syscall, arguments: a }: &Invocation) -> Option<Transfer> {
        let vector = |address, count: u64| {
            let words = tracee.read_words(address, 2 * count.min(libc::UIO_MAXIOV as u64) as usize);
            words.as_chunks().0.iter().map(|&[address, length]| (address, length)).collect()
        };
        let mut rest: VecDeque<(u64, u64)> = match syscall {
            writev => vector(a[1], a[2]),
            sendmsg | recvmsg => {
                let [_, _, buffers, count, _, control] =
                    *tracee.read_words(a[1], 6).first_chunk()?;
                // Descriptors that came along have ended the message by themselves.
                (syscall == sendmsg || control == 0).then(|| vector(buffers, count))?
            }
            sendfile => [(0, a[3])].into(),
            _ => [(a[1], a[2])].into(),
        };
        rest.retain(|&(_, length)| length > 0);
        Some(Transfer { done: 0, rest })
    }

    fn advance(&mut self, result: i64) {
        self.done += result.max(0);
        let mut moved = result.max(0) as u64;
        while let Some((address, length)) = self.rest.pop_front() {
            if moved < length {
                return self.rest.push_front((address + moved, length - moved));
            }
            moved -= length;
        }
    }

    /// Moves the next buffer alone, so that the task's own list of buffers stays as it is.
    fn next_call(&self, call: &Invocation) -> Invocation {
        let (a, (address, length)) = (call.arguments, self.rest[0]);
        let with = |syscall, flags| Invocation {
            syscall,
            arguments: [a[0], address, length, flags, 0, 0],
        };
        match call.syscall {
            sendto | sendmsg => with(sendto, flags(call) as u64),
            recvfrom | recvmsg => with(recvfrom, flags(call) as u64),
            sendfile => Invocation { arguments: [a[0], a[1], a[2], length, 0, 0], ..*call },
            _ => with(write, 0),
        }
    }
}

pub(super) fn flags(call: &Invocation) -> i32 {
    match call.syscall {
        sendto | recvfrom => call.arguments[3] as i32,
        sendmsg | recvmsg => call.arguments[2] as i32,
        _ => 0,
    }
}

/// Whether the call, left alone, returns only when it has moved every byte.
fn waits_for_all(tracee: Tracee, call: &Invocation) -> bool {
    let (fd, flags) = (call.arguments[0] as i32, flags(call));
    let is_whole = match call.syscall {
        _ if flags & (libc::MSG_DONTWAIT | libc::MSG_PEEK) != 0 => false,
        recvfrom | recvmsg => flags & libc::MSG_WAITALL != 0 && tracee.has_stream_socket(fd),
        sendfile => tracee.has_stream_socket(fd),
        _ => fs::metadata(format!("/proc/{}/fd/{fd}", tracee.0)).is_ok_and(|file| !file.is_file()),
    };
    is_whole && status::is_blocking(tracee, fd)
}

//! A fork server: runs a test many times from one start of its program.
//!
//! libtest has one thread until it starts the test's. The process is stopped at that call and made
//! to fork, and each child goes on from there, as a whole run with no exec, loader or start-up.

use nix::libc;
use steadfast_sys::trace::Syscall::{self, clone, clone3, close, dup3, fcntl, openat};
use steadfast_sys::trace::{Invocation, Tracee};

/// Where the real output is kept meanwhile: above the descriptors that programs pick, and below
/// the lowest usual limit of 256.
const HIGH_DESCRIPTOR: u64 = 200;

/// How far below the stack pointer it is safe to write: x86-64 keeps 128 bytes for leaf functions.
const BELOW_RED_ZONE: u64 = 256;

pub(super) struct Server {
    process: Tracee,
    /// The call that starts the test's thread.
    start: Invocation,
    /// Copies of descriptors 1 and 2.
    output: [u64; 2],
}

pub(super) fn starts_a_thread(tracee: Tracee, call: &Invocation) -> bool {
    let flags = match call.syscall {
        clone => Some(call.arguments[0]),
        clone3 => tracee.read_words(call.arguments[0], 1).pop(),
        _ => None,
    };
    flags.is_some_and(|flags| flags & libc::CLONE_THREAD as u64 != 0)
}

impl Server {
    /// Takes over a process that is entering `start`, and sends its output to `/dev/null`. If that
    /// fails, it makes the call again once it is resumed.
    pub(super) fn take_over(process: Tracee, start: &Invocation) -> Option<Server> {
        // Both `clone` and `clone3` refuse these arguments, which leaves the call undone.
        process.finish_call_with(start, [libc::CLONE_THREAD as u64, 0, 0, 0, 0, 0])?;
        let output = discard_output(process);
        if output.is_none() {
            process.rewind_to(start);
        }
        Some(Server { process, start: *start, output: output? })
    }

    /// A child that starts the test once it is resumed.
    pub(super) fn fork(&self) -> Option<Tracee> {
        // As the tracer's own child it has the parent that a run has, and leaves no zombie.
        let flags = libc::CLONE_PARENT | libc::SIGCHLD;
        let child = Tracee(call(self.process, clone, &[flags as u64])? as u32);
        child.await_first_stop().then(|| child.rewind_to(&self.start)).map(|()| child)
    }

    /// Gives the process its output back. Once it is resumed, it starts the test itself.
    pub(super) fn hand_back(self) {
        for (copy, fd) in self.output.into_iter().zip([1, 2]) {
            call(self.process, dup3, &[copy, fd]);
            call(self.process, close, &[copy]);
        }
        self.process.rewind_to(&self.start);
    }
}

fn discard_output(process: Tracee) -> Option<[u64; 2]> {
    let path = process.registers()?.sp() - BELOW_RED_ZONE;
    process.write(path, b"/dev/null\0").then_some(())?;
    let copy = |fd| call(process, fcntl, &[fd, libc::F_DUPFD_CLOEXEC as u64, HIGH_DESCRIPTOR]);
    let copies = [copy(1)?, copy(2)?];
    let null = call(process, openat, &[libc::AT_FDCWD as u64, path, libc::O_WRONLY as u64])?;
    for fd in [1, 2] {
        call(process, dup3, &[null, fd]);
    }
    call(process, close, &[null]);
    Some(copies)
}

/// The call's result, unless it fails.
fn call(process: Tracee, syscall: Syscall, given: &[u64]) -> Option<u64> {
    let arguments = std::array::from_fn(|at| given.get(at).copied().unwrap_or(0));
    process.make_call(&Invocation { syscall, arguments })?.try_into().ok()
}

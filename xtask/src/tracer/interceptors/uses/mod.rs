//! Learns what a test uses, and so what it can depend on.
//!
//! Every system call is seen but those known to be harmless, and one that is not understood counts
//! as a use of everything. What is left out as the same for all tests is told by the phase that
//! the main thread is in, so a constructor or a harness of the project's own is counted in full.

mod calls;
mod variables;

use super::Chosen;
use crate::model::{Trace, Uses};
use crate::tracer::Plan;
use crate::tracer::image::Libc;
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::tree::Tree;
use nix::libc;
use std::collections::BTreeSet;
use steadfast_sys::trace::Syscall::*;
use steadfast_sys::trace::{Filter, Invocation, Tracee};
use variables::Hit;

/// libtest reads this as it parses its arguments, which tells that it has taken over.
const LIBTEST_VARIABLE: &str = "RUST_TEST_NOCAPTURE";

/// Each read of a variable costs two stops. So many take a tenth of a second or so.
const MOST_HITS: u32 = 4000;

/// What the main thread is doing.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    /// The loader maps the libraries. No code of the program has run.
    Loading,
    /// Constructors run, and the C library starts.
    BeforeMain,
    /// Rust's runtime has started. In a program without libtest this phase lasts.
    Main,
    /// libtest gets ready.
    Libtest,
    /// libtest has started a test's thread.
    Testing,
}

struct Watcher {
    uses: Uses,
    phase: Phase,
    has_started: bool,
    hits: u32,
    /// Threads that have asked where their stacks are, as each of Rust's does once.
    know_their_stacks: BTreeSet<Tracee>,
    /// Threads in which the C library has a file open for its own ends.
    in_libc_file: BTreeSet<Tracee>,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    plan.record.then(|| {
        Box::new(Watcher {
            uses: Uses::NOTHING,
            phase: Phase::Loading,
            has_started: false,
            hits: 0,
            know_their_stacks: BTreeSet::new(),
            in_libc_file: BTreeSet::new(),
        }) as _
    })
}

impl Interceptor for Watcher {
    fn calls(&self) -> Filter {
        calls::filter()
    }

    fn spawned(&mut self, tree: &mut Tree, parent: Tracee, _: Tracee, origin: Origin) {
        match self.phase {
            _ if origin == Origin::Fork => self.uses = Uses::ANYTHING,
            Phase::Libtest if parent == tree.leader => self.phase = Phase::Testing,
            _ => self.uses.threads = true,
        }
    }

    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {
        match origin {
            Origin::Exec if !std::mem::replace(&mut self.has_started, true) => {
                // The vDSO answers clock reads with no system call.
                self.uses.clocks = tracee.has_vdso();
            }
            Origin::Exec | Origin::Fork => self.uses = Uses::ANYTHING,
            Origin::Thread => self.watch_variables(tree.libc.as_ref(), tracee),
        }
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        // The loader makes this call once every library is mapped.
        if self.phase == Phase::Loading && call.syscall == set_tid_address {
            self.phase = Phase::BeforeMain;
            self.watch_variables(tree.find_libc(), tracee);
            return false;
        }
        let is_left_out = self.uses.processes
            || (tracee == tree.leader && self.is_main_threads_routine(tracee, call))
            || self.is_any_threads_routine(tracee, call);
        if !is_left_out {
            calls::count(&mut self.uses, tracee, call);
        }
        false
    }

    fn signalled(&mut self, tree: &mut Tree, tracee: Tracee, signal: i32) -> bool {
        let is_ours = signal == libc::SIGTRAP && tracee.is_at_breakpoint();
        let Some(libc) = tree.libc.as_ref().filter(|_| is_ours) else {
            self.uses.signals = true;
            return false;
        };
        let is_main = tracee == tree.leader;
        match variables::hit(libc, tracee) {
            Hit::Variable(name)
                if is_main && self.phase == Phase::Libtest && is_libtests(&name) => {}
            Hit::Variable(name)
                if is_main && self.phase == Phase::Main && name == LIBTEST_VARIABLE =>
            {
                self.phase = Phase::Libtest;
            }
            Hit::Variable(name) => self.uses.variables.iter_mut().for_each(|names| {
                names.insert(name.clone());
            }),
            Hit::Search => {}
            // The C library sets the pointer, and passes it to the constructors and to `main`.
            Hit::Whole { by_libc: true } if self.phase == Phase::BeforeMain => {}
            Hit::Whole { .. } => self.uses.variables = None,
        }
        self.hits += 1;
        if self.hits > MOST_HITS {
            self.uses.variables = None;
        }
        let may_yet_be_libtest = is_main && self.phase < Phase::Libtest && self.hits <= MOST_HITS;
        if self.uses.variables.is_none() && !may_yet_be_libtest {
            tracee.clear_breakpoints();
        }
        true
    }

    fn finish(&mut self, trace: &mut Trace) {
        trace.recording.uses = match self.phase {
            // It is no program that is understood, or libtest ran the test on its own thread.
            Phase::Loading | Phase::Libtest => Uses::ANYTHING,
            // Programs in other languages take the environment from `main`'s third parameter.
            Phase::BeforeMain => Uses { variables: None, ..self.uses.clone() },
            Phase::Main | Phase::Testing => self.uses.clone(),
        };
    }
}

impl Watcher {
    fn watch_variables(&mut self, libc: Option<&Libc>, tracee: Tracee) {
        if self.uses.variables.is_some() && !libc.is_some_and(|libc| variables::watch(libc, tracee))
        {
            self.uses.variables = None;
        }
    }

    /// Whether the loader, Rust's runtime or libtest makes this call for every test.
    fn is_main_threads_routine(&mut self, tracee: Tracee, call: &Invocation) -> bool {
        let a = &call.arguments;
        match (self.phase, call.syscall) {
            (Phase::Loading, _) => true,
            // The runtime's first call checks that the standard descriptors are open.
            (Phase::BeforeMain, poll | ppoll) if a[1] == 3 && polls_stdio(tracee, a[0]) => {
                self.phase = Phase::Main;
                true
            }
            (Phase::BeforeMain | Phase::Main, prlimit64) => {
                a[1] == libc::RLIMIT_STACK as u64 && !self.know_their_stacks.contains(&tracee)
            }
            (Phase::Main, rt_sigaction) => {
                matches!(a[0] as i32, libc::SIGPIPE | libc::SIGSEGV | libc::SIGBUS)
            }
            (Phase::Main, openat) if !self.know_their_stacks.contains(&tracee) => {
                self.opens_libc_file(tracee, a[1], "/proc/self/maps")
            }
            // libtest looks up the terminal's colours, and counts the processors.
            (Phase::Libtest, statx | newfstatat | openat) => {
                let path = tracee.read_string(a[1]).unwrap_or_default();
                let parts = ["terminfo", "cgroup", "/proc/self/mountinfo"];
                path.is_empty() || parts.iter().any(|part| path.contains(part))
            }
            (Phase::Libtest, read | fstat | lseek | close | fcntl | ioctl) => a[0] as i32 > 0,
            (Phase::Libtest, sched_getaffinity) => true,
            // For libtest's own maps, and for `malloc`.
            (Phase::Libtest | Phase::Testing, getrandom) => true,
            (Phase::BeforeMain | Phase::Main, getrandom) => {
                (a[1], a[2] as u32) == (8, libc::GRND_NONBLOCK)
            }
            // It times the test, and waits for it with a timeout.
            (Phase::Libtest | Phase::Testing, futex | clock_gettime) => true,
            _ => false,
        }
    }

    /// Whether the C library makes this call for any thread.
    fn is_any_threads_routine(&mut self, tracee: Tracee, call: &Invocation) -> bool {
        /// glibc and musl keep the signals from here to SIGRTMIN for themselves.
        const FIRST_RESERVED_SIGNAL: i32 = 32;
        let a = &call.arguments;
        match call.syscall {
            sched_getaffinity => a[0] as u32 == tracee.0 && self.know_their_stacks.insert(tracee),
            rt_sigaction => (FIRST_RESERVED_SIGNAL..libc::SIGRTMIN()).contains(&(a[0] as i32)),
            // Around the start of a thread. No program can block the reserved signals through libc.
            rt_sigprocmask => tracee.read_words(a[1], 1) == [u64::MAX],
            // malloc reads this once, as it first gives memory back.
            openat => self.opens_libc_file(tracee, a[1], "/proc/sys/vm/overcommit_memory"),
            read | fstat | newfstatat => self.in_libc_file.contains(&tracee) && a[0] as i32 > 2,
            close => self.in_libc_file.remove(&tracee) && a[0] as i32 > 2,
            _ => false,
        }
    }

    fn opens_libc_file(&mut self, tracee: Tracee, address: u64, path: &str) -> bool {
        // If it cannot be opened, no `close` would end the exception.
        tracee.read_string(address).is_some_and(|opened| opened == path)
            && std::fs::File::open(path).is_ok()
            && self.in_libc_file.insert(tracee)
    }
}

/// Whether the `pollfd`s at `address` are descriptors 0, 1 and 2, with no events asked for.
fn polls_stdio(tracee: Tracee, address: u64) -> bool {
    tracee.read_words(address, 3) == [0, 1, 2]
}

/// Whether libtest reads this variable as it gets ready.
fn is_libtests(variable: &str) -> bool {
    ["RUST_", "RUSTC_", "__RUST_", "TERM"].iter().any(|start| variable.starts_with(start))
        || matches!(variable, "HOME" | "MSYSCON")
}

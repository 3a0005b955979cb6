//! What a test was seen to use in a recorded run, and so what it can depend on.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// `false` means that the run provably did not use the thing. `true` means that it may have.
///
/// What libtest and the standard library do for every test is left out. Under another harness the
/// harness counts as part of the test. Instructions that ask the processor itself, such as `rdtsc`
/// and `cpuid`, are not seen, nor is `sched_getcpu`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Uses {
    /// It forks or execs. What the child does is not told apart, so all else is then used too.
    pub processes: bool,
    /// It has threads beyond libtest's main thread and the test's own.
    pub threads: bool,
    pub sockets: bool,
    /// It sets what a signal does, queries the mask or a signal that a condition ignores, or sends,
    /// awaits or gets a signal.
    pub signals: bool,
    /// It touches descriptor 0.
    pub stdin: bool,
    /// It opens a descriptor, or probes one that it did not open.
    pub descriptors: bool,
    /// It creates a file or a directory, or calls `umask`.
    pub creates_files: bool,
    /// It reads a clock, sleeps, sets a timer or waits with a timeout. Always true unless the
    /// run had `Trial::clocks`.
    pub clocks: bool,
    /// It draws random bytes, for a `HashMap` or otherwise. A look at `AT_RANDOM` is not seen.
    pub random: bool,
    /// It asks which processors it has, or how many.
    pub cpus: bool,
    /// It accesses any path, those in `/proc` included.
    pub files: bool,
    /// The names of the environment variables that it reads. `None` stands for any, and is all
    /// that can be said without a shared C library and x86-64's hardware breakpoints.
    pub variables: Option<BTreeSet<String>>,
    /// The faults that it, or a process that it starts, can meet.
    pub faults: Vec<super::Fault>,
}

impl Uses {
    /// Nothing is ruled out.
    pub(crate) const ANYTHING: Uses = Uses::all(true, None);
    /// A test that only computes.
    pub(crate) const NOTHING: Uses = Uses::all(false, Some(BTreeSet::new()));

    const fn all(used: bool, variables: Option<BTreeSet<String>>) -> Uses {
        Uses {
            processes: used,
            threads: used,
            sockets: used,
            signals: used,
            stdin: used,
            descriptors: used,
            creates_files: used,
            clocks: used,
            random: used,
            cpus: used,
            files: used,
            variables,
            faults: Vec::new(),
        }
    }

    /// Whether the test may read this environment variable.
    pub(crate) fn may_read(&self, variable: &str) -> bool {
        self.variables.as_ref().is_none_or(|names| names.contains(variable))
    }
}

impl Default for Uses {
    fn default() -> Uses {
        Uses::ANYTHING
    }
}

//! Every way of provoking a test, as one stored type.

use super::Pause;
use serde::{Deserialize, Serialize};

/// One thing that is done to a run. A list of them, with a test's name, describes the run in full.
///
/// Reports store these, so the names are a promise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Provocation {
    /// A condition, by its name in the catalogue or in the project's settings.
    Condition(String),
    /// This other test runs first, in the same process, on one thread.
    After(String),
    /// This other test runs in the same process, on threads.
    Beside(String),
    /// Every other selected test of the binary does.
    WholeBinary,
    /// With this many test threads, and not one for each core.
    Threads(u32),
    /// In the order that this seed gives.
    Shuffle(u64),
    /// A second copy runs at the same time, in the same `TMPDIR`.
    Twin,
    /// A process that is left running afterwards is the failure, and nothing else is.
    Leftovers,
    /// The test's process group gets a signal once the test has started this many processes.
    Interrupt(Interrupt),
    /// Orphans go where they would without the hunt, and a tracer keeps track of them.
    NoSubreaper,
    /// The machine's own `TMPDIR`, and not a private one.
    SharedTmpdir,
    /// Under the tracer, with these in place of the kernel's random bytes.
    Random(super::Randomness),
    /// Under the tracer, with its system calls stopped but not delayed.
    Traced,
    Pause(Box<Pause>),
    /// The wall clock shows another time. Of several, the last counts.
    Clock(super::Clock),
    /// While every task is blocked, the clocks skip ahead. It is for searching, and is in no recipe.
    VirtualTime,
    /// A rare result of some system calls.
    Fault(Box<super::Fault>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Interrupt {
    pub signal: InterruptSignal,
    pub processes: u32,
    /// Whether only those outside the test's process group count.
    pub detached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum InterruptSignal {
    #[serde(rename = "SIGTERM")]
    Term,
    #[serde(rename = "SIGINT")]
    Int,
}

/// What `--only` and `--without` choose between.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Family {
    Signals,
    Inherited,
    Git,
    Paths,
    Locale,
    Network,
    Machine,
    Io,
    /// The project's own conditions.
    Custom,
    Company,
    Leaks,
    Reruns,
    Random,
    Clock,
    Timing,
    Memory,
}

impl Family {
    /// The stage that is this family alone. The others are conditions.
    pub(crate) fn stage(self) -> Option<super::StageId> {
        use super::StageId;
        match self {
            Family::Company => Some(StageId::Company),
            Family::Leaks => Some(StageId::Leaks),
            Family::Reruns => Some(StageId::Reruns),
            Family::Random => Some(StageId::Random),
            Family::Clock => Some(StageId::Clock),
            Family::Timing => Some(StageId::Timing),
            Family::Memory => Some(StageId::Memory),
            _ => None,
        }
    }
}

impl Provocation {
    pub(crate) fn clock(&self) -> Option<super::Clock> {
        if let Provocation::Clock(clock) = self { Some(*clock) } else { None }
    }

    pub(crate) fn fault(&self) -> Option<&super::Fault> {
        if let Provocation::Fault(fault) = self { Some(fault) } else { None }
    }

    /// The name of the condition that it applies.
    pub(crate) fn condition(&self) -> Option<&str> {
        match self {
            Provocation::Condition(name) => Some(name),
            _ => self.fault().map(|fault| fault.kind.condition()),
        }
    }

    /// The other test that it brings into the run.
    pub(crate) fn companion(&self) -> Option<&String> {
        match self {
            Provocation::After(test) | Provocation::Beside(test) => Some(test),
            _ => None,
        }
    }
}

//! A run to be made, and what came of it.

use super::{Failure, Protection, Provocation, Recording};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How long a process gets to end after its test, before it is called a leak.
const LINGER: Duration = Duration::from_secs(1);

/// Which test: the index of its target, and its index there.
pub(crate) type TestIndex = (usize, usize);

#[derive(Clone, Debug)]
pub(crate) struct Trial {
    /// The test that the run is about.
    pub subject: TestIndex,
    pub provocations: Vec<Provocation>,
    /// The tests that `WholeBinary` leaves out.
    pub skip: Vec<String>,
    /// A run that takes longer is a hang.
    pub limit: Duration,
    /// How much longer it may go on while it is held up by the machine and not blocked.
    pub overtime: Duration,
    /// For `Leftovers`.
    pub linger: Duration,
    /// For a traced run: keep every step.
    pub record: bool,
    /// For a traced run: make clock reads steps too.
    pub clocks: bool,
    /// For a recorded run: make accesses to memory steps too. A pause at one implies it.
    pub accesses: bool,
    /// The strongest that the machine has, unless the test fails under it.
    pub protection: Option<Protection>,
    /// What it writes in the build folder and the caches is kept for later runs, as under cargo.
    pub keeps_builds: bool,
    /// Whether the user's `RUST_BACKTRACE` holds. To print one costs a small test eight times its
    /// own time, so runs that are expected to fail do without.
    pub backtraces: bool,
    /// For a run with a seed: more runs with other seeds, from the same start of the program.
    pub forks: Option<super::Forks>,
    /// For a run with a seed: find where in the code this draw is made.
    pub draw_to_locate: Option<super::Draw>,
    /// Whether a panic prints one, whatever the user has set.
    pub forces_backtrace: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// How the subject fared.
    pub status: Status,
    /// How the other tests of the run fared.
    pub others: Vec<(String, Status)>,
    /// The tests in the order in which they were reported, which on one thread is how they ran.
    pub order: Vec<String>,
    /// What the test binary was given.
    pub arguments: Vec<String>,
    pub took: Duration,
    pub cpu: Duration,
    pub hung: bool,
    /// It had `VirtualTime`, so a failure in it is only a hint.
    pub in_virtual_time: bool,
    /// It hung with every thread blocked and no timer set, so more time would not have helped.
    pub deadlocked: bool,
    /// The user's files that it would have deleted or overwritten, but for its protection.
    pub destroyed: Vec<String>,
    /// It failed in a way that its protection may have caused, such as a refused write.
    pub refused: bool,
    /// The process ended, or was ended, before it had reported on every test.
    pub cut_short: bool,
    pub leftovers: Vec<Leftover>,
    pub census: Census,
    pub trace: Option<Trace>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Status {
    Passed,
    Failed(Failure),
    /// The test ignored itself at run time.
    Skipped,
    /// The run says nothing about it: another test ended the process, the binary does not take
    /// these arguments, or the tracer could not start.
    #[default]
    Unknown,
}

/// A process that outlived its test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Leftover {
    pub name: String,
    pub description: String,
}

/// How many processes a test has running at once.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Census {
    pub all: u32,
    /// Those outside its process group.
    pub detached: u32,
}

/// What the tracer has to say of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// For each pause, whether a task came to its place.
    pub reached: Vec<bool>,
    /// Why the command could not be traced, and the remedy.
    pub error: Option<String>,
    pub draws: super::Draws,
    pub recording: Recording,
    /// How much waiting virtual time has spared it.
    pub skipped: Duration,
    /// In a recorded run with a clock of its own: where the read that matters was made.
    pub clock_read: Option<super::Stack>,
    /// The calls that got a fault, in their order.
    pub altered: Vec<super::Altered>,
    /// For a run that was to stop at accesses to memory.
    pub survey: Option<super::Survey>,
}

impl Trial {
    pub(crate) fn new(
        subject: TestIndex,
        provocations: Vec<Provocation>,
        limit: Duration,
    ) -> Trial {
        Trial {
            subject,
            provocations,
            skip: Vec::new(),
            limit,
            overtime: Duration::ZERO,
            linger: LINGER,
            record: false,
            clocks: false,
            accesses: false,
            protection: None,
            keeps_builds: false,
            backtraces: true,
            forks: None,
            draw_to_locate: None,
            forces_backtrace: false,
        }
    }

    pub(crate) fn has(&self, provocation: &Provocation) -> bool {
        self.provocations.contains(provocation)
    }

    /// What `pick` takes from the first provocation that it takes anything from.
    pub(crate) fn find<T>(&self, pick: impl FnMut(&Provocation) -> Option<T>) -> Option<T> {
        self.provocations.iter().find_map(pick)
    }
}

impl Outcome {
    pub(crate) fn failure(&self) -> Option<&Failure> {
        self.status.failure()
    }

    pub(crate) fn failed(&self) -> bool {
        self.failure().is_some()
    }

    pub(crate) fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// The calls that got a fault. A run that was killed tells of none.
    pub(crate) fn altered(&self) -> &[super::Altered] {
        self.trace.as_ref().map_or(&[], |trace| &trace.altered)
    }

    /// Why the run could not be traced, with the remedy.
    pub(crate) fn trace_error(&self) -> Option<&str> {
        self.trace.as_ref()?.error.as_deref()
    }
}

impl Status {
    pub(crate) fn failure(&self) -> Option<&Failure> {
        match self {
            Status::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

//! What the tracer saw. Times are microseconds from the start of the run.

#[cfg(test)]
mod made_up;

use super::{Access, Actor, Call, Code, Side, Site, Uses};
use serde::{Deserialize, Serialize};

/// What a system call does, whichever of its variants the C library and the processor use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Act {
    /// Not a call: the first moment of a thread, a forked child or a new program.
    Start,
    Spawn,
    Exec,
    Exit,
    Reap,
    Kill,
    /// Sets what a signal does.
    Trap,
    /// Moves to another process group or session.
    Detach,
    /// Opens a file for reading.
    Open,
    /// Opens a file for writing, or makes a directory, a link or a FIFO.
    Create,
    /// Asks about a file without opening it.
    Look,
    Rename,
    Remove,
    /// Changes a file's mode, size or times.
    Alter,
    Read,
    Write,
    Close,
    /// Makes any call on a descriptor number that the first process has closed.
    UseClosed,
    Dup,
    Lock,
    Bind,
    Listen,
    Connect,
    Accept,
    Sleep,
    /// Waits for descriptors or signals.
    Poll,
    /// Waits for another thread.
    Wait,
    /// Wakes another thread.
    Wake,
    /// Not a call: another thread has ended its wait. How often a thread has to wait is chance, so
    /// the target is what the waker did last.
    Woken,
    Clock,
    Chdir,
    /// Changes something else that all threads share, such as the umask.
    Configure,
    /// Not a call: the environment differs from what it was at the last call.
    SetEnv,
    /// Not a system call: a call in the test program, whose point is the target.
    Memory(Access),
}

impl Act {
    /// Whether others can see that it has happened.
    pub(crate) fn changes_something(self) -> bool {
        use Act::*;
        if let Memory(access) = self {
            return access.is_write();
        }
        let waits = matches!(self, Sleep | Poll | Wait | Woken | Reap);
        !waits && !matches!(self, Open | Look | Read | Clock | Dup | Start | UseClosed)
    }

    /// Whether it comes and goes with the schedule, and so is a poor name for a moment.
    pub(crate) fn is_incidental(self) -> bool {
        matches!(self, Act::Clock | Act::Wait | Act::Wake | Act::Woken)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum ObjectKind {
    File,
    Pipe,
    Socket,
    Port,
    Signal,
    /// Memory that two tasks use.
    Memory,
    Static,
    /// An environment variable.
    Variable,
    Other,
}

/// What a call acts on. Within one run, equal objects are the same thing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Object {
    pub kind: ObjectKind,
    /// A whole path, a pipe's inode, a port number, a signal's or a static's name, an address.
    pub id: String,
}

/// A thread or a process. One that runs a new program becomes a new task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Task {
    pub actor: Actor,
    /// The task that started it, or that it was before its exec.
    pub parent: Option<usize>,
    /// The task that is the main thread of its process.
    pub process: usize,
    /// The program's short name.
    pub program: String,
    /// The name that the thread gave itself, as the kernel cuts it.
    pub name: Option<String>,
    /// A child that has not yet run a program of its own.
    pub forked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub task: usize,
    pub call: Call,
    pub syscall: String,
    pub object: Option<Object>,
    /// The path was relative to the working directory.
    pub relative: bool,
    pub began: u64,
    /// With the result, a negative errno on failure. `None` if it never returned.
    pub ended: Option<(u64, i64)>,
    /// The longest that it would have waited.
    pub timer: Option<u64>,
    /// For an access to memory.
    pub code: Option<Code>,
    /// How many polls of async code its thread had begun. Another worker could have made each.
    pub polls: u32,
}

impl Step {
    pub(crate) fn act(&self) -> Act {
        self.call.act
    }

    pub(crate) fn access(&self) -> Option<Access> {
        if let Act::Memory(access) = self.act() { Some(access) } else { None }
    }

    /// Whether it is an access that changes nothing, or takes a lock that allows no change.
    pub(crate) fn only_reads(&self) -> bool {
        let is_shared_lock =
            |code: &Code| code.callee.contains("read") || code.callee.contains("Read");
        match self.access() {
            Some(Access::Lock | Access::Unlock) => self.code.as_ref().is_some_and(is_shared_lock),
            access => matches!(access, Some(Access::Load | Access::GetVariable)),
        }
    }

    /// Who makes it, as far as sharing goes.
    pub(crate) fn user(&self) -> (usize, u32) {
        (self.task, self.polls)
    }

    pub(crate) fn site(&self, side: Side) -> Site {
        Site { side, call: self.call.clone() }
    }

    pub(crate) fn end(&self) -> u64 {
        self.ended.map_or(self.began, |(at, _)| at)
    }

    pub(crate) fn result(&self) -> Option<i64> {
        self.ended.map(|(_, result)| result)
    }

    pub(crate) fn failed(&self) -> bool {
        self.result().is_some_and(|result| result < 0)
    }

    pub(crate) fn is_on(&self, kind: ObjectKind) -> bool {
        self.object.as_ref().is_some_and(|object| object.kind == kind)
    }
}

/// A code address that holds outside the process: a file, and an address in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub file: String,
    pub address: u64,
}

/// The script that a shell or another interpreter runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Script {
    /// A path, or words such as `sh -c`.
    pub name: String,
    /// Read during the run, since tests delete their scripts.
    pub text: String,
    pub line: Option<u32>,
}

/// Where in its code a task was.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stack {
    /// Innermost first. Empty for a script, and for a program of the system's.
    pub frames: Vec<Frame>,
    pub script: Option<Script>,
}

/// A pause as it happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hold {
    /// Its place in the plan.
    pub pause: usize,
    pub step: usize,
    pub side: Side,
    pub began: u64,
    pub ended: u64,
    /// Innermost first.
    pub frames: Vec<Frame>,
    pub script: Option<Script>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Recording {
    pub tasks: Vec<Task>,
    /// In the order in which they began.
    pub steps: Vec<Step>,
    pub holds: Vec<Hold>,
    /// The first process's pid and `TMPDIR`, which tests share if they run in one process.
    pub pid: u32,
    pub temp_dir: String,
    pub uses: Uses,
    /// `None` unless the run had `Trial::clocks`.
    pub clock: Option<super::ClockUse>,
}

impl Recording {
    /// Whether the test program has threads beyond its main one and those that run tests.
    pub(crate) fn has_threads(&self) -> bool {
        let name = |task: &Task| task.program.split(' ').next().map(str::to_owned);
        self.tasks.iter().enumerate().any(|(index, task)| {
            let runs_a_test =
                task.parent == Some(0) && task.actor.origin == 1 && task.name.is_some();
            task.process != index && !runs_a_test && name(task) == name(&self.tasks[0])
        })
    }
}

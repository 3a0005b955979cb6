//! What threads do to the memory that they share. Reports store [`Access`], so it is a format.

use super::Location;
use serde::{Deserialize, Serialize};

/// What a call into an atomic, a lock, a channel or the like does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Access {
    Load,
    Store,
    /// Reads and writes in one step.
    Update,
    Lock,
    Unlock,
    /// Waits to be notified, or arranges to be.
    Wait,
    Notify,
    /// Puts something into a channel or a queue, or closes it.
    Send,
    Receive,
    /// Drops an `Arc`.
    Drop,
    /// Starts a thread or a task.
    Spawn,
    /// Waits for the end of one.
    Join,
    /// Not a call: an executor polls async code.
    Poll,
    /// Sets or removes an environment variable.
    SetVariable,
    GetVariable,
}

impl Access {
    /// Whether another thread can tell that it has happened.
    pub(crate) fn is_write(self) -> bool {
        use Access::*;
        matches!(self, Store | Update | Unlock | Notify | Send | Drop | Spawn | SetVariable)
    }

    /// Whether the thread may learn from it what others have done.
    pub(crate) fn is_read(self) -> bool {
        use Access::*;
        matches!(self, Load | Update | Lock | Receive | GetVariable)
    }
}

/// Where in the source an access is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Code {
    /// The function that makes it. A closure goes by the function that it is written in.
    pub function: String,
    /// What it calls, such as `Sender::send`.
    pub callee: String,
    pub location: Location,
    /// It is in the project, and not in a dependency.
    pub is_own: bool,
}

/// What the search of a test program for accesses has shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    /// How many places in it make one.
    pub points: usize,
    /// Whether it sets environment variables, or the project has statics that can change.
    pub has_shared_state: bool,
    /// Why some or all of the places cannot be seen, and the remedy.
    pub hidden: Option<String>,
}

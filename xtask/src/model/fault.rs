//! Rare results of system calls. Reports store these types, so they are a format.

use super::{Call, Stack};
use serde::{Deserialize, Serialize};

/// A result that Linux may give, and seldom does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    /// `None` for every call that can have it.
    pub at: Option<Calls>,
}

/// Each is stored under the name of its condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FaultKind {
    /// The same calls are stopped, and none is altered.
    Control,
    ShortReads,
    ShortWrites,
    Eintr,
    DirectoryOrder {
        order: ListingOrder,
    },
    PortTaken {
        port: u16,
    },
    NoIpv6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ListingOrder {
    /// The opposite of this file system's, which swaps every two entries.
    Reversed,
    Ascending,
    Descending,
    /// By a hash of each name with this seed, as on ext4.
    Hashed(u32),
}

/// One call, or that call and the later ones of its actor on its target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Calls {
    pub first: Call,
    pub onwards: bool,
}

/// A call that got a fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Altered {
    pub kind: FaultKind,
    pub call: Call,
    pub syscall: String,
    /// The short name of the program that made it, unless that is the test itself.
    pub program: Option<String>,
    /// For a transfer: how many bytes it moved, and how many it was asked to.
    pub bytes: Option<(u64, u64)>,
    /// For EINTR: the name of the signal whose handler brought it, if it was not a stop.
    pub signal: Option<String>,
    /// Only the first such call of a recorded run has it.
    pub stack: Stack,
}

impl Fault {
    pub(crate) const fn everywhere(kind: FaultKind) -> Fault {
        Fault { kind, at: None }
    }

    pub(crate) fn covers(&self, call: &Call) -> bool {
        self.at.as_ref().is_none_or(|Calls { first, onwards }| {
            call == first || *onwards && call.repeats(first) && call.occurrence > first.occurrence
        })
    }
}

impl Call {
    /// Whether the two differ in nothing but their occurrence.
    pub(crate) fn repeats(&self, other: &Call) -> bool {
        (&self.actor, self.act, &self.target) == (&other.actor, other.act, &other.target)
    }
}

impl FaultKind {
    /// The name of its row in the catalogue. The control has no row.
    pub(crate) fn condition(self) -> &'static str {
        match self {
            FaultKind::Control => "control",
            FaultKind::ShortReads => "short-reads",
            FaultKind::ShortWrites => "short-writes",
            FaultKind::Eintr => "eintr",
            FaultKind::DirectoryOrder { .. } => "directory-order",
            FaultKind::PortTaken { .. } => "port-taken",
            FaultKind::NoIpv6 => "no-ipv6",
        }
    }
}

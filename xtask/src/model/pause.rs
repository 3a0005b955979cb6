//! Where and for how long a task is held. Reports store these types, so they are a format.
//!
//! Nothing in them depends on a pid, an address, a temporary directory or the processor.

use super::Act;
use serde::{Deserialize, Serialize};
use std::fmt;

/// One thread or process, named by what it runs and how it came to be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Actor {
    /// Which thread of the first process it descends from, counted from 1 in the order in which
    /// the main thread started them; 0 for none. Under libtest that is the n-th test to run.
    pub origin: u32,
    /// The normalised command line. Empty for the first process.
    pub program: String,
    /// The way from there, such as `thread 2/fork 1`, or the name that a thread gave itself.
    pub branch: String,
}

impl Actor {
    /// The name for calls on files and accesses to memory. Which thread of a pool gets a job is
    /// chance, and the name of the file or the point says enough.
    pub(crate) fn unnumbered(&self) -> Actor {
        let branch = self.branch.replace(|c: char| c.is_ascii_digit() || c == ' ', "");
        Actor { branch, ..self.clone() }
    }

    pub(crate) fn covers(&self, caller: &Actor) -> bool {
        self == caller || self.unnumbered() == *caller
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Side {
    Before,
    After,
}

/// One system call of a run, named so that the next run finds it again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Call {
    pub actor: Actor,
    pub act: Act,
    /// A normalised file name, or a kind such as `pipe`.
    pub target: String,
    /// Counts this actor's calls with this act and target, from 1.
    pub occurrence: u32,
}

/// The moment before or after a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Site {
    pub side: Side,
    #[serde(flatten)]
    pub call: Call,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Site(Site),
    /// After each call by which the actor changes something that others can see.
    EverySite(Actor),
}

/// What ends a pause before its full length.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Until {
    /// Nothing does.
    Elapsed,
    /// Every other task is blocked, with no timer due.
    Idle,
    /// Another task has come to this site, or never can because all are idle.
    Reached(Site),
    /// The wall clock is this many milliseconds into a second.
    WallMillis(u32),
}

/// One task held at one place.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Pause {
    pub place: Place,
    /// The full length. With 0 the run is a control: traced in the same way, but never held.
    pub millis: u64,
    pub until: Until,
    /// Lengthen it by the time for which a busy machine kept the other tasks from running.
    #[serde(default)]
    pub stretches: bool,
    /// Listen on the port that the held call is about to use, if the test itself released it.
    #[serde(default)]
    pub take_port: bool,
    /// Who is held, for people. Never matched.
    pub who: String,
    /// Where, for people. Never matched.
    pub moment: String,
}

impl Pause {
    pub(crate) fn site(&self) -> Option<&Site> {
        match &self.place {
            Place::Site(site) => Some(site),
            Place::EverySite(_) => None,
        }
    }

    /// Its own site, and the one that it waits for.
    pub(crate) fn sites(&self) -> impl Iterator<Item = &Site> {
        let awaited = if let Until::Reached(site) = &self.until { Some(site) } else { None };
        self.site().into_iter().chain(awaited)
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        self.site().is_some_and(|site| matches!(site.call.act, Act::Memory(_)))
    }

    /// The same pause with no effect.
    pub(crate) fn control(&self) -> Pause {
        Pause { millis: 0, take_port: false, ..self.clone() }
    }
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Pause { who, millis, moment, .. } = self;
        match self.until {
            Until::Reached(_) | Until::WallMillis(_) => write!(f, "pause {who} {moment}")?,
            Until::Elapsed | Until::Idle => write!(f, "pause {who} for {millis} ms {moment}")?,
        }
        if self.take_port {
            write!(f, ", while another process takes the port")?;
        }
        Ok(())
    }
}

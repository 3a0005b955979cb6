//! What a run's wall clock shows, and what a test was seen to do with it.

use serde::{Deserialize, Serialize};

/// The wall clock of every process of a run. Reports store it, so the names are a promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Clock {
    /// The time at which the run starts, in microseconds since 1970.
    pub unix_micros: i64,
    pub quirk: Option<Quirk>,
}

/// What the clock does besides running. Reads count from 1, over all processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Quirk {
    /// The run starts a little early, and this read is the first to get the time, exactly.
    ReachedAtRead(u32),
    /// It moves in ticks, as on a machine with no fine clock source.
    Coarse,
    /// It is set back just before this read, as NTP may do.
    StepsBackAtRead(u32),
}

impl Quirk {
    /// The tick of a kernel with `HZ=100` whose clock source is `jiffies`.
    pub(crate) const TICK_MILLIS: u32 = 10;
    /// The step of a leap second.
    pub(crate) const STEP_SECONDS: u32 = 1;
}

/// What all the processes of a recorded run did, that bears on giving them another time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ClockUse {
    /// How often they read the wall clock.
    pub reads: u32,
    pub sleeps: bool,
    /// They talk to a program outside the run, which keeps the real time.
    pub has_outside_peer: bool,
}

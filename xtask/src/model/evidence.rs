//! What a finding stores to explain a race. Reports hold these types, so they are a format.

use super::Excerpt;
use serde::{Deserialize, Serialize};

/// Why a pause made a test fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub nature: Nature,
    /// The observations behind `nature`, a sentence each.
    pub reasons: Vec<String>,
    /// What the other side did during the pause, in a sentence.
    pub meanwhile: Option<String>,
    /// The shortest pause that was seen to fail.
    pub smallest_pause_ms: u64,
    /// The test that must run beside this one, in the same process.
    pub other_test: Option<String>,
    /// How many more sites gave the same failure.
    pub other_sites: usize,
    /// Where the paused task was.
    pub source: Option<Excerpt>,
    /// The failing run around the pause. The paused task comes first.
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Nature {
    /// The test fails when something happens between two steps.
    OrderingWindow,
    /// The test allows some work a fixed time, and the pause used it up.
    TimeBudget,
}

/// One thread or process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub name: String,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    /// Microseconds from the start of the pause; negative before it.
    pub at_us: i64,
    pub length_us: u64,
    pub text: String,
    pub mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Step,
    Pause,
    /// The step that went wrong.
    Wrong,
}

//! What keeps a run from changing the user's checkout, repository and home directory.

use serde::{Deserialize, Serialize};

/// Strongest first. A test runs under the first that the machine has and that it passes under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Protection {
    /// Writes succeed, and go into a layer that is thrown away.
    Overlay,
    /// Writes are refused.
    Landlock,
    /// Writes are refused, except in the build folder and the caches.
    LandlockWithBuilds,
    /// The run can do whatever it does under `cargo test`.
    None,
}

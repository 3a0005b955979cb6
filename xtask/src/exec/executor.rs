//! What a hunt needs of whatever makes its runs: real processes, or a simulated suite in tests.

use super::Stop;
use crate::frameworks::Target;
use crate::model::{Outcome, Trial};
use std::sync::Arc;
use std::time::Duration;

/// Tells the trials in progress apart.
pub(crate) type Ticket = u64;

pub(crate) trait Executor {
    fn start(&mut self, target: &Arc<Target>, trial: Trial) -> Result<Ticket, Stop>;

    /// The next trial to end, if one does within `at_most`.
    fn wait(&mut self, at_most: Duration) -> Result<Option<(Ticket, Outcome)>, Stop>;

    /// Whether the trial is in progress, and none of its threads wants a processor right now.
    fn is_asleep(&self, ticket: Ticket) -> bool;

    /// The time since the hunt began.
    fn now(&self) -> Duration;

    /// Takes time that has passed off the clock, for work that is not the hunt's own.
    fn set_clock_back(&mut self, by: Duration);
}

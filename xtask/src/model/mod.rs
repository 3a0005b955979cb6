//! Tests, provocations, outcomes, findings and the stored report. Nothing here does I/O.

mod access;
mod causes;
mod clock;
mod coverage;
mod evidence;
mod excerpt;
mod fault;
mod gist;
mod log;
mod pause;
mod protection;
mod provocation;
mod random;
mod recording;
mod report;
mod run;
#[cfg(test)]
pub(crate) mod sample;
mod uses;

pub(crate) use access::{Access, Code, Survey};
pub(crate) use causes::{Case, Cause, Standing};
pub(crate) use clock::{Clock, ClockUse, Quirk};
pub(crate) use coverage::{Coverage, Shortfall};
pub(crate) use evidence::{Event, Evidence, Lane, Mark, Nature};
pub(crate) use excerpt::{Excerpt, Origin};
pub(crate) use fault::{Altered, Calls, Fault, FaultKind, ListingOrder};
pub(crate) use gist::{Gist, is_word};
pub(crate) use log::{Log, LoggedFailure};
pub(crate) use pause::{Actor, Call, Pause, Place, Side, Site, Until};
pub(crate) use protection::Protection;
pub(crate) use provocation::{Family, Interrupt, InterruptSignal, Provocation};
pub(crate) use random::{
    Bits, Draw, Drawn, Draws, Edge, Forks, Override, RandomSource, Randomness,
};
pub(crate) use recording::Stack;
pub(crate) use recording::{Act, Frame, Hold, Object, ObjectKind, Recording, Script, Step, Task};
pub(crate) use report::*;
pub(crate) use run::{Census, Leftover, Outcome, Status, TestIndex, Trace, Trial};
pub(crate) use uses::Uses;

/// `1 test`, `2 tests`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

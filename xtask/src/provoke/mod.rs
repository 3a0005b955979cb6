//! The ways of making a test fail.

mod provocation;

pub(crate) use provocation::{Family, Interrupt, InterruptSignal, Provocation};

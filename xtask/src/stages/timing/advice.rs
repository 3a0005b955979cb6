//! The likely fix for a race.

use super::classify::Observations;
use super::memory::Shape;
use super::schedule::Schedule;
use crate::model::{Act, Nature};
use crate::tracer::target;

pub(super) fn fix(schedule: &Schedule, nature: Nature, seen: &Observations) -> &'static str {
    let main = &schedule.pauses[0];
    let shape = main.site().map(|site| (site.call.act, site.call.target.as_str()));
    match shape {
        _ if main.take_port => {
            "Keep the first listener and hand it to the server, or let the server bind port 0 and report its port."
        }
        _ if schedule.catches_a_fork() => {
            "A fork copies every open descriptor until its exec. Write the file or take the lock in a \
             child process, unlock before closing, or give each test a process of its own."
        }
        _ if !schedule.company.is_empty() && nature == Nature::OrderingWindow => {
            "Tests in one process share its directory, variables, statics and TMPDIR. Pass the value \
             as an argument, serialise the tests, or give each a process of its own."
        }
        _ if seen.shape.is_some()
            && (nature == Nature::OrderingWindow || seen.shape == Some(Shape::LateTask)) =>
        {
            seen.shape.map_or("", Shape::fix)
        }
        Some((Act::Clock, ..)) => {
            "Read the clock once, or pass the time in, so that the test decides how much of it passes."
        }
        Some((Act::Write, target::PIPE | target::SOCKET)) if seen.expired.is_none() => {
            "Let the reader read up to a delimiter or a length, say `ready` only when it is true, and \
             accept a broken pipe from a peer that may have gone."
        }
        _ if nature == Nature::TimeBudget => {
            "Wait for the state itself, by a join, a channel or a poll, with a deadline that only a hang can reach."
        }
        _ => {
            "Publish last and in one step, such as a rename, or wait for the state that the test needs and not for a sign of it."
        }
    }
}

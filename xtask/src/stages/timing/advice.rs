//! The likely fix for a race.

use super::classify::Observations;
use super::memory::Shape;
use super::schedule::Schedule;
use crate::model::{Act, Nature};
use crate::tracer::target;

/// `message` is what the test said as it failed.
pub(super) fn fix(
    schedule: &Schedule,
    nature: Nature,
    seen: &Observations,
    message: &str,
) -> &'static str {
    let says = |parts: &[&str]| parts.iter().any(|part| message.contains(part));
    // A loop that polls sleeps too.
    let is_fixed_sleep = seen.slept.is_some() && !seen.look_was_waiting;
    let main = &schedule.pauses[0];
    let shape = main.site().map(|site| (site.call.act, site.call.target.as_str()));
    let mut acts = schedule.pauses.iter().filter_map(|pause| Some(pause.site()?.call.act));
    let reuses_a_descriptor = acts.any(|act| act == Act::UseClosed);
    let fits = |it: &Shape| {
        nature == Nature::OrderingWindow || matches!(it, Shape::LateTask | Shape::LateWork)
    };
    if let Some(shape) = seen.shape.filter(fits).filter(|_| schedule.company.is_empty()) {
        return shape.fix();
    }
    match shape {
        _ if main.take_port => {
            "Keep the first listener and hand it to the server, or let the server bind port 0 and report its port."
        }
        _ if reuses_a_descriptor => {
            "Threads share descriptor numbers, and the next open takes a closed one. Give each \
             descriptor one owner, such as an OwnedFd, and never use or close it after that. To test \
             for EBADF, use a number that cannot be open, such as i32::MAX."
        }
        _ if schedule.catches_a_fork() && says(&["ExecutableFileBusy", "file busy"]) => {
            "Another thread's fork holds the file open for writing until its exec. Have a child \
             process write it, run it through its interpreter, or write it before any test spawns."
        }
        _ if schedule.catches_a_fork() => {
            "Another thread's fork holds a copy of every open descriptor until its exec. Unlock or \
             shut down explicitly before closing, or hold one `static Mutex` here and around spawns."
        }
        _ if seen.shared_file.is_some() && nature == Nature::OrderingWindow => {
            "Both tests work on the same file. Give each a name or a directory of its own, as \
             `tempfile::tempdir` does."
        }
        _ if !schedule.company.is_empty() && nature == Nature::OrderingWindow => {
            "Tests in one process share its directory, variables, statics and TMPDIR. Pass the value \
             as an argument, or have both tests hold one `static Mutex` while they use it."
        }
        Some((Act::Clock, ..)) => {
            "Read the clock once, or pass the time in, so that the test decides how much of it passes. \
             Start a stopwatch before the thread or the timer that it measures."
        }
        // A reader that has run out of time is gone too, and then the deadline is at fault.
        _ if says(&["BrokenPipe", "Broken pipe"]) && seen.expired.is_none() => {
            "The reader may be gone before the write. Accept `ErrorKind::BrokenPipe` where it need not \
             read, and judge it by its exit status."
        }
        Some((Act::Bind | Act::Listen, ..)) if !is_fixed_sleep => {
            "A socket's address exists before it takes connections. Listen before starting the thread \
             or saying `ready`, or connect again until it succeeds."
        }
        _ if is_fixed_sleep && seen.expired.is_none() => {
            "A sleep stands in for the other side's work. Wait for that itself: join the thread, \
             receive from a channel, or poll with a deadline that only a hang can reach."
        }
        Some((Act::Write, target::PIPE | target::SOCKET)) if seen.expired.is_none() => {
            "Let the reader read up to a delimiter or a length, and say `ready` only once it is true."
        }
        _ if nature == Nature::TimeBudget => {
            "Wait for the state itself, by a join, a channel or a poll, with a deadline that only a hang can reach."
        }
        Some((Act::Create, ..)) => {
            "The file exists before it is complete. Write it under another name and rename it, or \
             wait for its content and not for its name."
        }
        _ => {
            "The other side goes on at a sign that comes before the work is done. Give the sign last, \
             or wait for the state that the test needs."
        }
    }
}

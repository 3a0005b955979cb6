//! The likely fix for a race.

use super::Nature;
use crate::trace::{Act, Pause, target};

pub(super) fn fix(pauses: &[Pause], nature: Nature, in_company: bool) -> &'static str {
    let main = &pauses[0];
    let shape = main.site().map(|site| (site.call.act, site.call.target.as_str()));
    let is_fork = main.site().is_some_and(|site| site.call.actor.branch.contains("fork"));
    match shape {
        _ if main.take_port => {
            "Keep the first listener and hand it to the server, or let the server bind port 0 and report its port."
        }
        Some((Act::Start, ..)) if is_fork && pauses.len() > 2 => {
            "A fork copies every open descriptor until its exec. Write the file or take the lock in a \
             child process, unlock before closing, or give each test a process of its own."
        }
        _ if in_company => {
            "Tests in one process share its directory, variables, statics and TMPDIR. Pass the value \
             as an argument, serialise the tests, or give each a process of its own."
        }
        Some((Act::Clock, ..)) => {
            "Read the clock once, or pass the time in, so that the test decides how much of it passes."
        }
        Some((Act::Write, target::PIPE | target::SOCKET)) => {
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

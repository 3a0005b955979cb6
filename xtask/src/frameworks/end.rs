//! How a run ended, and the failure that this is.

use super::failure::{self, plain_failure};
use crate::model::{Failure, Outcome, Status};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use steadfast_sys::signal;

/// How a process ended.
pub(crate) enum End<'a> {
    Exited(ExitStatus),
    /// What to say about a run that had to be ended, and the picture of its processes.
    Hung(&'a str, &'a str),
    KilledKeeper,
}

impl End<'_> {
    /// The outcome of a run whose end is all there is to go by.
    pub(crate) fn outcome(&self, output: &str) -> Outcome {
        let passed = matches!(self, End::Exited(status) if status.success());
        let status = if passed { Status::Passed } else { Status::Failed(self.failure(output)) };
        Outcome { status, ..Outcome::default() }
    }

    pub(super) fn failure(&self, output: &str) -> Failure {
        match *self {
            End::Hung(message, picture) => {
                plain_failure(message, &format!("{output}\n{picture}\n"))
            }
            End::KilledKeeper => {
                plain_failure("it killed or stopped its parent, or the parent of an orphan", output)
            }
            End::Exited(status) => match (status.code(), status.signal()) {
                (Some(0), _) => plain_failure("it exited with status 0 in mid-test", output),
                (Some(code), _) => failure::read(output, &format!("it exited with status {code}")),
                (_, number) => {
                    let number = number.unwrap_or_default();
                    let name =
                        signal::name(number).map_or(format!("signal {number}"), String::from);
                    failure::read(output, &format!("it was killed by {name}"))
                }
            },
        }
    }
}

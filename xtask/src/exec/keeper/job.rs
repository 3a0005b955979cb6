//! What the hunt and a keeper say to each other.

use crate::conditions::Stdin;
use crate::exec::protection::View;
use crate::model::{Census, Interrupt, Leftover};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

/// A program and the state that it starts in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Launch {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    pub directory: OsString,
    /// Changes to the hunt's own environment, in order; `None` removes.
    pub env: Vec<(OsString, Option<OsString>)>,
    pub ignored: Vec<i32>,
    pub blocked: Vec<i32>,
    pub umask: Option<u32>,
    pub open_files: Option<u64>,
    pub stack: Option<u64>,
    pub cpus: Vec<usize>,
    pub low_fds: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Job {
    pub launch: Launch,
    pub stdin: Stdin,
    /// Keep the launch's processors busy meanwhile.
    pub contention: bool,
    /// Start it twice.
    pub twin: bool,
    pub limit: Duration,
    /// How much longer it may go on while it is held up by the machine and not blocked.
    pub overtime: Duration,
    /// Look for leftover processes, once they have had this long to end by themselves.
    pub linger: Option<Duration>,
    pub interrupt: Option<Interrupt>,
    /// How many bytes to keep from each end of the output.
    pub keep: usize,
    pub tracing: Option<Tracing>,
    /// For a keeper that has an overlay.
    pub view: View,
}

/// The files through which the tracer gets its plan and gives its trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tracing {
    pub folder: PathBuf,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ran {
    /// For each copy, its wait status unless it had to be ended, and its output.
    pub copies: Vec<(Option<i32>, String)>,
    pub took: Duration,
    /// What the processes were doing, if they had to be ended.
    pub hang: Option<String>,
    /// It was ended before the limit, since nothing could ever have woken it.
    pub deadlocked: bool,
    /// The user's files that it deleted or overwrote in the overlay.
    pub destroyed: Vec<String>,
    /// The processor time of all of them.
    pub cpu: Duration,
    pub leftovers: Vec<Leftover>,
    pub census: Census,
}

/// What a new keeper says when it has been told its protection.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Greeting {
    /// This process has a new user namespace, and waits to hear whether its ids could be mapped.
    MapIds(u32),
    /// It is ready for jobs, or why not.
    Confined(Result<(), String>),
}

/// A keeper's answer: the run, or why it could not start.
pub(super) type Answer = Result<Ran, String>;

pub(super) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    to.write_all(&frame)
}

pub(super) fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let mut frame = vec![0; u64::from_le_bytes(length) as usize];
    from.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}

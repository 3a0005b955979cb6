//! Running the client, as a process tree of its own.

use super::held::HeldSignals;
use serde::Serialize;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use steadfast_fixtures::{Process, Server, Spawn, scaled};

/// How late a signal or the server's death may be noticed; a person cannot tell.
const TICK: Duration = Duration::from_millis(20);

/// How the client did. Its arguments are left out: the user's shell has put values of variables
/// into them.
#[derive(Default, Serialize)]
pub(super) struct ClientRun {
    program: String,
    duration_s: f64,
    exit_code: Option<i32>,
    exit_signal: Option<String>,
    #[serde(skip)]
    failure: Option<String>,
}

impl ClientRun {
    pub(super) fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }
}

/// When this returns, the client's whole tree is gone, so nothing writes artifacts any more.
pub(super) fn run(
    words: &[OsString],
    server: &Server,
    artifact_dir: &Path,
    grace: Duration,
    signals: &HeldSignals,
) -> ClientRun {
    let program = words[0].to_string_lossy().into_owned();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("BASE_URL", server.base_url()).env("ARTIFACT_DIR", artifact_dir);
    // Outside the terminal's foreground group, a read from it would stop the client for ever.
    command.stdin(if std::io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() });
    let began = Instant::now();
    let client = match Spawn::new(command).grace(grace).inherit_output().try_start() {
        Ok(client) => client,
        Err(error) => {
            // The error's own text has the arguments.
            let failure = Some(format!("cannot run {program:?}: {}", error.kind()));
            return ClientRun { program, failure, ..ClientRun::default() };
        }
    };
    let cut_short = watch(&client, server, grace, signals);
    let duration_s = began.elapsed().as_secs_f64();
    let exit = client.stop().exit();
    ClientRun {
        program,
        duration_s,
        exit_code: exit.code(),
        exit_signal: exit.signal().map(|signal| signal.to_string()),
        failure: cut_short.or_else(|| (!exit.success()).then(|| exit.to_string())),
    }
}

/// Waits for the client to end, or returns why it must be stopped.
fn watch(
    client: &Process,
    server: &Server,
    grace: Duration,
    signals: &HeldSignals,
) -> Option<String> {
    let (mut server_died, patience) = (None, scaled(grace));
    while client.wait_timeout(TICK).is_none() {
        if let Some(signal) = signals.first() {
            return Some(format!("interrupted by {signal}"));
        }
        // The client gets time to save what it saw: that video is the one worth having.
        if !server.is_running() && server_died.get_or_insert_with(Instant::now).elapsed() > patience
        {
            return Some("stopped after the server had ended".into());
        }
    }
    None
}

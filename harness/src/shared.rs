//! Servers that several tests use, and that belong to the run.
//!
//! A test's processes end with the test, so a shared server is started by the host, a process of
//! the runner's, and tests ask it over a socket. Where there is no host, the process that runs the
//! tests owns the servers itself.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use steadfast_fixtures::{Launch, Server};
use steadfast_sys::fork::{self, Parcel};

use crate::isolation::fork::wire;
use crate::report;

/// The way to the host, in the process of a test.
static HOST: OnceLock<UnixStream> = OnceLock::new();

/// The servers that this process owns, by the identity of their launch. A failed start is remembered, so
/// that a hundred tests do not each wait for it to fail again.
static SERVERS: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());

/// A server, and the directory that it runs in.
type Slot = Arc<OnceLock<Result<(Server, PathBuf), String>>>;

/// A server that is started on first use, serves every test that asks for the same [`Launch`], and
/// is stopped when the run ends. It is no test's leak.
///
/// ```no_run
/// use steadfast::{Launch, SharedServer};
///
/// #[steadfast::test]
/// fn is_healthy() {
///     let server = SharedServer::of(&Launch::from_file("launch.json"));
///     let url: String = server.url("/health");
/// }
/// ```
///
/// A launch from a sandbox runs in a copy of that sandbox, which lasts as long as the server. Tests
/// share it if their sandboxes hold the same files.
///
/// It is never restarted. If it fails to start or dies, every test that asks for it from then on
/// fails with its report. Under nextest each test is a run, and so has a server of its own.
#[derive(Clone, Debug)]
pub struct SharedServer {
    /// The launch's identity.
    launch: String,
    directory: PathBuf,
    pid: u32,
    port: u16,
}

impl SharedServer {
    /// The run's server for this launch, once it is ready.
    ///
    /// # Panics
    ///
    /// If it cannot be started, or has died.
    #[track_caller]
    pub fn of(launch: &Launch) -> Self {
        let (encoded, launch) = match launch.identity() {
            Ok(identity) => (launch.encode(), identity),
            Err(error) => panic!("the shared server did not start: {error}"),
        };
        let directory = ask(&launch, "start", &encoded).into();
        let pid = ask(&launch, "pid", "").parse().unwrap_or_default();
        let port = ask(&launch, "port", "").parse().unwrap_or_default();
        Self { launch, directory, pid, port }
    }

    /// The address of `path` on the server.
    ///
    /// # Panics
    ///
    /// If the server has died: its report says more than a refused connection would.
    #[track_caller]
    pub fn url(&self, path: &str) -> String {
        ask(&self.launch, "url", path)
    }

    /// The id of the server's first process.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The directory that it runs in. For a launch from a sandbox, that is in the copy.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// What it has printed so far, for all of its tests.
    #[track_caller]
    pub fn log(&self) -> String {
        ask(&self.launch, "log", "")
    }
}

#[track_caller]
fn ask(launch: &str, question: &str, argument: &str) -> String {
    let ask_host = |host| {
        let (ours, theirs) = UnixStream::pair()?;
        fork::send(host, Some(&theirs))?;
        drop(theirs);
        wire::send(&ours, [launch, question, argument].map(str::as_bytes))?;
        wire::read(&mut &ours).map(|fields| fields.map(text))
    };
    let answer = match HOST.get().map(ask_host) {
        None => answer(launch, question, argument),
        Some(Ok([answer, error])) if error.is_empty() => Ok(answer),
        Some(Ok([_, error])) => Err(error),
        Some(Err(error)) => {
            Err(format!("cannot reach the runner's host of shared servers: {error}"))
        }
    };
    match answer {
        Ok(answer) => answer,
        Err(error) => panic!("{error}"),
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

fn answer(launch: &str, question: &str, argument: &str) -> Result<String, String> {
    let slot = servers().entry(launch.to_owned()).or_default().clone();
    // The first question is always `start`, with the encoded launch.
    let start = || {
        let started = Launch::decode(argument).and_then(|it| Ok((it.try_start()?, it.directory())));
        started.map_err(|error| format!("the shared server did not start: {error}"))
    };
    let (server, directory) = slot.get_or_init(start).as_ref()?;
    match question {
        "log" => Ok(server.log()),
        _ if !server.is_running() => Err(format!("the shared server has died: {}", server.stop())),
        "start" => Ok(directory.to_string_lossy().into()),
        "pid" => Ok(server.pid().to_string()),
        "port" => Ok(server.port().to_string()),
        _ => Ok(server.url(argument)),
    }
}

fn servers() -> std::sync::MutexGuard<'static, BTreeMap<String, Slot>> {
    SERVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends the questions of this process and its forks to the host.
pub(crate) fn ask_through(socket: Option<UnixStream>) {
    let _ = socket.map(|socket| HOST.set(socket));
}

/// The socket of [`ask_through`].
pub(crate) fn way_to_the_host() -> Option<&'static UnixStream> {
    HOST.get()
}

/// Answers questions until nobody is left to ask, and then stops the servers.
pub(crate) fn host(questions: Option<UnixStream>) {
    while let Some(Ok(Parcel::Socket(asker))) = questions.as_ref().map(fork::receive) {
        // A start takes long, and must not hold up the users of another server.
        let _ = std::thread::Builder::new().spawn(move || {
            let [launch, question, argument] = wire::read(&mut &asker)?.map(text);
            match answer(&launch, &question, &argument) {
                Ok(answer) => wire::send(&asker, [answer.as_bytes(), b""]),
                Err(error) => wire::send(&asker, [b"", error.as_bytes()]),
            }
        });
    }
    stop_all();
}

/// Stops this process's servers side by side, each with its own grace.
pub(crate) fn stop_all() {
    let slots = std::mem::take(&mut *servers());
    std::thread::scope(|scope| {
        for (server, _) in slots.values().filter_map(|slot| slot.get()?.as_ref().ok()) {
            scope.spawn(move || {
                let has_died = !server.is_running();
                let report = server.stop();
                if has_died {
                    report::aside(&format!(
                        "warning: a shared server died during the run: {report}"
                    ));
                }
            });
        }
    });
}

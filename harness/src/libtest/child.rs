//! One test under libtest, in a process of its own: both the runner's side and the test's.

use std::fs;
use std::io::{self, Write};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;

use steadfast_fixtures::Undecided;

use super::chatter::Chatter;
use crate::capture::Capture;
use crate::outcome::Verdict;
use crate::registry::Test;
use crate::run::Run;
use crate::{arguments, run_id};

// The runner tells the process two things, each as the filter of a `--skip` that matches no test.
// Variables would reach the test's own children too.

/// A directory for what libtest cannot report. It is made only if there is something to put there.
const NOTES: &str = "--skip=steadfast-notes=";
/// The descriptor over which to ask for shared servers.
const HOST: &str = "--skip=steadfast-host=";
/// A file among the notes, with the reason.
const SKIPPED: &str = "skipped";

pub(crate) struct Child {
    test: &'static Test,
    notes: Undecided,
    chatter: Chatter,
    no_capture: bool,
}

impl Child {
    pub(crate) fn new(run: &Run, test: &'static Test) -> Self {
        let (chatter, no_capture) = (Chatter::new(test.name()), run.arguments.no_capture);
        Self { test, notes: Undecided::new(), chatter, no_capture }
    }

    /// Its stdout must reach [`Child::take`], captured or not.
    pub(crate) fn command(&self, host: Option<i32>) -> io::Result<Command> {
        let mut libtest = super::command().map_err(io::Error::other)?;
        // With one thread, libtest would print the start of the result line before the test.
        libtest.args(["--exact", self.test.name(), "--include-ignored", "--test-threads=2"]);
        libtest.arg(format!("{NOTES}{}", self.notes.path().display()));
        libtest.args(host.map(|descriptor| format!("{HOST}{descriptor}")));
        // rusty-fork, which reads these, drops the word after `--nocapture`.
        libtest.args(["--color=never", "--nocapture"]);
        Ok(libtest)
    }

    pub(crate) fn take(&mut self, bytes: &[u8], capture: &mut Capture) {
        self.chatter.push(bytes, &mut show(self.no_capture, capture));
    }

    /// `ended` is the process's status, or why it was not left to finish.
    pub(crate) fn judge(self, ended: Result<ExitStatus, String>, capture: &mut Capture) -> Verdict {
        let mut show = show(self.no_capture, capture);
        let verdict =
            self.chatter.finish(*ended.as_ref().unwrap_or(&ExitStatus::default()), &mut show);
        let skipped = fs::read_to_string(self.notes.path().join(SKIPPED));
        let verdict = match (ended, skipped) {
            (Err(why), _) => Verdict::Failed(why),
            // libtest takes the unwinding for a panic, which may be one that it expects.
            (_, Ok(reason))
                if verdict == Verdict::Failed(String::new())
                    || self.test.options.should_panic.is_some() =>
            {
                Verdict::Ignored(reason)
            }
            _ => verdict,
        };
        show(self.notes.decide(verdict.is_failure()).as_bytes());
        verdict
    }
}

fn show(no_capture: bool, capture: &mut Capture) -> impl FnMut(&[u8]) {
    move |bytes| {
        if no_capture {
            let mut stdout = io::stdout().lock();
            let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
        } else {
            capture.push(bytes);
        }
    }
}

/// In the process of such a test, the directory of [`NOTES`].
static OWN_NOTES: OnceLock<Undecided> = OnceLock::new();

/// Picks up what the runner has left for this process.
pub(super) fn begin() {
    // The test may clear its environment.
    run_id::get();
    let words = arguments::words();
    let given = |name| words.iter().find_map(|word| word.to_str()?.strip_prefix(name));
    if let Some(notes) = given(NOTES) {
        OWN_NOTES.get_or_init(|| Undecided::at(notes.into())).collect();
        #[cfg(target_os = "linux")]
        steadfast_sys::signal::reset_inherited();
    }
    #[cfg(all(target_os = "linux", feature = "server"))]
    if let Some(descriptor) = given(HOST).and_then(|number| number.parse().ok()) {
        crate::shared::ask_through(steadfast_sys::fork::inherited_socket(descriptor).ok());
    } else {
        steadfast_sys::start::at_exit(crate::shared::stop_all);
    }
}

/// Tells the runner of a `skip!`, if it is libtest that will catch it.
pub(crate) fn note_skip(reason: &str) {
    let Some(notes) = OWN_NOTES.get() else { return };
    let file = notes.path().join(SKIPPED);
    let _ = notes.create().and_then(|()| fs::write(&file, reason));
    // A panic after this shows that the skip did not end the test.
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let _ = fs::remove_file(&file);
        earlier(panic);
    }));
}

//! Set-up that runs once for the whole run, however many processes its tests have.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;

use crate::{body, run_id, serial};

/// How many runs' results are kept. Runs of one binary overlap, in a hunt above all, and one whose
/// result has been dropped only does its set-up again.
const RUNS_KEPT: usize = 64;

/// Runs `set_up` in the first test of the run that asks for `name`, and gives every such test its
/// result. The others wait for it. This holds under nextest too.
///
/// ```no_run
/// use std::{path::PathBuf, process::Command};
///
/// fn helper() -> PathBuf {
///     steadfast::once("build the helper", || {
///         let build = Command::new("cargo").args(["build", "--example", "helper"]).status();
///         assert!(build.unwrap().success());
///         PathBuf::from("target/debug/examples/helper")
///     })
/// }
/// ```
///
/// The result is `()`, a `String` or a `PathBuf`. Only that and what is on disk reach other tests,
/// so a logger or a static still needs [`std::sync::Once`], and a server needs `SharedServer`.
///
/// # Panics
///
/// If `set_up` panics, in this test or in an earlier one. A test that nextest retries runs it again.
#[track_caller]
pub fn once<T: OnceResult>(name: &str, set_up: impl FnOnce() -> T) -> T {
    let mut results = match Results::lock(name) {
        Ok(results) => results,
        Err(error) => panic!("cannot lock the set-up {name:?}: {error}"),
    };
    match results.of_this_run() {
        Some(Ok(text)) => return T::from_text(text),
        Some(Err(why)) if !run_id::is_a_retry() => {
            panic!("the set-up {name:?} has already failed, in {why}")
        }
        _ => {}
    }
    match catch_unwind(AssertUnwindSafe(|| set_up().into_text())) {
        Ok(text) => {
            if let Err(error) = results.add(PASSED, &text) {
                panic!("cannot store the result of the set-up {name:?}: {error}");
            }
            T::from_text(text)
        }
        Err(payload) => {
            // A `skip!` has no message, and is left for each test to repeat.
            if let Some(message) = body::message(&*payload) {
                let thread = std::thread::current();
                let test = thread.name().unwrap_or("another test");
                let _ = results.add(FAILED, &format!("{test}: {message}"));
            }
            resume_unwind(payload)
        }
    }
}

/// What [`once`] can pass from one test's process to another's: `()`, `String` and `PathBuf`.
pub trait OnceResult {
    #[doc(hidden)]
    fn into_text(self) -> String;
    #[doc(hidden)]
    fn from_text(text: String) -> Self;
}

impl OnceResult for () {
    fn into_text(self) -> String {
        String::new()
    }

    fn from_text(_: String) {}
}

impl OnceResult for String {
    fn into_text(self) -> String {
        self
    }

    fn from_text(text: String) -> Self {
        text
    }
}

impl OnceResult for PathBuf {
    fn into_text(self) -> String {
        self.into_os_string().into_string().expect("a set-up's path must be UTF-8")
    }

    fn from_text(text: String) -> Self {
        text.into()
    }
}

const PASSED: &str = "passed";
const FAILED: &str = "failed";

/// One set-up's file, locked. Each line is `RUN passed|failed TEXT`.
struct Results {
    file: File,
    lines: Vec<String>,
}

impl Results {
    fn lock(name: &str) -> io::Result<Self> {
        let (mut file, mut bytes) = (serial::lock(&format!("once {name}"), true)?, Vec::new());
        file.read_to_end(&mut bytes)?;
        // A process that was killed may have left half a line.
        let text = String::from_utf8_lossy(&bytes);
        let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        Ok(Self { lines: whole.map(str::to_owned).collect(), file })
    }

    fn of_this_run(&self) -> Option<Result<String, String>> {
        let run = format!("{} ", run_id::get());
        let line = self.lines.iter().rev().find_map(|line| line.strip_prefix(&run))?;
        let (word, text) = line.strip_suffix('\n')?.split_once(' ')?;
        let text = escape8259::unescape(text).ok()?;
        Some(if word == PASSED { Ok(text) } else { Err(text) })
    }

    fn add(&mut self, word: &str, text: &str) -> io::Result<()> {
        self.lines.push(format!("{} {word} {}\n", run_id::get(), escape8259::escape(text)));
        let recent = &self.lines[self.lines.len().saturating_sub(RUNS_KEPT)..];
        self.file.set_len(0)?;
        self.file.rewind()?;
        self.file.write_all(recent.concat().as_bytes())
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        // Closing is not enough while a fork that the set-up made has the file open.
        let _ = self.file.unlock();
    }
}

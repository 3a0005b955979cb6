//! Turning the events of a run into libtest's output. Each format has a file.

mod console;
mod json;
mod junit;

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::arguments::Format;
use crate::outcome::{Outcome, Verdict, spelt};
use crate::registry::Test;
use crate::run::Run;

/// A format gives the text for each event, and prints nothing itself.
trait Reporter: Send {
    fn begin(&mut self) -> String;
    fn started(&mut self, _: &Test) -> String {
        String::new()
    }
    fn slow(&mut self, _: &Test) -> String {
        String::new()
    }
    fn finished(&mut self, test: &'static Test, outcome: Outcome) -> String;
    fn end(&mut self, totals: &Totals) -> String;
}

#[derive(Default)]
struct Totals {
    passed: usize,
    failed: usize,
    ignored: usize,
    time: Duration,
    /// No test failed, and nothing cut the run short.
    ok: bool,
}

/// Takes events from any thread, and keeps the score.
pub(crate) struct Report {
    run: &'static Run,
    start: Instant,
    state: Mutex<State>,
}

struct State {
    reporter: Box<dyn Reporter>,
    totals: Totals,
    log: Option<File>,
    /// The first write that failed.
    error: Option<String>,
}

impl Report {
    pub(crate) fn begin(run: &'static Run) -> Result<Self, String> {
        let mut reporter: Box<dyn Reporter> = match run.arguments.format() {
            Format::Pretty | Format::Terse => Box::new(console::Console::new(run)),
            Format::Json => Box::new(json::Json(run)),
            Format::Junit => Box::new(junit::Junit::new(run)),
        };
        let create = |path: &std::path::PathBuf| {
            File::create(path).map_err(|error| format!("cannot create {}: {error}", path.display()))
        };
        let log = run.arguments.logfile.as_ref().map(create).transpose()?;
        print(&reporter.begin())?;
        let state = State { reporter, totals: Totals::default(), log, error: None };
        Ok(Self { run, start: Instant::now(), state: Mutex::new(state) })
    }

    pub(crate) fn started(&self, test: &Test) {
        self.state().emit(|reporter, _| reporter.started(test));
    }

    pub(crate) fn slow(&self, test: &Test, picture: &str) {
        let mut state = self.state();
        state.emit(|reporter, _| reporter.slow(test));
        let time = match self.run.arguments.slow_after() {
            time if time.subsec_nanos() == 0 => format!("{} seconds", time.as_secs()),
            time => spelt(time).to_string(),
        };
        aside(&format!("test {} has been running for over {time}\n{picture}", test.name()));
    }

    pub(crate) fn finished(&self, test: &'static Test, mut outcome: Outcome) {
        let mut state = self.state();
        let (count, word) = match outcome.verdict {
            Verdict::Passed => (&mut state.totals.passed, "ok"),
            Verdict::Failed(_) => (&mut state.totals.failed, "failed"),
            Verdict::Ignored(_) => (&mut state.totals.ignored, "ignored"),
        };
        *count += 1;
        if let Some(log) = &mut state.log
            && let Err(error) = writeln!(log, "{word} {}", test.name())
        {
            state.error.get_or_insert(format!("cannot write the log file: {error}"));
        }
        if !outcome.verdict.is_failure() && !self.run.arguments.show_output {
            outcome.output = Vec::new();
        }
        let warning = std::mem::take(&mut outcome.warning);
        state.emit(|reporter, _| reporter.finished(test, outcome));
        if !warning.is_empty() {
            aside(&format!("warning: {}: {warning}", test.name()));
        }
    }

    /// Whether further tests would be wasted.
    pub(crate) fn wants_no_more(&self) -> bool {
        let state = self.state();
        state.error.is_some() || (self.run.arguments.fail_fast && state.totals.failed > 0)
    }

    /// Prints the summary, and tells whether the run passed.
    pub(crate) fn end(&self, interrupted: bool) -> Result<bool, String> {
        let mut state = self.state();
        state.totals.time = self.start.elapsed();
        state.totals.ok = state.totals.failed == 0 && !interrupted;
        state.emit(|reporter, totals| reporter.end(totals));
        state.error.take().map_or(Ok(state.totals.ok), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn emit(&mut self, text: impl FnOnce(&mut dyn Reporter, &Totals) -> String) {
        if let Err(error) = print(&text(&mut *self.reporter, &self.totals)) {
            self.error.get_or_insert(error);
        }
    }
}

pub(crate) fn list(run: &Run) -> Result<(), String> {
    let tests = &run.schedule.tests;
    if run.arguments.format() == Format::Json {
        return print(&json::listing(run));
    }
    let arguments = libtest_mimic::Arguments { list: true, ..Default::default() };
    let trials = tests.iter().map(|test| libtest_mimic::Trial::test(test.name(), || Ok(())));
    let _ = libtest_mimic::run(&arguments, trials.collect());
    match run.arguments.format() {
        Format::Pretty => {
            let gap = if tests.is_empty() { "" } else { "\n" };
            print(&format!("{gap}{}, 0 benchmarks\n", count(tests.len(), "test", "tests")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

fn print(text: &str) -> Result<(), String> {
    if text.is_empty() {
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    let printed = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    printed.map_err(|error| format!("cannot print the results: {error}"))
}

/// Says something that has no place in libtest's formats, on stderr so that stdout stays theirs.
pub(crate) fn aside(text: &str) {
    let _ = io::stderr().write_all(format!("{}\n", text.trim_end()).as_bytes());
}

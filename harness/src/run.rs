//! One run of a test binary, from its arguments to its exit status.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use clap::Parser;

use crate::arguments::{self, Arguments};
use crate::isolation::{self, Isolation};
use crate::outcome::{Outcome, Verdict, spelt};
use crate::registry::{Body, Target, Test};
use crate::report::{self, Report};
use crate::schedule::{self, Schedule};
use crate::{Trial, libtest, run_id, serial};

/// libtest's status for a failed test, and for a bad command line too.
pub(crate) const FAILED: u8 = 101;

/// Everything that is settled before the first test starts.
pub(crate) struct Run {
    pub(crate) target: &'static Target,
    pub(crate) arguments: Arguments,
    pub(crate) schedule: Schedule,
    /// What `STEADFAST_TIMEOUT_SCALE` makes of one second.
    scale: f64,
}

impl Run {
    /// Stretches a time for a slow machine.
    pub(crate) fn scaled(&self, time: Duration) -> Duration {
        Duration::try_from_secs_f64(time.as_secs_f64() * self.scale).unwrap_or(Duration::MAX)
    }

    pub(crate) fn timeout(&self, test: &Test) -> Option<Duration> {
        test.options.timeout.or(self.arguments.timeout).map(|limit| self.scaled(limit))
    }

    pub(crate) fn runnable(&self) -> usize {
        let runs = |test: &&&Test| schedule::ignored(test, &self.arguments).is_none();
        self.schedule.tests.iter().filter(runs).count()
    }
}

#[doc(hidden)]
pub fn main(target: &'static Target, trials: impl IntoIterator<Item = Trial>) -> ExitCode {
    status(target, trials.into_iter().collect()).into()
}

/// Runs the tests, and gives the exit status.
pub(crate) fn status(target: &'static Target, trials: Vec<Trial>) -> u8 {
    match try_main(target, trials) {
        Ok(true) => 0,
        Ok(false) => FAILED,
        Err(error) => {
            report::aside(&format!("error: {error}"));
            FAILED
        }
    }
}

fn try_main(target: &'static Target, trials: Vec<Trial>) -> Result<bool, String> {
    let mut arguments = match Arguments::try_parse_from(arguments::words()) {
        Ok(arguments) => arguments.with_environment(target.kind())?,
        Err(help_or_error) => {
            return Ok(help_or_error.print().is_ok() && !help_or_error.use_stderr());
        }
    };
    let schedule = Schedule::new(target, trials, &arguments)?;
    // The test may clear its environment.
    run_id::get();
    let is_helper = isolation::is_helper_of_a_test(&schedule);
    arguments.in_process |= is_helper;
    let scale = steadfast_fixtures::try_scaled(Duration::from_secs(1))?.as_secs_f64();
    let run: &Run = Box::leak(Box::new(Run { target, arguments, schedule, scale }));

    if let Some(file) = &run.arguments.verdict_file {
        return isolation::spawn::be_the_test(run, file).map(|()| true);
    }
    if run.arguments.list {
        return report::list(run).map(|()| true);
    }
    let needs_libtest = |test: &&Test| matches!(test.body, Body::Libtest);
    if run.arguments.in_process && run.schedule.tests.iter().any(needs_libtest) {
        return libtest::hand_over(run);
    }
    let isolation: &dyn Isolation = Box::leak(isolation::start(run)?);
    let passed = Report::begin(run).and_then(|report| {
        let report: &Report = Box::leak(Box::new(report));
        // The test that started a helper holds its keys already.
        each_in_parallel(run, move |index| run_one(run, index, isolation, report, !is_helper));
        report.end(isolation.is_interrupted())
    });
    isolation.finish();
    passed
}

/// Works through the schedule on libtest-mimic's threads, which wait for the tests' processes.
///
/// What it would print itself is discarded: it pads names, heads failures differently from libtest
/// and cannot show captured output, and the tools that read test output expect libtest's. So it
/// gets one trial for each job, and is not woken to print after each test.
fn each_in_parallel(run: &Run, work: impl Fn(usize) + Copy + Send + 'static) {
    let jobs = run.arguments.jobs().min(run.runnable()).max(1);
    let arguments = libtest_mimic::Arguments {
        test_threads: Some(jobs),
        logfile: Some(if cfg!(windows) { "NUL" } else { "/dev/null" }.into()),
        quiet: true,
        ..Default::default()
    };
    let (taken, count) = (Arc::new(AtomicUsize::new(0)), run.schedule.tests.len());
    let job = |number| {
        let taken = taken.clone();
        libtest_mimic::Trial::test(format!("job {number}"), move || {
            let next = || taken.fetch_add(1, Ordering::Relaxed);
            std::iter::repeat_with(next).take_while(|&index| index < count).for_each(work);
            Ok(())
        })
    };
    let conclusion = libtest_mimic::run(&arguments, (0..jobs).map(job).collect());
    // Only a panic of ours fails a trial, and the test that it hit must not pass unseen.
    conclusion.exit_if_failed();
}

fn run_one(run: &Run, index: usize, isolation: &dyn Isolation, report: &Report, takes_keys: bool) {
    let test = run.schedule.tests[index];
    let ignored = schedule::ignored(test, &run.arguments);
    let is_over = || isolation.is_interrupted() || report.wants_no_more();
    let waits = takes_keys && ignored.is_none() && !is_over();
    let keys = serial::take(&if waits { run.target.keys_of(test) } else { Vec::new() });
    if is_over() {
        return;
    }
    report.started(test);
    let mut outcome: Outcome = match (ignored, &keys) {
        (Some(reason), _) => Verdict::Ignored(reason.into()).into(),
        (None, Err(error)) => Verdict::Failed(error.clone()).into(),
        (None, Ok(_)) => isolation.run(index, &|picture| report.slow(test, picture)),
    };
    if let Some(limit) = run.arguments.critical_time
        && outcome.verdict == Verdict::Passed
        && outcome.time >= limit
    {
        outcome.verdict = Verdict::Failed(format!("time limit exceeded: {}", spelt(limit)));
    }
    report.finished(test, outcome);
}

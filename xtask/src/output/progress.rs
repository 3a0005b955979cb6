//! What shows while a hunt runs: a bar on a terminal, and plain lines in a log.

use super::terminal::{self, inert};
use crate::model::{Finding, Stage, Test, count};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::time::{Duration, Instant};

/// A log gets a line this often, so that CI does not take a long stage for a hang.
const LINE_EVERY: Duration = Duration::from_secs(15);

/// The bar is redrawn this often.
const DRAW_EVERY: Duration = Duration::from_millis(100);

/// The bar's length, in steps.
const STEPS: f64 = 1000.0;

/// What a test is taken to need until the baselines are known.
pub(crate) const UNMEASURED: Duration = Duration::from_millis(5);

pub(crate) struct Progress {
    bar: ProgressBar,
    start: Instant,
    last_shown: Instant,
    stage: Stage,
    runs: usize,
    /// The time that the runs so far took, added up.
    done: Duration,
    /// What that was when this stage began.
    done_before: Duration,
    /// The same, as it is expected for the rest of this stage and for the later ones.
    ahead: [Duration; 2],
}

impl Progress {
    pub(crate) fn new() -> Progress {
        let style = ProgressStyle::with_template("{prefix:>12.cyan.bold} [{bar:24}] {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let (bar, start) = (ProgressBar::new(STEPS as u64).with_style(style), Instant::now());
        let (stage, (runs, done, done_before, ahead)) = (Stage::Baseline, Default::default());
        Progress { bar, start, last_shown: start, stage, runs, done, done_before, ahead }
    }

    /// `ahead` is the work of this stage, and that of the ones after it.
    pub(crate) fn stage(&mut self, stage: Stage, tests: usize, round: u64, ahead: [Duration; 2]) {
        (self.stage, self.ahead, self.done_before) = (stage, ahead, self.done);
        self.bar.set_prefix(stage.to_string());
        if round == 0 {
            self.log(&format!("{stage}: {}", count(tests, "test")));
        }
    }

    /// Counts a run. With no budget, the time left is estimated from the pace so far.
    pub(crate) fn tick(&mut self, took: Duration, budget_left: Option<Duration>) {
        let measured = self.stage != Stage::Baseline;
        self.done += took;
        self.ahead[0] = self.ahead[0].saturating_sub(if measured { took } else { UNMEASURED });
        self.runs += 1;
        if self.last_shown.elapsed() < if self.bar.is_hidden() { LINE_EVERY } else { DRAW_EVERY } {
            return;
        }
        self.last_shown = Instant::now();
        let spent = self.start.elapsed().as_secs_f64();
        let done = if measured { self.done } else { UNMEASURED * self.runs as u32 };
        // A stage that outlasts its estimate, as one with findings does, is not about to end.
        let overrun = if measured { (self.done - self.done_before) / 4 } else { Duration::ZERO };
        let ahead = self.ahead[0].max(overrun) + self.ahead[1];
        let estimate = spent * ahead.div_duration_f64(done.max(UNMEASURED));
        let (left, about) =
            budget_left.map_or((estimate, "about "), |left| (left.as_secs_f64(), ""));
        let time = humantime::format_duration(Duration::from_secs(left.ceil() as u64));
        let state = format!("{}, {about}{time} left", count(self.runs, "run"));
        self.log(&format!("{}: {state}", self.stage));
        self.bar.set_position((STEPS * spent / (spent + left)) as u64);
        self.bar.set_message(state);
    }

    pub(crate) fn found(&self, test: &Test, finding: &Finding) {
        let (label, trigger) = (terminal::label(finding), inert(&finding.trigger));
        self.show(&format!("{label} {}: {trigger}", terminal::name(test)));
    }

    pub(crate) fn broken(&self, test: &Test) {
        self.show(&format!(
            "{} {}: it always fails",
            terminal::broken_label(test),
            terminal::name(test)
        ));
    }

    pub(crate) fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn show(&self, line: &str) {
        self.bar.suspend(|| terminal::print(&format!("{line}\n")));
    }

    fn log(&self, line: &str) {
        if self.bar.is_hidden() {
            let _ = writeln!(
                std::io::stderr(),
                "[{:6.1} s] {line}",
                self.start.elapsed().as_secs_f64()
            );
        }
    }
}

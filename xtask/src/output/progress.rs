//! What shows while a hunt runs: a bar on a terminal, and plain lines in a log.

use super::ReportFile;
use super::terminal::{self, inert};
use crate::config::Settings;
use crate::hunt::{Event, Reporter, Standing};
use crate::model::{Report, count};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::time::{Duration, Instant};

/// A log gets a line this often, so that CI does not take a long hunt for a hang.
const LINE_EVERY: Duration = Duration::from_secs(20);

/// The bar is redrawn this often.
const DRAW_EVERY: Duration = Duration::from_millis(100);

/// The bar's length, in steps.
const STEPS: f64 = 1000.0;

/// The summary has the rest, and with it this still fits two screens.
const MOST_SHOWN: usize = 12;

pub(crate) struct Progress<'a> {
    settings: &'a Settings,
    file: Option<&'a ReportFile>,
    bar: ProgressBar,
    start: Instant,
    last_drawn: Instant,
    shown: usize,
}

impl<'a> Progress<'a> {
    /// With no `file`, nothing is saved.
    pub(crate) fn new(settings: &'a Settings, file: Option<&'a ReportFile>) -> Progress<'a> {
        let style = ProgressStyle::with_template("{prefix:>12.cyan.bold} [{bar:24}] {wide_msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let bar = ProgressBar::new(STEPS as u64).with_style(style).with_prefix("Hunting");
        let start = Instant::now();
        Progress { settings, file, bar, start, last_drawn: start, shown: 0 }
    }

    fn draw(&mut self, standing: &Standing) {
        if self.last_drawn.elapsed() < if self.bar.is_hidden() { LINE_EVERY } else { DRAW_EVERY } {
            return;
        }
        self.last_drawn = Instant::now();
        let state = state(standing);
        self.log(&state);
        let spent = self.start.elapsed().as_secs_f64();
        let left = standing.budget_left.unwrap_or(standing.pass_left).as_secs_f64();
        self.bar.set_position((STEPS * spent / (spent + left)) as u64);
        self.bar.set_message(state);
    }

    fn show(&mut self, line: &str) {
        self.shown += 1;
        let line = match self.shown {
            ..=MOST_SHOWN => line,
            next if next == MOST_SHOWN + 1 => "The summary will have the rest.",
            _ => return,
        };
        self.bar.suspend(|| terminal::print(&format!("{line}\n")));
    }

    fn log(&self, line: &str) {
        if self.bar.is_hidden() {
            let seconds = self.start.elapsed().as_secs_f64();
            let _ = writeln!(std::io::stderr(), "[{seconds:6.1} s] {line}");
        }
    }
}

/// `about 8s left in the plan, 1m 2s left in the budget; 12 of 40 tests covered, 900 runs`.
fn state(standing: &Standing) -> String {
    let time = |left: Duration| humantime::format_duration(Duration::from_secs(left.as_secs() + 1));
    let plan = standing.plan_left.map(|left| format!("about {} left in the plan", time(left)));
    let budget = standing.budget_left.map(|left| format!("{} left in the budget", time(left)));
    let mut times: Vec<String> = plan.into_iter().chain(budget).collect();
    if times.is_empty() {
        times.push(format!("about {} left", time(standing.pass_left)));
    }
    let (tests, runs) = (count(standing.tests, "test"), count(standing.runs, "run"));
    format!("{}; {} of {tests} covered, {runs}", times.join(", "), standing.covered)
}

impl Reporter for Progress<'_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Tick(standing) => self.draw(standing),
            Event::StageBegan(stage, tests) => {
                self.log(&format!("{stage}: {}", count(tests, "test")))
            }
            Event::BuildingDoctests(now, later) => {
                let rest =
                    if later > 0 { format!(", and {later} more later") } else { String::new() };
                let state = format!("building {}{rest}", count(now, "doctest"));
                self.log(&state);
                self.bar.set_message(state);
            }
            Event::PlanDone => {
                self.bar.set_prefix("Deeper");
                self.log("the plan is done; searching deeper");
            }
            Event::Overtime => {
                self.show("The budget is spent, but every test gets its one plain run.");
            }
            Event::Found(test, finding) => {
                let (label, trigger) = (terminal::label(finding), inert(&finding.trigger));
                self.show(&format!("{label} {}: {trigger}", terminal::name(test)));
            }
            Event::Broken(test) => {
                let (label, name) = (terminal::broken_label(test), terminal::name(test));
                self.show(&format!("{label} {name}: it always fails"));
            }
        }
    }

    fn save(&mut self, report: &mut Report) -> Result<()> {
        self.settings.accept(report);
        self.file.map_or(Ok(()), |file| file.save(report))
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

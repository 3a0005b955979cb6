//! The two formats for people: a line for each test, or a character.

use std::fmt::Write;
use std::io::IsTerminal;

use anstyle::AnsiColor;
use clap::ColorChoice;

use super::{Reporter, Totals, count};
use crate::arguments::Format;
use crate::outcome::{Outcome, Verdict};
use crate::registry::Test;
use crate::run::Run;

/// How many marks libtest puts on a terse line.
const MARKS_PER_LINE: usize = 87;

pub(super) struct Console {
    run: &'static Run,
    terse: bool,
    coloured: bool,
    /// With one test at a time, its name comes first, so that a hang shows who hangs.
    name_first: bool,
    done: usize,
    marks: usize,
    /// Names, with what each printed.
    successes: Vec<(&'static str, String)>,
    failures: Vec<(&'static str, String)>,
}

impl Console {
    pub(super) fn new(run: &'static Run) -> Self {
        let (arguments, stdout) = (&run.arguments, std::io::stdout());
        let coloured = match arguments.color {
            ColorChoice::Auto => {
                !arguments.no_capture
                    && stdout.is_terminal()
                    && anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never
            }
            choice => choice == ColorChoice::Always,
        };
        Self {
            run,
            terse: arguments.format() == Format::Terse,
            coloured,
            name_first: arguments.jobs() == 1,
            done: 0,
            marks: 0,
            successes: Vec::new(),
            failures: Vec::new(),
        }
    }

    fn paint(&self, text: &str, colour: AnsiColor) -> String {
        let style = colour.on_default();
        if self.coloured { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    fn heading(&self, test: &Test) -> String {
        let (arguments, options) = (&self.run.arguments, test.options);
        let is_wanted = options.ignore.is_none() || arguments.ignored || arguments.include_ignored;
        let mode = if is_wanted && options.should_panic.is_some() { " - should panic" } else { "" };
        format!("test {}{mode} ... ", test.name())
    }

    fn line(&self, test: &Test, outcome: &Outcome) -> String {
        let mut line = if self.name_first { String::new() } else { self.heading(test) };
        line += &match &outcome.verdict {
            Verdict::Passed => self.paint("ok", AnsiColor::Green),
            Verdict::Failed(_) => self.paint("FAILED", AnsiColor::Red),
            Verdict::Ignored(why) if why.is_empty() => self.paint("ignored", AnsiColor::Yellow),
            Verdict::Ignored(why) => self.paint(&format!("ignored, {why}"), AnsiColor::Yellow),
        };
        if self.run.arguments.report_time && !outcome.time.is_zero() {
            let _ = write!(line, " <{:.3}s>", outcome.time.as_secs_f64());
        }
        line + "\n"
    }

    fn mark(&mut self, test: &Test, verdict: &Verdict) -> String {
        let mark = match verdict {
            Verdict::Passed => self.paint(".", AnsiColor::Green),
            Verdict::Ignored(_) => self.paint("i", AnsiColor::Yellow),
            Verdict::Failed(_) => {
                let progress = self.end_of_marks();
                self.done += 1;
                let failed = self.paint("FAILED", AnsiColor::Red);
                return format!("{progress}{} --- {failed}\n", test.name());
            }
        };
        self.done += 1;
        self.marks += 1;
        if self.marks == MARKS_PER_LINE { mark + &self.end_of_marks() } else { mark }
    }

    fn end_of_marks(&mut self) -> String {
        match std::mem::take(&mut self.marks) {
            0 => String::new(),
            _ => format!(" {}/{}\n", self.done, self.run.schedule.tests.len()),
        }
    }
}

impl Reporter for Console {
    fn begin(&mut self) -> String {
        let tests = count(self.run.schedule.tests.len(), "test", "tests");
        match self.run.arguments.shuffle_seed {
            Some(seed) => format!("\nrunning {tests} (shuffle seed: {seed})\n"),
            None => format!("\nrunning {tests}\n"),
        }
    }

    fn started(&mut self, test: &Test) -> String {
        if self.name_first && !self.terse { self.heading(test) } else { String::new() }
    }

    fn finished(&mut self, test: &'static Test, outcome: Outcome) -> String {
        let text =
            if self.terse { self.mark(test, &outcome.verdict) } else { self.line(test, &outcome) };
        let mut output = String::from_utf8_lossy(&outcome.output).into_owned();
        match outcome.verdict {
            Verdict::Passed if self.run.arguments.show_output => {
                self.successes.push((test.name(), output));
            }
            Verdict::Failed(note) => {
                if !note.is_empty() {
                    let gap = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
                    let _ = write!(output, "{gap}note: {note}");
                }
                self.failures.push((test.name(), output));
            }
            _ => {}
        }
        text
    }

    fn end(&mut self, totals: &Totals) -> String {
        let mut text = String::new();
        if self.run.arguments.show_output {
            section(&mut text, "successes", std::mem::take(&mut self.successes));
        }
        if !self.failures.is_empty() {
            section(&mut text, "failures", std::mem::take(&mut self.failures));
        }
        let Totals { passed, failed, ignored, time, ok } = *totals;
        let result = if ok {
            self.paint("ok", AnsiColor::Green)
        } else {
            self.paint("FAILED", AnsiColor::Red)
        };
        let _ = write!(
            text,
            "\ntest result: {result}. {passed} passed; {failed} failed; {ignored} ignored; \
             0 measured; {} filtered out; finished in {:.2}s\n\n",
            self.run.schedule.filtered_out,
            time.as_secs_f64()
        );
        // A lone `i` would not tell why the one test that was asked for did not run.
        if let [test] = self.run.schedule.tests[..]
            && let Some(reason) = test.options.ignore.filter(|reason| !reason.is_empty())
            && self.terse
            && ignored == 1
        {
            let _ = write!(text, "test: {}, ignore_message: {reason}\n\n", test.name());
        }
        text
    }
}

fn section(text: &mut String, title: &str, tests: Vec<(&str, String)>) {
    let _ = write!(text, "\n{title}:\n");
    if tests.iter().any(|(_, output)| !output.is_empty()) {
        text.push('\n');
    }
    let mut names = Vec::new();
    for (name, output) in tests {
        if !output.is_empty() {
            let _ = write!(text, "---- {name} stdout ----\n{output}\n");
        }
        names.push(name);
    }
    names.sort_unstable();
    let _ = write!(text, "\n{title}:\n");
    for name in names {
        let _ = writeln!(text, "    {name}");
    }
}

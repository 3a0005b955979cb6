//! One JSON object on each line, as editors read them.

use std::fmt::Display;

use super::{Reporter, Totals};
use crate::outcome::{Outcome, Verdict};
use crate::registry::Test;
use crate::run::Run;

pub(super) struct Json(pub(super) &'static Run);

/// An object whose fields keep their order and libtest's spacing, since some readers match on text.
struct Line(String);

impl Line {
    fn of(kind: &str) -> Self {
        Self(format!(r#"{{ "type": "{kind}""#))
    }

    fn value(self, key: &str, value: impl Display) -> Self {
        Self(format!(r#"{}, "{key}": {value}"#, self.0))
    }

    fn text(self, key: &str, text: &str) -> Self {
        self.value(key, format_args!("\"{}\"", escape8259::escape(text)))
    }

    fn text_if_any(self, key: &str, text: &str) -> Self {
        if text.is_empty() { self } else { self.text(key, text) }
    }

    fn end(self) -> String {
        self.0 + " }\n"
    }
}

impl Reporter for Json {
    fn begin(&mut self) -> String {
        let line = Line::of("suite").text("event", "started");
        let line = line.value("test_count", self.0.schedule.tests.len());
        match self.0.arguments.shuffle_seed {
            Some(seed) => line.value("shuffle_seed", seed).end(),
            None => line.end(),
        }
    }

    fn started(&mut self, test: &Test) -> String {
        Line::of("test").text("event", "started").text("name", test.name()).end()
    }

    fn slow(&mut self, test: &Test) -> String {
        Line::of("test").text("event", "timeout").text("name", test.name()).end()
    }

    fn finished(&mut self, test: &Test, outcome: Outcome) -> String {
        let (event, message) = match &outcome.verdict {
            Verdict::Passed => ("ok", ""),
            Verdict::Failed(note) => ("failed", note.as_str()),
            Verdict::Ignored(reason) => ("ignored", reason.as_str()),
        };
        let mut line = Line::of("test").text("name", test.name()).text("event", event);
        if self.0.arguments.report_time && !outcome.time.is_zero() {
            line = line.value("exec_time", outcome.time.as_secs_f64());
        }
        let output = String::from_utf8_lossy(&outcome.output);
        line.text_if_any("stdout", &output).text_if_any("message", message).end()
    }

    fn end(&mut self, totals: &Totals) -> String {
        Line::of("suite")
            .text("event", if totals.ok { "ok" } else { "failed" })
            .value("passed", totals.passed)
            .value("failed", totals.failed)
            .value("ignored", totals.ignored)
            .value("measured", 0)
            .value("filtered_out", self.0.schedule.filtered_out)
            .value("exec_time", totals.time.as_secs_f64())
            .end()
    }
}

pub(super) fn listing(run: &Run) -> String {
    let tests = &run.schedule.tests;
    let is_ignored = |test: &Test| crate::schedule::ignored(test, &run.arguments).is_some();
    let mut text = Line::of("suite").text("event", "discovery").end();
    for test in tests {
        let function = test.name().rsplit("::").next().unwrap_or_default();
        text += &Line::of("test")
            .text("event", "discovered")
            .text("name", test.name())
            .value("ignore", is_ignored(test))
            .text("ignore_message", test.options.ignore.unwrap_or_default())
            .text("source_path", test.file)
            .value("start_line", test.line)
            .value("start_col", test.column)
            .value("end_line", test.line)
            .value("end_col", test.column as usize + function.chars().count())
            .end();
    }
    text + &Line::of("suite")
        .text("event", "completed")
        .value("tests", tests.len())
        .value("benchmarks", 0)
        .value("total", tests.len())
        .value("ignored", tests.iter().filter(|test| is_ignored(test)).count())
        .end()
}

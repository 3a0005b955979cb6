//! One JUnit document on one line, laid out as libtest's, with the ignored tests added.

use std::fmt::Write;

use super::{Reporter, Totals};
use crate::outcome::{Outcome, Verdict};
use crate::registry::{Kind, Test};
use crate::run::Run;

pub(super) struct Junit {
    kind: Kind,
    cases: String,
}

impl Junit {
    pub(super) fn new(run: &Run) -> Self {
        Self { kind: run.target.kind(), cases: String::new() }
    }
}

impl Reporter for Junit {
    fn begin(&mut self) -> String {
        String::new()
    }

    fn finished(&mut self, test: &Test, outcome: Outcome) -> String {
        let (class, name) = match self.kind {
            Kind::Unit => test.name().rsplit_once("::").unwrap_or(("crate", test.name())),
            Kind::Integration => ("integration", test.name()),
            Kind::Unknown => ("unknown", test.name()),
        };
        let message = |text: &str| match text {
            "" => String::new(),
            text => format!(r#" message="{}""#, escape(text)),
        };
        let mut inside = match &outcome.verdict {
            Verdict::Passed => String::new(),
            Verdict::Failed(note) => format!(r#"<failure{} type="assert"/>"#, message(note)),
            Verdict::Ignored(reason) => format!("<skipped{}/>", message(reason)),
        };
        if !outcome.output.is_empty() {
            let output = escape(&String::from_utf8_lossy(&outcome.output));
            let _ = write!(inside, "<system-out>{output}</system-out>");
        }
        let (class, name, time) = (escape(class), escape(name), outcome.time.as_secs_f64());
        let _ = write!(
            self.cases,
            r#"<testcase classname="{class}" name="{name}" time="{time:.6}">{inside}</testcase>"#
        );
        String::new()
    }

    fn end(&mut self, totals: &Totals) -> String {
        let Totals { passed, failed, ignored, .. } = totals;
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?><testsuites>\
             <testsuite name=\"test\" package=\"test\" id=\"0\" errors=\"0\" \
             failures=\"{failed}\" tests=\"{}\" skipped=\"{ignored}\">\
             {}<system-out/><system-err/></testsuite></testsuites>\n",
            passed + failed + ignored,
            self.cases,
        )
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\n' | '\r' | '\t' => {
                let _ = write!(escaped, "&#{};", character as u32);
            }
            // XML has no way at all to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}

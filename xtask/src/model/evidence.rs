//! What a finding stores to explain a race. Reports hold these types, so they are a format.

use serde::{Deserialize, Serialize};

/// Why a pause made a test fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub nature: Nature,
    /// The observations behind `nature`, a sentence each.
    pub reasons: Vec<String>,
    /// What the other side did during the pause, in a sentence.
    pub meanwhile: Option<String>,
    /// The shortest pause that was seen to fail.
    pub smallest_pause_ms: u64,
    /// The test that must run beside this one, in the same process.
    pub other_test: Option<String>,
    /// How many more sites gave the same failure.
    pub other_sites: usize,
    /// Where the paused task was.
    pub source: Option<Excerpt>,
    /// The failing run around the pause. The paused task comes first.
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Nature {
    /// The test fails when something happens between two steps.
    OrderingWindow,
    /// The test allows some work a fixed time, and the pause used it up.
    TimeBudget,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    /// A path, or words such as `sh -c` for a script that has none.
    pub file: String,
    pub line: Option<u32>,
    /// A few lines around it, each with its number.
    pub excerpt: Vec<(u32, String)>,
}

/// One thread or process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub name: String,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    /// Microseconds from the start of the pause; negative before it.
    pub at_us: i64,
    pub length_us: u64,
    pub text: String,
    pub mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Step,
    Pause,
    /// The step that went wrong.
    Wrong,
}

impl Nature {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Nature::OrderingWindow => "an ordering window",
            Nature::TimeBudget => "a time budget",
        }
    }
}

impl Evidence {
    /// Plain lines for a terminal, with no indent and no final newline.
    pub(crate) fn draw(&self) -> String {
        let mut lines = Vec::new();
        let (nature, smallest) = (self.nature.words(), self.smallest_pause_ms);
        lines.push(format!("This is {nature}; the smallest pause that failed is {smallest} ms."));
        lines.extend(self.reasons.iter().map(|reason| format!("- {reason}")));
        lines.extend(self.meanwhile.clone());
        match self.other_sites {
            0 => {}
            1 => lines.push("A pause at 1 other site gives the same failure.".into()),
            n => lines.push(format!("Pauses at {n} other sites give the same failure.")),
        }
        if let Some(source) = &self.source {
            lines.push(String::new());
            lines.extend(source.draw());
        }
        if !self.lanes.is_empty() {
            lines.push(String::new());
            lines.extend(self.timeline());
        }
        // File names and scripts are the user's text, and must not drive the terminal.
        let plain = |line: &String| line.trim_end().replace(char::is_control, " ");
        lines.iter().map(plain).collect::<Vec<_>>().join("\n")
    }

    /// A column for each lane, and a row for each event.
    fn timeline(&self) -> Vec<String> {
        let cell = |event: &Event| match event.mark {
            Mark::Step => event.text.clone(),
            Mark::Pause => format!("== {} ==", event.text),
            Mark::Wrong => format!("{}  <- wrong", event.text),
        };
        let width = |lane: &Lane| {
            let cells = lane.events.iter().map(cell).chain([lane.name.clone()]);
            cells.map(|text| text.chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = self.lanes.iter().map(width).collect();
        let row = |time: String, text: &dyn Fn(usize, &Lane) -> String| {
            let cells = self.lanes.iter().zip(&widths).enumerate();
            let cells = cells.map(|(n, (lane, &width))| format!(" | {:width$}", text(n, lane)));
            format!("{time:>8}{}", cells.collect::<String>())
        };
        let lanes = self.lanes.iter().enumerate();
        let mut events: Vec<_> =
            lanes.flat_map(|(n, lane)| lane.events.iter().map(move |event| (n, event))).collect();
        events.sort_by_key(|(_, event)| event.at_us);

        let mut rows = vec![row("ms".into(), &|_, lane| lane.name.clone())];
        for (column, event) in events {
            let covers = |pause: &Event| {
                let into = u64::try_from(event.at_us.saturating_sub(pause.at_us));
                pause.mark == Mark::Pause && into.is_ok_and(|into| into < pause.length_us)
            };
            rows.push(row(format!("{:.1}", event.at_us as f64 / 1000.0), &|n, lane| {
                if n == column {
                    cell(event)
                } else if lane.events.iter().any(covers) {
                    ":".into()
                } else {
                    String::new()
                }
            }));
        }
        rows
    }
}

impl Excerpt {
    fn draw(&self) -> Vec<String> {
        let place = match self.line {
            Some(line) => format!("paused at {}:{line}", self.file),
            None => format!("paused in {}", self.file),
        };
        let excerpt = self.excerpt.iter().map(|(number, text)| {
            let arrow = if Some(*number) == self.line { '>' } else { ' ' };
            format!("{arrow} {number:>4} | {text}")
        });
        [place].into_iter().chain(excerpt).collect()
    }
}

//! Lines of source, as they were when a finding was made. Reports hold these types.

use super::Location;
use crate::util::secrets;
use serde::{Deserialize, Serialize};

/// A failed check is explained by what came before it, and its arguments may follow it.
const BEFORE: u32 = 3;
const AFTER: u32 = 1;
/// Of a script whose line is not known.
const OPENING_LINES: u32 = 6;
/// A longer line is generated, or data.
const LINE_CHARS: usize = 160;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    /// A path, or words such as `sh -c` for a script that has none.
    pub file: String,
    pub line: Option<u32>,
    /// A few lines around it, each with its number.
    pub excerpt: Vec<(u32, String)>,
}

/// The line on which a trigger acts, such as the one that draws a random number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// What happens there, as in "the clock is read here".
    pub label: String,
    pub source: Excerpt,
}

impl Excerpt {
    /// The lines around `line` in `text`, which is all of `file`, with no secret in them.
    pub(crate) fn of(file: String, line: Option<u32>, text: &str) -> Excerpt {
        let shown = match line {
            Some(line) => line.saturating_sub(BEFORE)..=line.saturating_add(AFTER),
            None => 1..=OPENING_LINES,
        };
        let lines = (1..).zip(text.lines()).filter(|(number, _)| shown.contains(number));
        let cut = |text| secrets::mask(text).chars().take(LINE_CHARS).collect();
        let excerpt = lines.map(|(number, text)| (number, cut(text))).collect();
        Excerpt { file, line, excerpt }
    }

    pub(crate) fn is_at(&self, place: &Location) -> bool {
        self.file == place.file && self.line == Some(place.line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_before_its_line_is_cut() {
        secrets::learn([("EXCERPT_TEST_TOKEN", "Qz7Excerpt0123456789")]);
        let text = format!("{}Qz7Excerpt0123456789\r\n", " ".repeat(LINE_CHARS - 6));
        let Excerpt { excerpt, .. } = Excerpt::of("a.rs".into(), Some(1), &text);
        assert_eq!(excerpt[0].1.trim_start(), "[secre");
    }
}

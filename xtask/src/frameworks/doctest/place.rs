//! From the place of a panic in the program that rustdoc wrote to its line in the doc comment.

use super::{Built, Doctest};
use crate::frameworks::source::{can_panic, column};
use crate::model::{Failure, Location};
use std::fs;
use std::ops::RangeInclusive;

/// How many lines rustdoc puts before a doctest that is built alone, the likeliest first: an
/// attribute, two for `extern crate` and one for `fn main`, of which it may leave out any.
const LINES_BEFORE: [u32; 6] = [4, 2, 3, 1, 5, 6];

impl Doctest {
    /// The line that opens it.
    pub(super) fn fence(&self) -> Location {
        Location { file: self.name.file().to_owned(), line: self.name.line() }
    }

    /// Points `failure` at the doc comment, or adds that to its place in a library.
    pub(super) fn locate(&self, failure: &mut Failure) {
        let Some(at) = &failure.location else { return failure.test_line = Some(self.fence()) };
        let text = fs::read_to_string(self.file()).unwrap_or_default();
        let block = block(&text, self.name.line());
        let code_at =
            |line: u32| code(text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default());
        let column = column(at, &failure.output).unwrap_or(1);
        let line = match self.built.get() {
            Some(Built::Program { merged: Some(merged), .. })
                if at.file.contains("doctest_bundle_") =>
            {
                let written = fs::read_to_string(&merged.source).unwrap_or_default();
                let written: Vec<&str> = written.lines().take(at.line as usize).collect();
                let own = written.rsplit(|line| line.starts_with("pub mod __doctest_")).next();
                let last = written.last().map(|line| line.trim());
                let repeats =
                    own.unwrap_or_default().iter().filter(|it| Some(it.trim()) == last).count();
                block
                    .filter(|&line| Some(code_at(line).trim()) == last)
                    .nth(repeats.saturating_sub(1))
            }
            // It has the name of the documented file, but its own numbers.
            Some(Built::Program { merged: None, .. })
                if at.file == self.name.file()
                    && !can_panic(&text, (at.line, column), &failure.message) =>
            {
                let lines =
                    LINES_BEFORE.iter().filter_map(|it| (block.start() + at.line).checked_sub(*it));
                let fits = |&line: &u32| can_panic(code_at(line), (1, column), &failure.message);
                lines.filter(|line| block.contains(line)).find(fits)
            }
            _ => return failure.test_line = Some(self.fence()),
        };
        failure.location =
            Some(Location { line: line.unwrap_or(self.name.line()), ..self.fence() });
    }
}

/// The lines of `text` from the fence at `start` to the one that closes it.
pub(super) fn block(text: &str, start: u32) -> RangeInclusive<u32> {
    let is_fence =
        |line: &str| ["```", "~~~"].iter().any(|it| code(line).trim_start().starts_with(it));
    let mut lines = (1..).zip(text.lines()).skip(start.saturating_sub(1) as usize);
    let is_fenced = lines.next().is_some_and(|(_, line)| is_fence(line));
    let end = lines.find(|(_, line)| is_fence(line)).filter(|_| is_fenced);
    start..=end.map_or(start, |(number, _)| number)
}

/// A line of a doc comment as the compiler gets it.
fn code(line: &str) -> &str {
    let bare = ["///", "//!"].iter().find_map(|mark| line.trim_start().strip_prefix(mark));
    let line = bare.map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest));
    line.trim_start().strip_prefix("# ").unwrap_or(line)
}

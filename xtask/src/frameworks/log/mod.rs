//! Reading a CI log for the tests that failed in it.
//!
//! A log is the output of `cargo test` or nextest amid anything else that a job printed, or it is a
//! JUnit file. Nothing here looks at the project: [`select`] joins the two.

mod binary;
mod commands;
mod junit;
mod libtest;
mod lines;
mod nextest;
mod panics;
mod select;
#[cfg(test)]
mod tests;

pub(super) use binary::Binary;
pub(super) use commands::Features;
pub(crate) use select::Found;

use crate::model::{Failure, Gist, Location};
use anyhow::{Context, Result, bail};
use std::io::Read;
use std::path::Path;

/// The message for a test that was still running when its time or its job's was up.
const HUNG: &str = "it hung";

/// The message for a test that nextest failed for what it left running.
pub(crate) const LEAKED: &str = "it left a process running";

pub(crate) struct CiLog {
    /// What to call it in a message.
    pub name: String,
    /// Never empty.
    pub entries: Vec<Entry>,
    /// What the job checked out, if it says.
    pub commit: Option<String>,
    pub(super) features: Features,
}

/// One way in which one test failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    /// The binaries that it may be in. With none, the log does not tell.
    pub(super) binaries: Vec<Binary>,
    who: Who,
    /// `None` if the log has only the test's name.
    pub failure: Option<Failure>,
    /// The other tests of its binary, first those that ended nearest to it in time.
    pub neighbours: Vec<String>,
    /// Whether each test had a process of its own, as under nextest.
    pub is_isolated: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Who {
    /// The test's name, in each spelling that the log allows.
    Named(Vec<String>),
    /// The process ended with no word on some tests. It was none of the entry's neighbours.
    Unfinished,
}

impl CiLog {
    /// Reads the file, or standard input for `-`.
    pub(crate) fn load(path: &Path) -> Result<CiLog> {
        if path != Path::new("-") {
            let name = path.display().to_string();
            let bytes =
                std::fs::read(path).with_context(|| format!("cannot read the log {name}"))?;
            return CiLog::parse(name, &bytes);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read the log from stdin")?;
        CiLog::parse("standard input".to_owned(), &bytes)
    }

    fn parse(name: String, bytes: &[u8]) -> Result<CiLog> {
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\x1f\x8b") {
            bail!("{name} is compressed; unpack it, and pass the log of the job that failed");
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let lines = lines::plain(&text);
        let (mut entries, passed) = if junit::is_junit(&text) {
            junit::read(&text).with_context(|| format!("{name} is not a whole JUnit file"))?
        } else {
            let (of_nextest, passed, rest) = nextest::read(&lines);
            let (of_cargo, also_passed) = libtest::read(&rest);
            ([of_nextest, of_cargo].concat(), passed + also_passed)
        };
        entries.iter_mut().for_each(Entry::find_test_line);
        drop_repeats(&mut entries);
        if entries.is_empty() {
            bail!("{name} shows no failed test: {}", why_none(&lines, passed));
        }
        let (commit, features) = (commands::commit(&lines), commands::features(&lines));
        Ok(CiLog { name, entries, commit, features })
    }
}

fn why_none(lines: &[String], passed: usize) -> String {
    let said = |start: &str| lines.iter().find(|line| line.starts_with(start));
    match said("error: could not compile") {
        Some(line) => format!("the build failed (`{}`)", line.trim_start_matches("error: ")),
        None if passed > 0 => format!(
            "its {} passed; pass the log of the job, and the attempt, that failed",
            crate::model::count(passed, "test")
        ),
        None if lines.iter().all(|line| line.is_empty()) => "it is empty".to_owned(),
        None => "it has no output of `cargo test` or nextest, and is no JUnit file".to_owned(),
    }
}

/// Retries, summaries and the jobs of a matrix tell of one failure several times.
fn drop_repeats(entries: &mut Vec<Entry>) {
    let mut kept: Vec<(Entry, Option<_>)> = Vec::new();
    for entry in entries.drain(..) {
        let how = entry
            .failure
            .as_ref()
            .map(|it| (it.places().cloned().collect::<Vec<_>>(), Gist::of(&it.message)));
        let earlier = kept.iter_mut().find(|(other, other_how)| {
            (&other.who, &other.binaries) == (&entry.who, &entry.binaries)
                && (how.is_none() || other_how.is_none() || how == *other_how)
        });
        match earlier {
            Some(earlier) if earlier.1.is_none() && how.is_some() => *earlier = (entry, how),
            Some(_) => {}
            None => kept.push((entry, how)),
        }
    }
    entries.extend(kept.into_iter().map(|(entry, _)| entry));
}

/// The others in `order`, by their distance from the one at `at`. Of two that are as near, the
/// earlier comes first, since only that one can have left something behind.
fn nearest_first(order: &[&str], at: usize) -> Vec<String> {
    let mut places: Vec<usize> = (0..order.len()).collect();
    places.retain(|&other| order.get(other) != order.get(at));
    places.sort_by_key(|other| other.abs_diff(at));
    places.into_iter().map(|other| order[other].to_owned()).collect()
}

impl Entry {
    pub(crate) fn is_doctest(&self) -> bool {
        matches!(&self.who, Who::Named(names) if names[0].contains(" (line "))
    }

    fn find_test_line(&mut self) {
        let (Who::Named(names), Some(failure)) = (&self.who, &mut self.failure) else { return };
        let own = failure.line_in_backtrace(&names[0]).map(|Location { file, line }| Location {
            file: file.trim_start_matches("./").to_owned(),
            line,
        });
        let is_panic = |own: &Location| {
            let at = failure.location.as_ref();
            at.is_some_and(|at| {
                at.line == own.line
                    && (at.file.ends_with(&own.file) || own.file.ends_with(&at.file))
            })
        };
        failure.test_line = own.filter(|own| !is_panic(own));
    }
}

impl std::fmt::Display for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let binary = self.binaries.first().map(Binary::to_string).filter(|it| !it.is_empty());
        match (&self.who, binary) {
            (Who::Named(names), Some(binary)) if !self.is_doctest() => {
                write!(f, "{binary} {}", names[0])
            }
            (Who::Named(names), _) => f.write_str(&names[0]),
            (Who::Unfinished, Some(binary)) => write!(f, "an unfinished test of {binary}"),
            (Who::Unfinished, None) => f.write_str("an unfinished test"),
        }
    }
}

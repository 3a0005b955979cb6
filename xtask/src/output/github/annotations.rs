//! Workflow commands that put a finding beside the line that failed.

use super::super::text;
use crate::model::{Location, Report, Verdict};
use crate::output::checkout;
use std::path::{Path, PathBuf};

/// GitHub shows this many of each level for a step, and drops the rest without a word.
const MOST_OF_A_LEVEL: usize = 10;
/// GitHub cuts a message at 4,096 characters, which would lose the replay command at its end.
const LONGEST_MESSAGE: usize = 4000;

#[derive(Default)]
struct Annotation {
    location: Option<Location>,
    title: String,
    message: String,
}

pub(super) fn lines(report: &Report, stale: &[String]) -> Vec<String> {
    let (mut errors, mut notices) = (Vec::new(), Vec::new());
    for test in &report.tests {
        if test.verdict == Verdict::Broken && test.accepted.is_none() {
            let failure = text::usual_failure(test);
            let (title, message) = (format!("{test} always fails"), text::failure(&failure));
            errors.push(Annotation { location: failure.location, title, message });
        }
    }
    // One test of each cause comes before a second of any, since only a few are shown.
    let groups = report.by_trigger();
    let mut findings: Vec<_> = groups.iter().flat_map(|group| group.iter().enumerate()).collect();
    findings.sort_by_key(|&(place_in_group, _)| place_in_group);
    for (_, (test, finding)) in findings.into_iter().filter(|(_, it)| it.1.accepted.is_none()) {
        let level = if finding.needs_fixing() { &mut errors } else { &mut notices };
        level.push(Annotation {
            location: finding.failure.location.clone(),
            title: format!("{test}: {} finding", finding.kind),
            message: text::finding(finding, &super::replay_elsewhere(finding)),
        });
    }
    let warning = |line: &String| plain("Stale accepted finding", text::line(line));
    let warnings = stale.iter().map(warning).collect();

    let prefix = workspace_in_repository(report).unwrap_or_default();
    let mut lines = Vec::new();
    for (level, mut all) in [("error", errors), ("warning", warnings), ("notice", notices)] {
        if all.len() > MOST_OF_A_LEVEL {
            let rest = all.split_off(MOST_OF_A_LEVEL - 1).len();
            all.push(plain(
                "flake-hunt",
                format!("{rest} more are in the summary and the report."),
            ));
        }
        lines.extend(all.iter().map(|annotation| annotation.command(level, &prefix)));
    }
    lines
}

fn plain(title: &str, message: String) -> Annotation {
    Annotation { location: None, title: title.to_owned(), message }
}

/// The compiler's paths start at the cargo workspace, and GitHub's at the repository.
fn workspace_in_repository(report: &Report) -> Option<PathBuf> {
    let workspace = checkout(report).canonicalize().ok()?;
    let job = std::env::var_os("GITHUB_WORKSPACE").and_then(|it| std::fs::canonicalize(it).ok());
    let is_top = |folder: &&Path| folder.join(".git").exists() || job.as_deref() == Some(folder);
    Some(workspace.strip_prefix(workspace.ancestors().find(is_top)?).ok()?.to_owned())
}

impl Annotation {
    fn command(&self, level: &str, prefix: &Path) -> String {
        // An absolute path is in a dependency or the standard library.
        let location = self.location.as_ref().filter(|it| Path::new(&it.file).is_relative());
        let place = location.map(|Location { file, line }| {
            format!("file={},line={line},", property(&prefix.join(file).to_string_lossy()))
        });
        let (title, message) = (property(&text::line(&self.title)), data(&shorten(&self.message)));
        format!("::{level} {}title={title}::{message}", place.unwrap_or_default())
    }
}

fn shorten(message: &str) -> String {
    let letters: Vec<char> = message.chars().collect();
    if letters.len() <= LONGEST_MESSAGE {
        return message.to_owned();
    }
    let half = LONGEST_MESSAGE / 2;
    letters[..half]
        .iter()
        .chain(&['\n', '…', '\n'])
        .chain(&letters[letters.len() - half..])
        .collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

//! Workflow commands that put a finding beside the line that failed.

use crate::model::{Cause, Location, Standing, count};
use crate::output::{Shown, log, text, words};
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

pub(super) fn lines(Shown { report, root, stale, status }: &Shown) -> Vec<String> {
    let (mut errors, mut warnings, mut notices) = (Vec::new(), Vec::new(), Vec::new());
    let unmatched = log::accounts(report).into_iter().filter(|account| !account.is_matched);
    errors.extend(unmatched.map(|it| plain(it.label, text::lines(&it.lines.join("\n")))));
    if report.log.is_none() && report.shortfall().is_some() && *status != 1 {
        let level = if *status == 2 { &mut errors } else { &mut warnings };
        level.push(plain("Partial hunt", words::coverage(report, *status).join("\n")));
    }
    warnings.extend(stale.iter().map(|line| plain("Stale accepted finding", text::line(line))));
    for cause in report.causes() {
        match cause.standing {
            Standing::Error => errors.push(of_cause(&cause)),
            Standing::Unconfirmed => warnings.push(of_cause(&cause)),
            Standing::Note => notices.push(of_cause(&cause)),
            Standing::Accepted => {}
        }
    }

    let prefix = workspace_in_repository(root).unwrap_or_default();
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

/// One for all the tests that share the cause, on the line where the first failed.
fn of_cause(cause: &Cause) -> Annotation {
    let first = cause.first();
    let tests = match cause.cases.len() - 1 {
        0 => first.test.to_string(),
        others => format!("{} and {}", first.test, count(others, "more test")),
    };
    let title = match first.finding {
        Some(finding) => format!("{tests}: {} finding", finding.kind),
        None => format!("{tests}: {}", cause.title()),
    };
    let title = log::mark(cause).into_iter().fold(title, |title, mark| format!("{title} ({mark})"));
    Annotation {
        location: first.failure.places().next().cloned(),
        title,
        message: super::story(first),
    }
}

fn plain(title: &str, message: String) -> Annotation {
    Annotation { location: None, title: title.to_owned(), message }
}

/// The compiler's paths start at the cargo workspace, and GitHub's at the repository.
fn workspace_in_repository(root: &Path) -> Option<PathBuf> {
    let workspace = root.canonicalize().ok()?;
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

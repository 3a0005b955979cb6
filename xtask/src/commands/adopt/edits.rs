//! Changes to files. Each only inserts text, so all that was there stays byte for byte.

use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Text to put before the byte at `at`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Insertion {
    pub at: usize,
    pub text: String,
}

impl Insertion {
    /// `lines`, below the line of `file` that holds the byte at `at`, or below its last.
    pub(super) fn below(file: &str, at: usize, lines: &str) -> Insertion {
        let at = file[at..].find('\n').map_or(file.len(), |end| at + end + 1);
        let needs_a_break = at > 0 && !file[..at].ends_with('\n');
        let text = if needs_a_break { format!("\n{lines}") } else { lines.to_owned() };
        let has_crlf = file.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        Insertion { at, text: if has_crlf { text.replace('\n', "\r\n") } else { text } }
    }

    /// `lines` at the end of `file`, after an empty line.
    pub(super) fn paragraph(file: &str, lines: &str) -> Insertion {
        let has_gap = file.lines().last().is_none_or(|last| last.trim().is_empty());
        Insertion::below(file, file.len(), &format!("{}{lines}", if has_gap { "" } else { "\n" }))
    }
}

pub(super) fn inserted<'a>(text: &str, all: impl IntoIterator<Item = &'a Insertion>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for insertion in all {
        result.extend([&text[copied..insertion.at], &insertion.text]);
        copied = insertion.at;
    }
    result + &text[copied..]
}

/// A file as it was before any edit.
#[derive(Clone)]
pub(super) struct Original {
    pub path: PathBuf,
    pub text: String,
}

impl Original {
    pub(super) fn read(path: &Path) -> Result<Original> {
        let read = || {
            std::io::Result::Ok(Original {
                path: path.canonicalize()?,
                text: std::fs::read_to_string(path)?,
            })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

/// Targets may share a file, which then gets each insertion once.
#[derive(Default)]
pub(super) struct Edits<'a>(BTreeMap<&'a Path, (&'a str, BTreeSet<Insertion>)>);

impl<'a> Edits<'a> {
    pub(super) fn add(&mut self, file: &'a Original, insertion: Insertion) {
        self.0.entry(&file.path).or_insert((&file.text, BTreeSet::new())).1.insert(insertion);
    }

    /// Each file, with its old text and its new.
    pub(super) fn files(&self) -> impl Iterator<Item = (&Path, &str, String)> {
        self.0.iter().map(|(&path, (text, all))| (path, *text, inserted(text, all)))
    }

    /// A unified diff, with paths that start at `root`.
    pub(super) fn diff(&self, root: &Path) -> String {
        let root = root.canonicalize().unwrap_or_else(|_| root.into());
        let of_one = |(path, old, new): (&Path, &str, String)| {
            let name = path.strip_prefix(&root).unwrap_or(path).display().to_string();
            let diff = similar::TextDiff::from_lines(old, &new);
            format!("{}\n", diff.unified_diff().context_radius(1).header(&name, &name))
        };
        self.files().map(of_one).collect()
    }
}

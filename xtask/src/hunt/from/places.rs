//! Where a line of a log is in this checkout, which may be elsewhere and may have been edited.

use crate::frameworks::git;
use crate::frameworks::source::{can_panic, column};
use crate::model::Location;
use similar::{DiffOp, TextDiff};
use std::path::Path;

/// A file, and the lines that the logged one may be by now.
pub(super) struct Place {
    file: String,
    /// The release of the dependency or of Rust that the file belongs to.
    release: Option<String>,
    lines: Vec<u32>,
    /// Whether it is in a library, or the checkout has something there that can fail so.
    pub is_real: bool,
}

impl Place {
    /// For a panic with `message`, or for a call if that is empty. `output` has the column.
    pub(super) fn new(
        logged: &Location,
        message: &str,
        output: &str,
        (root, commit): (&Path, Option<&str>),
    ) -> Place {
        let (file, release) = without_machine(&logged.file);
        // Another checkout's absolute path ends in the path from its root.
        let tails = file.match_indices('/').map(|(at, _)| &file[at + 1..]);
        let mut tails = [&*file].into_iter().chain(tails).filter(|_| release.is_none());
        let own = tails.find(|tail| !tail.starts_with('/') && root.join(tail).is_file());
        let Some((file, now)) =
            own.and_then(|it| Some((it, std::fs::read_to_string(root.join(it)).ok()?)))
        else {
            return Place {
                file: file.clone(),
                is_real: release.is_some(),
                release,
                lines: vec![logged.line],
            };
        };
        let moved_since = |commit: &str| {
            let then = git(root, &["show", &format!("{commit}:./{file}")])?;
            Some(String::from_utf8_lossy(&then).into_owned())
        };
        let exact = commit.and_then(moved_since).and_then(|then| moved(&then, &now, logged.line));
        let lines = match (exact, column(logged, output)) {
            (Some(line), _) => vec![line],
            (None, Some(column)) => {
                let fits = |text: &str, line: u32| can_panic(text, (line, column), message);
                let committed = moved_since("HEAD").filter(|then| fits(then, logged.line));
                let edited = committed.and_then(|then| moved(&then, &now, logged.line));
                let unmoved = fits(&now, logged.line).then_some(logged.line);
                let anywhere = (1..=now.lines().count() as u32).filter(|&line| fits(&now, line));
                match unmoved.or(edited) {
                    Some(_) => unmoved.into_iter().chain(edited).collect(),
                    None => anywhere.chain([logged.line]).collect(),
                }
            }
            (None, None) => vec![logged.line],
        };
        let at = (logged.line, column(logged, output).unwrap_or(1));
        Place { file: file.to_owned(), release, lines, is_real: can_panic(&now, at, message) }
    }

    pub(super) fn is(&self, ours: &Location) -> bool {
        let (file, release) = without_machine(&ours.file);
        let (one, other) = (Path::new(&file), Path::new(&self.file));
        // In another release of a library, the message has to tell.
        (one.ends_with(other) || other.ends_with(one))
            && (self.lines.contains(&ours.line) || release != self.release)
    }
}

/// For a file of a dependency or of Rust, its path from the crate's name on, and the release.
fn without_machine(file: &str) -> (String, Option<String>) {
    let after = |mark| file.split_once(mark).and_then(|(_, rest)| rest.split_once('/'));
    let of_registry = || {
        let (folder, path) = after("/registry/src/")?.1.split_once('/')?;
        // A name has no dot, so the version starts at the last dash before the first one.
        let name = folder[..folder.find('.')?].rsplit_once('-')?.0;
        Some((format!("{name}/{path}"), folder))
    };
    let of_git = || after("/git/checkouts/")?.1.split_once('/').map(|(at, path)| (path.into(), at));
    let of_rust = || after("/rustc/").map(|(release, path)| (path.to_owned(), release));
    let of_sources = || Some((file.split_once("/rustlib/src/rust/")?.1.to_owned(), "installed"));
    match of_registry().or_else(of_git).or_else(of_rust).or_else(of_sources) {
        Some((path, release)) => (path, Some(release.to_owned())),
        None => (file.trim_start_matches("./").to_owned(), None),
    }
}

/// Where `line` of `then` is in `now`, unless it was deleted.
fn moved(then: &str, now: &str, line: u32) -> Option<u32> {
    let at = (line as usize).checked_sub(1)?;
    let (then, now): (Vec<&str>, Vec<&str>) = (then.lines().collect(), now.lines().collect());
    let diff = TextDiff::from_slices(&then, &now);
    let change = diff.ops().iter().find(|change| change.old_range().contains(&at))?;
    let (old, new) = (change.old_range(), change.new_range());
    let is_kept = matches!(change, DiffOp::Equal { .. }) || old.len() == new.len();
    is_kept.then(|| (new.start + at - old.start + 1) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use steadfast_fixtures::Sandbox;

    const TEST: &str =
        "fn it() {\n    let a = get();\n    assert_eq!(a, 1);\n    assert_eq!(a, 2);\n}\n";

    /// The lines of `tests/it.rs` that a comparison at `file:3:5` is taken for.
    fn lines(root: &Path, file: &str, commit: Option<&str>) -> Vec<u32> {
        let at = |file: &str, line| Location { file: file.to_owned(), line };
        let (message, output) = ("assertion `left == right` failed", format!("{file}:3:5:"));
        let place = Place::new(&at(file, 3), message, &output, (root, commit));
        (1..20).filter(|&line| place.is(&at("tests/it.rs", line))).collect()
    }

    #[test]
    fn a_line_is_followed_to_where_it_has_moved() {
        let repo = Sandbox::new().repo("app");
        repo.write("tests/it.rs", TEST).commit("one");
        let logged = crate::frameworks::git_commit(repo.path());
        for file in ["tests/it.rs", "/home/runner/work/app/app/tests/it.rs", "D:/a/app/tests/it.rs"]
        {
            assert_eq!(lines(repo.path(), file, None), [3]);
        }
        assert_eq!(lines(repo.path(), "tests/other.rs", None), [0; 0]);

        repo.write("tests/it.rs", format!("use a::b;\n\n{TEST}"));
        assert_eq!(lines(repo.path(), "tests/it.rs", None), [5]);
        repo.commit("two");
        assert_eq!(lines(repo.path(), "tests/it.rs", logged.as_deref()), [5]);
        // With no history to go by, it is any line that can fail so.
        assert_eq!(lines(repo.path(), "tests/it.rs", None), [3, 5, 6]);
    }

    #[test]
    fn a_dependency_is_the_same_on_any_machine() {
        let at = |home: &str, version: &str, line| Location {
            file: format!("{home}/registry/src/index-1/a-2d-{version}/src/b.rs"),
            line,
        };
        let place = Place::new(&at("C:/cargo", "1.0.0", 7), "", "", (Path::new(""), None));
        assert!(place.is(&at("/opt", "1.0.0", 7)) && place.is(&at("/opt", "1.1.0-rc.1", 9)));
        assert!(!place.is(&at("/opt", "1.0.0", 9)));
    }
}

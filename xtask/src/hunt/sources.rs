//! Quoting the project's source where a test failed.

use crate::model::{Excerpt, Failure, Location};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The project's Rust files, as they were when the tests were built.
pub(crate) struct Sources {
    root: PathBuf,
    built: SystemTime,
    texts: HashMap<String, Option<String>>,
}

impl Sources {
    /// Call it once the tests are built.
    pub(super) fn new(root: &Path) -> Sources {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Sources { root, built: SystemTime::now(), texts: HashMap::new() }
    }

    /// Stores in `failure` the lines around each of its places.
    pub(crate) fn quote(&mut self, failure: &mut Failure) {
        failure.excerpts = failure.places().filter_map(|place| self.excerpt(place)).collect();
    }

    /// What a panic would call the file at `path`, if it is the project's.
    pub(super) fn name_of(&self, path: &Path) -> Option<String> {
        Some(path.canonicalize().ok()?.strip_prefix(&self.root).ok()?.to_str()?.to_owned())
    }

    /// Whether the nearest function that starts at or above `place` is that of `test`.
    pub(super) fn is_in_function(&self, place: &Location, test: &str) -> bool {
        let text = self.texts.get(&place.file).and_then(Option::as_deref).unwrap_or_default();
        let above = text.lines().take(place.line as usize);
        let function = above.filter_map(|line| line.split_once("fn ")?.1.split_once('(')).last();
        function.is_some_and(|(name, _)| test.rsplit("::").next() == Some(name))
    }

    fn excerpt(&mut self, Location { file, line }: &Location) -> Option<Excerpt> {
        if !self.texts.contains_key(file) {
            self.texts.insert(file.clone(), self.read(file));
        }
        Some(Excerpt::of(file.clone(), Some(*line), self.texts[file].as_ref()?))
    }

    fn read(&self, file: &str) -> Option<String> {
        // A location is only what a test printed, so it must not bring just any file into a report.
        let path = self.root.join(file).canonicalize().ok()?;
        let is_source = path.starts_with(&self.root) && path.extension()? == "rs" && path.is_file();
        // After an edit during the hunt, the line numbers are those of another text. A date that
        // is still to come is no edit, but a clock that is off.
        let modified = path.metadata().and_then(|it| it.modified()).ok()?;
        let is_edited = self.built < modified && modified <= SystemTime::now();
        (is_source && !is_edited).then(|| fs::read_to_string(path).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn quoted(sources: &mut Sources, file: &str) -> Vec<String> {
        let location = Some(Location { file: file.to_owned(), line: 1 });
        let mut failure = Failure { location, ..Failure::default() };
        sources.quote(&mut failure);
        failure.excerpts.into_iter().flat_map(|it| it.excerpt).map(|(_, text)| text).collect()
    }

    #[test]
    fn only_the_projects_own_rust_is_quoted_and_only_as_it_was_built() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("app");
        fs::create_dir(&root).unwrap();
        for file in ["it.rs", "late.rs", ".env", "../outside.rs"] {
            fs::write(root.join(file), "as built").unwrap();
        }
        let mut sources = Sources::new(&root);
        assert_eq!(quoted(&mut sources, "it.rs"), ["as built"]);
        assert_eq!(quoted(&mut sources, ".env"), [""; 0]);
        assert_eq!(quoted(&mut sources, "../outside.rs"), [""; 0]);

        sources.built -= Duration::from_secs(60);
        fs::write(root.join("it.rs"), "edited").unwrap();
        assert_eq!(quoted(&mut sources, "it.rs"), ["as built"]);
        assert_eq!(quoted(&mut sources, "late.rs"), [""; 0]);
    }
}

//! The ways in which a log names a test binary.

use crate::model::TargetKind;
use std::path::Path;

/// As much as a log says of one target.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::frameworks) struct Binary {
    package: Option<String>,
    kind: Option<TargetKind>,
    name: Option<String>,
    /// The crate's root file, from its package's folder.
    source: Option<String>,
}

impl Binary {
    /// From cargo's `Running tests/it.rs (target/debug/deps/it-1a2b)` or `Doc-tests app`.
    pub(super) fn in_heading(line: &str) -> Option<Binary> {
        let line = line.trim_start();
        if let Some(name) = line.strip_prefix("Doc-tests ") {
            let (kind, name) = (Some(TargetKind::Doc), Some(name.to_owned()));
            return Some(Binary { kind, name, ..Binary::default() });
        }
        let rest = line.strip_prefix("Running ")?.replace('\\', "/");
        let (source, program) = match rest.split_once(".rs (") {
            Some((source, program)) => (Some(source.trim_start_matches("unittests ")), program),
            // With `--verbose`, this is also how each run of the compiler is announced.
            None if rest.contains(" --crate-name ") => return None,
            None => (None, &*rest),
        };
        let (_, file) = program.rsplit_once("/deps/").or(program.rsplit_once("/examples/"))?;
        let name = Some(file.split([' ', '`', ')']).next()?.rsplit_once('-')?.0.to_owned());
        Some(Binary { name, source: source.map(|it| format!("{it}.rs")), ..Binary::default() })
    }

    /// From cargo's ``error: test failed, to rerun pass `-p app --test it` ``.
    pub(super) fn in_rerun_hint(line: &str) -> Option<Binary> {
        let (_, flags) = line.split_once("test failed, to rerun pass ")?;
        let mut words = flags.trim_matches(['`', '\'']).split(' ');
        let mut binary = Binary::default();
        while let Some(flag) = words.next() {
            match flag {
                "-p" => binary.package = words.next().map(String::from),
                "--lib" => binary.kind = Some(TargetKind::Lib),
                "--doc" => binary.kind = Some(TargetKind::Doc),
                _ => {
                    binary.kind = Some(kind(flag.strip_prefix("--")?)?);
                    binary.name = words.next().map(String::from);
                }
            }
        }
        Some(binary)
    }

    /// From nextest's `app`, `app::it` or `app::bin/tool`.
    pub(super) fn with_id(id: &str) -> Binary {
        let (package, target) = id.split_once("::").map_or((id, None), |(a, b)| (a, Some(b)));
        let (kind, name) = match target.map(|it| it.split_once('/').unwrap_or(("test", it))) {
            Some((word, name)) => (kind(word), Some(name.to_owned())),
            None => (Some(TargetKind::Lib), None),
        };
        Binary { package: Some(package.to_owned()), kind, name, source: None }
    }

    pub(super) fn any_doctests() -> Binary {
        Binary { kind: Some(TargetKind::Doc), ..Binary::default() }
    }

    pub(super) fn is_doc(&self) -> bool {
        self.kind == Some(TargetKind::Doc)
    }

    /// With the name from a heading, since the hint for a library has none.
    pub(super) fn named_as(self, heading: Option<&Binary>) -> Binary {
        let is_same = |it: &&Binary| it.is_doc() == self.is_doc() && self.package.is_none();
        let name = self.name.clone().or_else(|| heading.filter(is_same)?.name.clone());
        Binary { name, ..self }
    }

    /// Whether it can be this target. `source` is empty where it is not known.
    pub(in crate::frameworks) fn fits(
        &self,
        (package, kind, name): (&str, TargetKind, &str),
        source: &Path,
    ) -> bool {
        // A binary's file has underscores where its target has dashes.
        let is_named = |own: &String| own.replace('-', "_") == name.replace('-', "_");
        self.package.as_ref().is_none_or(|own| own == package)
            && self.kind.map_or(kind != TargetKind::Doc, |own| own == kind)
            && self.name.as_ref().is_none_or(is_named)
            && self
                .source
                .as_ref()
                .is_none_or(|own| source.ends_with(own) || source == Path::new(""))
    }
}

fn kind(word: &str) -> Option<TargetKind> {
    use TargetKind::{Bench, Bin, Example, Test};
    [Test, Bin, Example, Bench].into_iter().find(|kind| kind.to_string() == word)
}

impl std::fmt::Display for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name.as_ref().or(self.package.as_ref()).map_or("", String::as_str))
    }
}

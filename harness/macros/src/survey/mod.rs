//! Reading a crate's sources for the tests that are written there.
//!
//! Without libtest's harness the compiler deletes every built-in `#[test]` without a word, and that
//! is what `#[tokio::test]` and its like expand to. The runner compares this survey with its
//! registry. Wherever the text alone cannot prove that a test should exist, the survey keeps quiet.

mod item;
mod lex;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use item::{Attribute, Item};
use lex::{Token, anywhere};

/// Only a cycle of modules, which a `cfg` may hide from the compiler, nests deeper.
const DEEPEST: usize = 32;

/// The last segments of attributes that make tests.
const TEST_ATTRIBUTES: [&str; 8] = [
    "test",
    "rstest",
    "test_case",
    "test_matrix",
    "quickcheck",
    "proptest",
    "property_test",
    "gtest",
];

/// Attributes that leave a module's items as they are. Any other may rewrite or drop them.
const PLAIN_ON_MODULES: [&str; 15] = [
    "allow",
    "cfg",
    "coverage",
    "deny",
    "doc",
    "expect",
    "file_parallel",
    "file_serial",
    "forbid",
    "macro_use",
    "parallel",
    "path",
    "serial",
    "skip",
    "warn",
];

#[derive(Default)]
pub(crate) struct Survey {
    /// The tests that may have vanished.
    pub(crate) tests: Vec<Written>,
    /// Functions with cases that leave the naming of their snapshots to insta.
    pub(crate) snapshot_tables: Vec<Place>,
    pub(crate) mentions_insta: bool,
    /// The crate has `#[macro_use] extern crate steadfast;`.
    pub(crate) macro_use: bool,
    /// Some module imports another `test`, which wins over ours.
    imports_test: bool,
    /// Other names for test attributes, from `use tokio::test as async_test;`.
    aliases: Vec<String>,
    /// Macros whose every use makes tests: with which attribute, and under which conditions.
    macros: HashMap<String, (String, Vec<String>)>,
}

pub(crate) struct Written {
    pub(crate) place: Place,
    pub(crate) lines: (u32, u32),
    pub(crate) attribute: String,
}

#[derive(Clone, Default)]
pub(crate) struct Place {
    /// Such as `a::b::`, and empty in the crate root.
    pub(crate) module: String,
    pub(crate) name: String,
    pub(crate) file: String,
    /// Every `cfg` that must hold for it to be compiled.
    pub(crate) conditions: Vec<String>,
}

/// Where a module's items are, and where the files of its modules are looked for.
#[derive(Clone, Default)]
struct Scope {
    place: Place,
    /// For `mod name;`.
    modules: PathBuf,
    /// For `#[path = ".."] mod name;`.
    paths: PathBuf,
    depth: usize,
}

pub(crate) fn of_crate(root: &Path) -> Survey {
    let mut survey = Survey::default();
    // In a doctest, or inside somebody's macro, this file is not the crate root.
    let calls_main = |source: String| {
        lex::lex(&source).windows(2).any(|pair| (pair[0].text, pair[1].text) == ("main", "!"))
    };
    if root.extension() == Some("rs".as_ref())
        && std::fs::read_to_string(root).is_ok_and(calls_main)
    {
        survey.file(root, parent(root), &Scope::default());
    }
    if survey.macro_use && !survey.imports_test {
        survey.tests.retain(|test| test.attribute != "test");
    }
    survey
}

impl Survey {
    fn file(&mut self, path: &Path, modules: PathBuf, outer: &Scope) {
        let Ok(source) = std::fs::read_to_string(path) else { return };
        let tokens = lex::lex(&source);
        self.mentions_insta |=
            source.contains("insta") && anywhere(&tokens, &|rest| rest[0].text == "insta");
        let place = Place { file: path.display().to_string(), ..outer.place.clone() };
        self.module(&tokens, Scope { place, modules, paths: parent(path), depth: outer.depth + 1 });
    }

    fn module(&mut self, tokens: &[Token], mut scope: Scope) {
        if scope.depth > DEEPEST {
            return;
        }
        let (inner, items) = item::items(tokens);
        scope.place.conditions.extend(inner.iter().filter_map(Attribute::condition));
        // An import holds for the items before it too.
        let imports =
            items.iter().filter(|it| it.tokens.first().is_some_and(|it| it.text == "use"));
        imports.for_each(|import| find_aliases(import.tokens, &mut self.aliases));
        for item in items {
            let mut scope = scope.clone();
            scope.place.conditions.extend(item.attributes.iter().filter_map(Attribute::condition));
            self.item(&item, scope);
        }
    }

    fn item(&mut self, item: &Item, scope: Scope) {
        let words: Vec<&str> = item.tokens.iter().map(|token| token.text).collect();
        match words[..] {
            ["mod", name, _] => self.submodule(item, name, scope),
            ["extern", "crate", "steadfast", ..] => {
                self.macro_use |= item.attributes.iter().any(|it| it.path == "macro_use");
            }
            ["use", ..] => {
                let is_last = |rest: &[Token]| rest.get(1).is_none_or(|next| next.text != ":");
                self.imports_test |=
                    anywhere(item.tokens, &|rest| rest[0].text == "test" && is_last(rest));
            }
            ["macro_rules", "!", name, ..] if words.len() > 3 => {
                match always_makes_tests(&item.tokens[3].inside) {
                    Some(with) => self.macros.insert(name.into(), (with, scope.place.conditions)),
                    None => self.macros.remove(name),
                };
            }
            ["fn", name, ..] | ["async", "fn", name, ..] => self.function(item, name, scope.place),
            _ => {
                if let Some(bang) = words.iter().position(|word| *word == "!")
                    && let Some([name, _, input]) =
                        item.tokens.get(bang.saturating_sub(1)..bang + 2)
                {
                    self.invocation(item, name.text, input, scope);
                }
            }
        }
    }

    fn submodule(&mut self, item: &Item, name: &str, mut scope: Scope) {
        let mut path = None;
        for attribute in &item.attributes {
            if !PLAIN_ON_MODULES.contains(&attribute.name()) {
                return;
            }
            if attribute.path == "path" {
                path = attribute.arguments.last().and_then(Token::string);
                if path.is_none() || !attribute.conditions.is_empty() {
                    return;
                }
            }
        }
        scope.place.module += &format!("{name}::");
        let name = name.trim_start_matches("r#");
        let (directory, body) = (scope.modules.join(name), &item.tokens[2]);
        match path.map(|path| scope.paths.join(path)) {
            path if body.opens_with('{') => {
                scope.modules = path.unwrap_or(directory);
                scope.paths = scope.modules.clone();
                self.module(&body.inside, scope);
            }
            Some(file) => self.file(&file, parent(&file), &scope),
            None => {
                self.file(&directory.with_extension("rs"), directory.clone(), &scope);
                self.file(&directory.join("mod.rs"), directory, &scope);
            }
        }
    }

    fn function(&mut self, item: &Item, name: &str, mut place: Place) {
        // These may turn the function into no test at all.
        let is_unsure = |attribute: &Attribute| {
            let source = attribute.path.split(':').next();
            attribute.name() == "template" || matches!(source, Some("rustversion" | "maybe_async"))
        };
        let is_test = |it: &&Attribute| makes_tests(it) || self.aliases.contains(&it.path);
        let tests: Vec<_> = item.attributes.iter().filter(is_test).collect();
        let Some(named) = tests.iter().find(|it| it.path != "test").or(tests.first()) else {
            return;
        };
        if item.attributes.iter().any(is_unsure) {
            return;
        }
        let when: Vec<_> =
            tests.iter().map(|it| format!("all({})", it.conditions.join(","))).collect();
        place.conditions.push(format!("any({})", when.join(",")));
        place.name = name.to_owned();
        let has_cases = |it: &&Attribute| it.name() != "test";
        if tests.iter().any(has_cases) && names_snapshots_by_function(item.tokens) {
            self.snapshot_tables.push(place.clone());
        }
        self.tests.push(Written { place, lines: item.lines, attribute: named.path.clone() });
    }

    fn invocation(&mut self, item: &Item, name: &str, input: &Token, mut scope: Scope) {
        match (name, &input.inside[..]) {
            ("include", [path]) => {
                if let Some(path) = path.string() {
                    let file = parent(scope.place.file.as_ref()).join(path);
                    self.file(&file, parent(&file), &scope);
                }
            }
            ("proptest", items) => self.module(items, scope),
            ("cfg_if", mut branches) => {
                while let Some(end) = branches.iter().position(|token| token.opens_with('{')) {
                    let mut heading = Vec::new();
                    for list in branches[..end].iter().filter(|token| token.opens_with('[')) {
                        item::attributes(&list.inside, &[], &mut heading);
                    }
                    let condition = heading.iter().find_map(Attribute::condition);
                    let mut taken = scope.clone();
                    taken.place.conditions.extend(condition.clone());
                    self.module(&branches[end].inside, taken);
                    scope.place.conditions.extend(condition.map(|it| format!("not({it})")));
                    branches = &branches[end + 1..];
                }
            }
            // Input that is empty or has conditions of its own may well make no test.
            (_, [first, ..]) if !mentions_cfg(&input.inside) => {
                let Some((attribute, conditions)) = self.macros.get(name).cloned() else { return };
                let mut place = scope.place;
                place.conditions.extend(conditions);
                let hint =
                    if first.text.starts_with(char::is_alphabetic) { first.text } else { ".." };
                place.name = format!("{name}!({hint})");
                self.tests.push(Written { place, lines: item.lines, attribute });
            }
            _ => {}
        }
    }
}

fn makes_tests(attribute: &Attribute) -> bool {
    TEST_ATTRIBUTES.contains(&attribute.name())
}

fn find_aliases(import: &[Token], aliases: &mut Vec<String>) {
    for words in import.windows(3) {
        if TEST_ATTRIBUTES.contains(&words[0].text) && words[1].text == "as" {
            aliases.push(words[2].text.to_owned());
        }
    }
    import.iter().for_each(|token| find_aliases(&token.inside, aliases));
}

fn mentions_cfg(tokens: &[Token]) -> bool {
    anywhere(tokens, &|rest| rest[0].text.starts_with("cfg") || rest[0].text == "rustversion")
}

/// The test attribute that every rule of a macro writes, if there is one and no `cfg` near it.
fn always_makes_tests(rules: &[Token]) -> Option<String> {
    fn written(tokens: &[Token]) -> Option<String> {
        // What a macro only defines or hands to another one may never become an item.
        // `paste!` only joins names.
        let expanded = (0..tokens.len()).filter(|&at| {
            let before = &tokens[at.saturating_sub(2)..at];
            before.iter().all(|it| it.text != "!") || before[0].text == "paste"
        });
        let in_place = |at: usize| {
            let mut found = Vec::new();
            if at > 0 && tokens[at - 1].text == "#" {
                item::attributes(&tokens[at].inside, &[], &mut found);
            }
            let test = found.into_iter().find(makes_tests);
            test.map(|it| it.path).or_else(|| written(&tokens[at].inside))
        };
        expanded.filter_map(in_place).max_by_key(|path| path != "test")
    }
    let bodies = rules.windows(2).filter(|pair| pair[0].text == ">").map(|pair| &pair[1].inside);
    let each: Option<Vec<String>> = bodies.map(|body| written(body)).collect();
    each?.into_iter().max_by_key(|path| path != "test").filter(|_| !mentions_cfg(rules))
}

/// Whether a function has an `assert_*snapshot!` with a value alone, or with redactions.
fn names_snapshots_by_function(function: &[Token]) -> bool {
    let is_unnamed = |rest: &[Token]| match rest {
        [name, bang, input, ..]
            if bang.text == "!"
                && name.text.starts_with("assert_")
                && name.text.ends_with("snapshot") =>
        {
            let mut arguments = input.inside.split(|token| token.text == ",");
            let second = arguments.nth(1).unwrap_or_default();
            let is_redactions =
                matches!(second, [only] if only.inside.iter().any(|it| it.text == "="));
            (second.is_empty() || is_redactions) && !input.inside.iter().any(|it| it.text == "@")
        }
        _ => false,
    };
    anywhere(function, &is_unnamed)
        && !anywhere(function, &|rest| rest[0].text == "allow_duplicates")
}

fn parent(file: &Path) -> PathBuf {
    file.parent().map(Path::to_owned).unwrap_or_default()
}

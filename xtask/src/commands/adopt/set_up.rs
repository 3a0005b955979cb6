//! Finding builds that tests guard with a `Once` or its kin. Those would run in each test's process.
//!
//! Such a closure is wrapped in `steadfast::once` only if all that it does is plain to see and
//! stays on disk: other tests will skip it, and would miss whatever it sets up in its process.

use super::edits::{Insertion, Original};
use super::tokens::{self, has, inside, is, is_in};
use proc_macro2::{Delimiter, TokenTree};
use std::ops::Range;

/// Strings and names that show a build.
const BUILDERS: [&str; 9] = [
    "\"cargo\"",
    "\"CARGO\"",
    "\"rustc\"",
    "\"RUSTC\"",
    "\"make\"",
    "\"cc\"",
    "\"gcc\"",
    "\"clang\"",
    "CargoBuild",
];
/// What the closure may call by path, since it changes nothing in the process.
const HARMLESS: [&str; 12] = [
    "Command",
    "CargoBuild",
    "Path",
    "PathBuf",
    "String",
    "Stdio",
    "fs",
    "Some",
    "Ok",
    "Err",
    "var",
    "var_os",
];
/// The macros that it may call.
const HARMLESS_MACROS: [&str; 13] = [
    "assert",
    "assert_eq",
    "cfg",
    "cmd",
    "concat",
    "env",
    "eprintln",
    "format",
    "option_env",
    "panic",
    "println",
    "vec",
    "dbg",
];
/// Words that show a lasting effect on the process: a write to a static, a child left running.
const LASTING: [&str; 2] = ["unsafe", "spawn"];

pub(super) struct SetUp {
    pub line: usize,
    /// Its closure, if that can be wrapped.
    closure: Option<Range<usize>>,
}

impl SetUp {
    pub(super) fn insertions(&self) -> Option<[Insertion; 2]> {
        let Range { start, end } = self.closure.clone()?;
        let opening = r#"|| steadfast::once(concat!(file!(), ":", line!()), "#;
        Some([
            Insertion { at: start, text: opening.into() },
            Insertion { at: end, text: ")".into() },
        ])
    }
}

/// The set-ups in the test code of one target, each with its file.
pub(super) fn find(files: &[Original], is_test_target: bool) -> Vec<(Original, SetUp)> {
    let trees: Vec<_> = files.iter().map(|file| tokens::of(&file.text)).collect();
    let declarations = trees.iter().flat_map(|tree| tokens::items(tree));
    let test_module = |item: &[TokenTree]| match item {
        [.., keyword, name, end] if is(keyword, "mod") && is(end, ";") => {
            tokens::is_for_tests(item).then(|| name.to_string())
        }
        _ => None,
    };
    let test_modules: Vec<_> = declarations.filter_map(test_module).collect();
    let mut all = Vec::new();
    for (file, tree) in files.iter().zip(&trees) {
        let module = file.path.with_extension("");
        let is_its = |name: &String| module.ancestors().take(2).any(|it| it.ends_with(name));
        let mut search = Search::default();
        search.visit(tree, is_test_target || test_modules.iter().any(is_its));
        all.extend(search.found.into_iter().map(|set_up| (file.clone(), set_up)));
    }
    all
}

#[derive(Default)]
struct Search {
    found: Vec<SetUp>,
    /// Whether the static that was declared last holds what `steadfast::once` can return.
    holds_a_result: bool,
}

impl Search {
    fn visit(&mut self, tokens: &[TokenTree], is_test_code: bool) {
        for item in tokens::items(tokens) {
            let is_test_code = is_test_code || tokens::is_for_tests(item);
            if has(item, &["static"]) {
                self.holds_a_result =
                    ["PathBuf", "String"].iter().any(|it| has(item, &["<", it, ">"]));
            }
            for (at, token) in item.iter().enumerate() {
                let (before, contents) = (&item[..at], inside(token));
                let ends_with =
                    |texts: &[&str]| has(&before[at.saturating_sub(texts.len())..], texts);
                let returns_nothing = ends_with(&[".", "call_once"]);
                let is_guarded = returns_nothing
                    || ends_with(&[".", "get_or_init"])
                    || ["Lazy", "LazyLock"].iter().any(|it| ends_with(&[it, ":", ":", "new"]))
                    || ends_with(&["lazy_static", "!"]);
                if !(is_test_code && is_guarded && mentions(&contents, &BUILDERS)) {
                    self.visit(&contents, is_test_code);
                } else if !mentions(&contents, &["steadfast"]) {
                    let can_wrap = (returns_nothing || self.holds_a_result) && is_plain(&contents);
                    let closure = closure(&contents).filter(|_| can_wrap);
                    self.found.push(SetUp { line: token.span().start().line, closure });
                }
            }
        }
    }
}

/// Where the closure stands that makes up a call's `arguments`.
fn closure(arguments: &[TokenTree]) -> Option<Range<usize>> {
    let opens_one = has(arguments.get(..2)?, &["|", "|"]);
    let last = arguments.iter().rfind(|token| !is(token, ","))?;
    opens_one.then(|| arguments[0].span().byte_range().start..last.span().byte_range().end)
}

fn mentions(tokens: &[TokenTree], texts: &[&str]) -> bool {
    tokens.iter().any(|token| match token {
        TokenTree::Group(_) => mentions(&inside(token), texts),
        _ => texts.contains(&&*token.to_string()),
    })
}

/// Whether it calls nothing that we cannot see into, and names no static.
fn is_plain(tokens: &[TokenTree]) -> bool {
    (0..tokens.len()).all(|at| {
        let TokenTree::Ident(word) = &tokens[at] else { return is_plain(&inside(&tokens[at])) };
        let (word, before) = (word.to_string(), &tokens[..at]);
        let is_among = |token: &TokenTree, words: &[&str]| words.iter().any(|it| is(token, it));
        match (before, &tokens[at + 1..]) {
            _ if LASTING.contains(&&*word) => false,
            (_, [dot, ..]) if is(dot, ".") && !word.contains(char::is_lowercase) => false,
            ([.., dot], _) if is(dot, ".") => true,
            _ if is_among(&tokens[at], &["if", "match", "return", "let", "in"]) => true,
            (_, [bang, TokenTree::Group(_), ..]) if is(bang, "!") => {
                HARMLESS_MACROS.contains(&&*word)
            }
            (_, [call, ..]) if is_in(call, Delimiter::Parenthesis) => {
                let owner = before.iter().rev().take(3).skip_while(|it| is(it, ":")).take(1);
                let is_a_path = before.last().is_some_and(|it| is(it, ":"));
                HARMLESS.contains(&&*word)
                    || is_a_path && owner.into_iter().any(|it| is_among(it, &HARMLESS))
            }
            _ => true,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::super::edits::inserted;
    use super::*;

    const BUILD: &str =
        r#"assert!(Command::new("cargo").arg("build").status().unwrap().success())"#;

    /// For each set-up in a library's `source`, whether it is wrapped.
    fn wrapped(source: &str) -> Vec<bool> {
        let file = |path: &str, text: String| Original { path: path.into(), text };
        let files = [
            file("src/lib.rs", "#[cfg(test)] mod checks;".into()),
            file("src/checks/mod.rs", source.replace('@', BUILD)),
            file("src/real.rs", format!("fn f() {{ ONCE.call_once(|| {BUILD}); }}")),
        ];
        find(&files, false).iter().map(|(_, set_up)| set_up.insertions().is_some()).collect()
    }

    #[test]
    fn a_plain_build_in_test_code_is_wrapped_once() {
        let source = format!("fn é() {{ ONCE.call_once(|| {{ {BUILD}; }},); }}");
        let files = [Original { path: "it.rs".into(), text: source.clone() }];
        let edited = inserted(&source, &find(&files, true)[0].1.insertions().unwrap());
        let call = format!(r#"steadfast::once(concat!(file!(), ":", line!()), || {{ {BUILD}; }})"#);
        assert_eq!(edited, format!("fn é() {{ ONCE.call_once(|| {call},); }}"));
        assert_eq!(wrapped(&edited), [false; 0]);
        let lazy = "static A: LazyLock<PathBuf> = LazyLock::new(|| { @; PathBuf::from(\"a\") });";
        assert_eq!(wrapped(lazy), [true]);
    }

    #[test]
    fn one_that_may_change_its_process_is_only_pointed_out() {
        for effect in
            ["logging()", "env::set_var(A, B)", "READY.store(true)", "unsafe {}", "set!()"]
        {
            assert_eq!(
                wrapped(&format!("fn f() {{ A.call_once(|| {{ @; {effect}; }}) }}")),
                [false]
            );
        }
        assert_eq!(wrapped("static A: OnceLock<Exe>; fn f() { A.get_or_init(|| @) }"), [false]);
        assert_eq!(wrapped("fn f() { A.call_once(|| logging()) }"), [false; 0]);
    }
}

//! The items of an expanded crate.

use super::lex::Token;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Module,
    /// A function of a module.
    Function,
    /// A function of an `impl` or a trait.
    Method,
    /// A `static` or a `const`.
    Value,
    /// A `use` or an `extern crate`. It has no name.
    Import,
    /// An `impl` of a trait, named after its type.
    TraitImpl,
    /// The constant in which rustc describes a built-in test.
    Test,
}

pub(super) struct Item<'a> {
    pub(super) kind: Kind,
    /// Such as `a::b::`, and empty in the crate root.
    pub(super) module: String,
    pub(super) name: &'a str,
    /// All that follows its name.
    pub(super) tokens: &'a [Token<'a>],
}

impl Item<'_> {
    pub(super) fn path(&self) -> String {
        format!("{}{}", self.module, self.name)
    }
}

/// Every item but those inside functions, where libtest finds no tests either.
pub(super) fn of_crate<'a>(tokens: &'a [Token<'a>]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    collect(tokens, "", Kind::Function, &mut items);
    items
}

const KEYWORDS: [&str; 12] = [
    "const",
    "crate",
    "enum",
    "fn",
    "impl",
    "macro_rules",
    "mod",
    "static",
    "struct",
    "trait",
    "type",
    "use",
];

fn collect<'a>(mut rest: &'a [Token<'a>], module: &str, function: Kind, items: &mut Vec<Item<'a>>) {
    while let Some(at) = rest.iter().position(|token| KEYWORDS.contains(&token.text)) {
        let (before, keyword, after) = (&rest[..at], rest[at].text, &rest[at + 1..]);
        if keyword == "const" && after.get(1).is_none_or(|token| token.text != ":") {
            // A `const fn`.
            rest = after;
            continue;
        }
        let may_have_a_body = !matches!(keyword, "const" | "static" | "type" | "use");
        let is_last = |token: &Token| token.text == ";" || may_have_a_body && token.opens_with('{');
        let tokens;
        (tokens, rest) =
            after.split_at(after.iter().position(is_last).map_or(after.len(), |at| at + 1));
        let tokens = &tokens[usize::from(tokens.first().is_some_and(|it| it.text == "mut"))..];
        let ([name, unnamed @ ..], [.., body]) = (tokens, tokens) else { continue };
        let mut add =
            |kind, name, tokens| items.push(Item { kind, module: module.into(), name, tokens });
        let is_marker =
            |it: &Token| it.inside.first().is_some_and(|it| it.text == "rustc_test_marker");
        match keyword {
            "fn" => add(function, name.text, unnamed),
            "const" if before.iter().any(is_marker) => add(Kind::Test, name.text, unnamed),
            "const" | "static" => add(Kind::Value, name.text, unnamed),
            "use" | "crate" => add(Kind::Import, "", tokens),
            "mod" => {
                add(Kind::Module, name.text, &[]);
                collect(&body.inside, &format!("{module}{}::", name.text), Kind::Function, items);
            }
            "impl" | "trait" => {
                let implementor = tokens.iter().skip_while(|token| token.text != "for");
                let path = implementor.take_while(|token| !matches!(token.text, "<" | "where"));
                if let Some(name) = path.filter(|token| token.is_word()).last() {
                    add(Kind::TraitImpl, name.text, &body.inside);
                }
                collect(&body.inside, module, Kind::Method, items);
            }
            _ => {}
        }
    }
}

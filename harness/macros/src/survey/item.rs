//! A module's tokens as items with attributes.

use super::lex::Token;

pub(super) struct Item<'a> {
    pub(super) attributes: Vec<Attribute<'a>>,
    /// What follows the attributes and the visibility, up to a semicolon or through a body.
    pub(super) tokens: &'a [Token<'a>],
    pub(super) lines: (u32, u32),
}

pub(super) struct Attribute<'a> {
    /// Such as `tokio::test`.
    pub(super) path: String,
    pub(super) arguments: &'a [Token<'a>],
    /// The conditions of the `cfg_attr`s that it stands in.
    pub(super) conditions: Vec<String>,
}

impl Attribute<'_> {
    pub(super) fn name(&self) -> &str {
        self.path.rsplit(':').next().unwrap_or_default()
    }

    /// What must hold for the item to exist, if this is a `cfg`.
    pub(super) fn condition(&self) -> Option<String> {
        let condition = spelt(&self.arguments.first().filter(|_| self.path == "cfg")?.inside);
        Some(format!("any(not(all({})), {condition})", self.conditions.join(",")))
    }
}

/// The module's own `#![..]` attributes, and its items.
pub(super) fn items<'a>(mut tokens: &'a [Token<'a>]) -> (Vec<Attribute<'a>>, Vec<Item<'a>>) {
    let (mut inner, mut items) = (Vec::new(), Vec::new());
    while let [hash, bang, list, rest @ ..] = tokens
        && (hash.text, bang.text) == ("#", "!")
    {
        attributes(&list.inside, &[], &mut inner);
        tokens = rest;
    }
    while let Some(first) = tokens.first() {
        let mut outer = Vec::new();
        while let [hash, list, rest @ ..] = tokens
            && hash.text == "#"
        {
            attributes(&list.inside, &[], &mut outer);
            tokens = rest;
        }
        tokens = match tokens {
            [word, scope, rest @ ..] if word.text == "pub" && scope.opens_with('(') => rest,
            [word, rest @ ..] if word.text == "pub" => rest,
            _ => tokens,
        };
        let end = tokens.iter().position(|token| token.text == ";" || token.opens_with('{'));
        let (item, rest) = tokens.split_at(end.map_or(tokens.len(), |end| end + 1));
        let lines = (first.lines.0, item.last().unwrap_or(first).lines.1);
        items.push(Item { attributes: outer, tokens: item, lines });
        tokens = rest;
    }
    (inner, items)
}

/// Reads what stands between `#[` and `]`, unfolding `cfg_attr`.
pub(super) fn attributes<'a>(
    tokens: &'a [Token<'a>],
    conditions: &[String],
    found: &mut Vec<Attribute<'a>>,
) {
    let in_path = |token: &&Token| token.text != "=" && !token.text.starts_with(['(', '[', '{']);
    let (path, arguments) = tokens.split_at(tokens.iter().take_while(in_path).count());
    let path = path.iter().map(|token| token.text).collect::<String>();
    if let ("cfg_attr", [list]) = (path.as_str(), arguments) {
        let mut parts = list.inside.split(|token| token.text == ",");
        let conditions = [conditions, &[parts.next().map(spelt).unwrap_or_default()]].concat();
        parts.for_each(|part| attributes(part, &conditions, found));
    } else if !path.is_empty() {
        let path = path.trim_start_matches(':').to_owned();
        found.push(Attribute { path, arguments, conditions: conditions.to_vec() });
    }
}

fn spelt(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text).collect::<Vec<_>>().join(" ")
}

//! Rust source as tokens, which is all that the edits need and is the same in every edition.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Empty for a file that holds no Rust tokens, such as one that `include_str!` reads.
pub(super) fn of(source: &str) -> Vec<TokenTree> {
    source.parse::<TokenStream>().into_iter().flatten().collect()
}

/// What a pair of brackets holds.
pub(super) fn inside(token: &TokenTree) -> Vec<TokenTree> {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().collect(),
        _ => Vec::new(),
    }
}

pub(super) fn is_in(token: &TokenTree, brackets: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == brackets)
}

/// Whether `token` is this word or this mark.
pub(super) fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        _ => false,
    }
}

/// Whether `tokens` hold these words and marks in a row, outside any brackets.
pub(super) fn has(tokens: &[TokenTree], texts: &[&str]) -> bool {
    tokens.windows(texts.len()).any(|row| row.iter().zip(texts).all(|(it, text)| is(it, text)))
}

/// Cuts after each `;` and `{..}`, which gives items and statements, each with its attributes.
pub(super) fn items(tokens: &[TokenTree]) -> impl DoubleEndedIterator<Item = &[TokenTree]> {
    tokens.split_inclusive(|token| is(token, ";") || is_in(token, Delimiter::Brace))
}

/// Whether an item has `#[cfg(test)]`, or `#[cfg(all(test, ..))]`.
pub(super) fn is_for_tests(item: &[TokenTree]) -> bool {
    fn needs_test(condition: &[TokenTree]) -> bool {
        match condition {
            [word] => is(word, "test"),
            [word, list] if is(word, "all") || is(word, "cfg") => {
                inside(list).split(|token| is(token, ",")).any(needs_test)
            }
            _ => false,
        }
    }
    item.windows(2).any(|pair| is(&pair[0], "#") && needs_test(&inside(&pair[1])))
}

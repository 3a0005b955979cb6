//! Source text as a tree of tokens, with comments gone and strings opaque.
//!
//! The compiler's own lexer is not used, because it would turn its complaints about the text into
//! errors of the build.

/// Deeper than any real source, and shallow enough for the compiler's stack.
const DEEPEST: usize = 200;

#[derive(Debug)]
pub(super) struct Token<'a> {
    /// All of its text, brackets and quotes included.
    pub(super) text: &'a str,
    /// What a pair of brackets holds.
    pub(super) inside: Vec<Token<'a>>,
}

impl Token<'_> {
    pub(super) fn opens_with(&self, bracket: char) -> bool {
        self.text.starts_with(bracket)
    }

    pub(super) fn is_word(&self) -> bool {
        self.text.starts_with(|first: char| first.is_alphabetic() || first == '_')
    }
}

/// Whether `test` holds for the tokens from some place on, at any depth.
pub(super) fn anywhere(tokens: &[Token], test: &impl Fn(&[Token]) -> bool) -> bool {
    (0..tokens.len()).any(|at| test(&tokens[at..]) || anywhere(&tokens[at].inside, test))
}

pub(super) fn lex(source: &str) -> Vec<Token<'_>> {
    Lexer { source, at: 0 }.until_closed(0)
}

struct Lexer<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    fn until_closed(&mut self, depth: usize) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        while let Some(first) = self.source[self.at..].chars().next() {
            let (start, rest) = (self.at, &self.source[self.at..]);
            if let Some(length) = blank(rest) {
                self.at += length;
                continue;
            }
            self.at += length(rest, first);
            let inside = match first {
                '(' | '[' | '{' if depth < DEEPEST => self.until_closed(depth + 1),
                ')' | ']' | '}' if depth > 0 => break,
                _ => Vec::new(),
            };
            let text = &self.source[start..self.at];
            tokens.push(Token { text, inside });
        }
        tokens
    }
}

/// The length of the space or comment that opens `text`.
fn blank(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    if !text.starts_with("/*") {
        return Some(text.len() - text.trim_start().len()).filter(|&length| length > 0);
    }
    let (mut at, mut open) = (2, 1);
    while open > 0 && at < text.len() {
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => (at, open) = (at + 2, open + 1),
            [b'*', b'/', ..] => (at, open) = (at + 2, open - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

fn length(text: &str, first: char) -> usize {
    let word =
        |text: &str| text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    match first {
        '"' => quoted(text, b'"'),
        // A lifetime has no closing quote.
        '\'' if text[1..].starts_with('\\') || text.chars().nth(2) == Some('\'') => {
            quoted(text, b'\'')
        }
        _ => match text.split_at(word(text)) {
            ("", _) => first.len_utf8(),
            (prefix @ ("r" | "br" | "cr"), rest) if rest.starts_with(['"', '#']) => {
                prefix.len() + raw_string(rest).unwrap_or_else(|| 1 + word(&rest[1..]))
            }
            (word, _) => word.len(),
        },
    }
}

fn quoted(text: &str, quote: u8) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.as_bytes().get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == quote {
            return at;
        }
    }
    text.len()
}

/// The length of `#"..."#` with any number of hashes. `None` for the `#name` of a raw identifier.
fn raw_string(text: &str) -> Option<usize> {
    let content = text.trim_start_matches('#').strip_prefix('"')?;
    let opening = text.len() - content.len();
    let closing = format!("\"{}", &text[..opening - 1]);
    Some(content.find(&closing).map_or(text.len(), |end| opening + end + closing.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn seeded() -> ProptestConfig {
        ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        }
    }

    /// Pieces that each hide `hidden`, or hold a stray quote or bracket.
    const PIECES: [&str; 13] = [
        "// hidden \" {\n",
        "/* hidden /* ' */ hidden } */",
        r#""hidden \" hidden \\""#,
        r###"r##"hidden "# hidden \"##"###,
        r#"br"hidden\""#,
        "'\"'",
        r"'\''",
        "'{'",
        "b'}'",
        "&'a r#type",
        "'é'",
        "(x)",
        "\n",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_is_taken(source in r##"[rbc#"'\\/*{}()\[\] \néx]{0,40}"##) {
            let is_part = |rest: &[Token]| source.contains(rest[0].text);
            prop_assert!(!anywhere(&lex(&source), &|rest| !is_part(rest)));
        }

        #[test]
        fn comments_and_literals_hide_their_text_and_nothing_else(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..12),
        ) {
            let source = pieces.join(" ") + " seen";
            let tokens = lex(&source);
            prop_assert!(!anywhere(&tokens, &|rest| rest[0].text == "hidden"));
            prop_assert_eq!(tokens.last().unwrap().text, "seen");
        }
    }
}

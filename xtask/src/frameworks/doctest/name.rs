//! rustdoc's name for a doctest: `src/lib.rs - Parser::new (line 12)`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Name {
    whole: String,
    /// Where ` (line 12)` starts.
    end: usize,
    line: u32,
}

impl Name {
    pub(super) fn parse(text: &str) -> Option<Name> {
        let (item, line) = text.strip_suffix(')')?.rsplit_once(" (line ")?;
        Some(Name { whole: text.to_owned(), end: item.len(), line: line.parse().ok()? })
    }

    pub(super) fn as_str(&self) -> &str {
        &self.whole
    }

    /// The file and the path of what it documents.
    pub(super) fn item(&self) -> &str {
        &self.whole[..self.end]
    }

    pub(super) fn file(&self) -> &str {
        self.whole.rsplit_once(" - ").map_or("", |(file, _)| file)
    }

    pub(super) fn line(&self) -> u32 {
        self.line
    }

    /// The word of it that the fewest of `all` have. rustdoc splits a filter at spaces.
    pub(super) fn filter(&self, all: &[Name]) -> &str {
        let words = self.whole.split_whitespace().filter(|word| !word.starts_with('-'));
        let matches = |word: &&str| all.iter().filter(|name| name.whole.contains(word)).count();
        // Of equals, the item's path outlasts the line's number.
        words.min_by_key(matches).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_a_file_an_item_and_a_word_that_picks_it() {
        let all =
            ["my src/a.rs - (line 1)", "my src/a.rs - f (line 11)", "b.rs - T<A>::g (line 1)"];
        let all = all.map(|name| Name::parse(name).unwrap());
        assert_eq!(all.each_ref().map(Name::file), ["my src/a.rs", "my src/a.rs", "b.rs"]);
        assert_eq!((all[1].item(), all[1].line()), ("my src/a.rs - f", 11));
        assert_eq!(all.each_ref().map(|name| name.filter(&all)), ["my", "f", "b.rs"]);
        assert_eq!(Name::parse("tests::plain"), None);
    }
}

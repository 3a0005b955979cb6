//! Typed values out of TOML, with every mistake tied to its line.

use std::fmt;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(super) type Value<'a> = Spanned<DeValue<'a>>;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mistake {
    pub line: usize,
    pub message: String,
    /// The line itself.
    pub text: String,
}

/// A file's text, and what is wrong with it so far. A getter that gives nothing has noted why.
pub(super) struct Source<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
    pub mistakes: Vec<Mistake>,
}

impl<'a> Source<'a> {
    pub(super) fn new(text: &'a str) -> Source<'a> {
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Source { text, line_ends, mistakes: Vec::new() }
    }

    pub(super) fn line(&self, span: Range<usize>) -> usize {
        self.line_ends.partition_point(|&end| end < span.start) + 1
    }

    pub(super) fn refuse<T>(&mut self, span: Range<usize>, why: impl Into<String>) -> Option<T> {
        self.note(span, why);
        None
    }

    pub(super) fn note(&mut self, span: Range<usize>, why: impl Into<String>) {
        let line = self.line(span);
        let text = self.text.lines().nth(line - 1).unwrap_or_default().to_owned();
        self.mistakes.push(Mistake { line, message: why.into(), text });
    }

    pub(super) fn parse(&mut self) -> Option<DeTable<'a>> {
        let error = match DeTable::parse(self.text) {
            Ok(table) => return Some(table.into_inner()),
            Err(error) => error,
        };
        let span = error.span().unwrap_or(0..0);
        let line = self.text.lines().nth(self.line(span.clone()) - 1).unwrap_or_default();
        let value = line.split_once('=').map_or("", |(_, value)| value.trim());
        let hint = if line.contains(['“', '”', '‘', '’']) {
            "; write straight quotes (\")"
        } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
            "; this line has a special space, so type it again"
        } else if line.trim_start().starts_with("```") {
            "; remove this Markdown fence, and the one that closes it"
        } else if line.contains('\r') {
            "; save the file with LF or CRLF line ends"
        } else if error.message().contains("duplicate") {
            "; keep one of the two, and start each entry of a list with its own [[header]]"
        } else if value.starts_with(char::is_alphanumeric) {
            "; text, ids and lengths of time go in quotes"
        } else {
            ""
        };
        self.refuse(span, format!("this is not TOML: {}{hint}", error.message().trim()))
    }

    fn mistyped<T>(&mut self, key: &str, value: &Value, wanted: &str) -> Option<T> {
        let found = value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.refuse(value.span(), format!("`{key}` is {article} {found}; it must be {wanted}"))
    }

    /// `wanted` says, with an example, what the text is for.
    pub(super) fn text(&mut self, key: &str, value: &Value, wanted: &str) -> Option<String> {
        match value.get_ref().as_str() {
            Some(text) if text.contains('\0') => {
                self.refuse(value.span(), format!("`{key}` has a NUL character; remove it"))
            }
            Some(text) => Some(text.to_owned()),
            None => self.mistyped(key, value, wanted),
        }
    }

    /// Text that says something, without the spaces around it.
    pub(super) fn words(&mut self, key: &str, value: &Value, wanted: &str) -> Option<String> {
        match self.text(key, value, wanted)?.trim() {
            "" => self.refuse(value.span(), format!("`{key}` is empty; it must be {wanted}")),
            words => Some(words.to_owned()),
        }
    }

    pub(super) fn number(&mut self, key: &str, value: &Value, least: u64) -> Option<u64> {
        let wanted = format!("a whole number from {least}, without quotes");
        let Some(digits) = value.get_ref().as_integer() else {
            return self.mistyped(key, value, &wanted);
        };
        match u64::from_str_radix(digits.as_str(), digits.radix()) {
            Ok(number) if number >= least => Some(number),
            _ => self.refuse(value.span(), format!("`{key}` is out of range; it must be {wanted}")),
        }
    }

    pub(super) fn texts(&mut self, key: &str, list: &Value, example: &str) -> Vec<Spanned<String>> {
        let wanted = format!("a list of strings, such as {example}");
        let Some(items) = list.get_ref().as_array() else {
            return self.mistyped(key, list, &wanted).unwrap_or_default();
        };
        let text = |item: &Value| {
            let text = self.text(&format!("{key}[…]"), item, "a string, in quotes")?;
            Some(Spanned::new(item.span(), text))
        };
        items.iter().filter_map(text).collect()
    }

    pub(super) fn table<'v, 'i>(
        &mut self,
        key: &str,
        value: &'v Value<'i>,
        wanted: &str,
    ) -> Option<&'v DeTable<'i>> {
        value.get_ref().as_table().or_else(|| self.mistyped(key, value, wanted))
    }

    pub(super) fn entries<'v, 'i>(
        &mut self,
        key: &str,
        list: &'v Value<'i>,
    ) -> Vec<Spanned<&'v DeTable<'i>>> {
        let wanted = format!("a list of tables: start each with [[{key}]], in double brackets");
        let Some(items) = list.get_ref().as_array() else {
            return self.mistyped(key, list, &wanted).unwrap_or_default();
        };
        let entry = |item: &'v Value<'i>| {
            let wanted = format!("a table: start it with [[{key}]]");
            Some(Spanned::new(item.span(), self.table(&format!("{key}[…]"), item, &wanted)?))
        };
        items.iter().filter_map(entry).collect()
    }

    pub(super) fn unknown(&mut self, span: Range<usize>, what: &str, name: &str, known: &[&str]) {
        let plain = name.trim().to_lowercase().replace('_', "-");
        let likeness = |other: &str| strsim::jaro(&plain, other);
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        // Below this, the suggestions are words that merely share some letters.
        let fix = match nearest.filter(|nearest| likeness(nearest) > 0.75) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("choose from {}", known.join(", ")),
        };
        self.note(span, format!("unknown {what} `{}`; {fix}", name.escape_debug()));
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mistake { line, message, text } = self;
        // Enough to know the line by, should the file be one long line.
        let text: String = text.chars().take(120).collect();
        write!(f, "{line}: {message}\n  line {line} | {}", text.replace(char::is_control, " "))
    }
}

//! Mistakes in the settings, each with its line, its cause and its fix.

use super::file::{EMPTY, wanted};
use std::fmt;
use toml::de::{DeTable, DeValue, Error};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mistake {
    pub line: usize,
    pub message: String,
    /// The line itself.
    pub text: String,
}

pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.get(..offset).unwrap_or(text).matches('\n').count()
}

impl Mistake {
    pub(super) fn new(text: &str, offset: usize, message: String) -> Mistake {
        let line = line_at(text, offset);
        Mistake { line, message, text: text.lines().nth(line - 1).unwrap_or_default().into() }
    }
}

fn offset(error: &Error) -> usize {
    error.span().map_or(0, |span| span.start)
}

pub(super) fn in_syntax(text: &str, error: &Error) -> Mistake {
    let mistake = Mistake::new(text, offset(error), String::new());
    let line = &mistake.text;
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
    Mistake { message: format!("this is not TOML: {}{hint}", error.message().trim()), ..mistake }
}

/// Puts serde's message, which speaks of Rust's types, in the file's terms.
pub(super) fn in_value(text: &str, table: &DeTable, error: &Error) -> Mistake {
    let (at, message) = (offset(error), error.message());
    // As in "unknown field `a`, expected one of `b`, `c`".
    let (problem, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let named = |start| problem.strip_prefix(start)?.strip_suffix('`');
    let (key, found, must_be) = key_at(table, at).unwrap_or_default();
    let is = |what: &str| format!("`{key}` is {what}; it must be {must_be}");
    let message = if let Some(name) = named("unknown field `") {
        // A default that was added at the file's end lands in the last entry.
        match DEFAULTS.contains(&name) {
            true => format!("`{name}` is inside an entry here; move it above the first [[header]]"),
            false => unknown("key", name, &known),
        }
    } else if let Some(name) = named("unknown variant `") {
        unknown("family", name, &known)
    } else if let Some(name) = named("missing field `") {
        format!(r#"this entry has no {name}; add `{name} = "…"`: {}"#, wanted(name))
    } else if problem == EMPTY {
        is(EMPTY)
    } else if found == "an integer" && must_be.contains("whole number") {
        is("out of range")
    } else if problem.starts_with("invalid ") || problem.starts_with("wanted ") {
        is(&found)
    } else {
        message.into()
    };
    Mistake::new(text, at, message)
}

const DEFAULTS: [&str; 8] =
    ["format", "budget", "timeout", "tolerance", "jobs", "seed", "only", "without"];

/// The innermost key whose value, or an item of it, starts at `offset`, with what the value is and
/// what it must be.
fn key_at<'a>(table: &'a DeTable, offset: usize) -> Option<(&'a str, String, &'static str)> {
    let kind = |value: &DeValue| match value.type_str() {
        kind if kind.starts_with(['a', 'i']) => format!("an {kind}"),
        kind => format!("a {kind}"),
    };
    table.iter().find_map(|(key, value)| {
        let key: &str = key.get_ref();
        let mut items = value.get_ref().as_array().into_iter().flat_map(|items| items.iter());
        let mut values = std::iter::once(value).chain(items.clone());
        let found = match values.find_map(|value| key_at(value.get_ref().as_table()?, offset)) {
            // A variable may have the name of a key.
            Some((variable, found, _)) if key == "env" => {
                return Some((variable, found, wanted("")));
            }
            Some(inner) => return Some(inner),
            None if value.span().start == offset => kind(value.get_ref()),
            None => {
                let item = items.find(|item| item.span().start == offset)?;
                format!("a list with {} in it", kind(item.get_ref()))
            }
        };
        Some((key, found, wanted(key)))
    })
}

pub(super) fn unknown(what: &str, name: &str, known: &[impl AsRef<str>]) -> String {
    /// Jaro similarity below which suggestions are words that merely share some letters.
    const ALIKE: f64 = 0.75;
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let plain = name.trim().to_lowercase().replace('_', "-");
    let likeness = |other: &str| strsim::jaro(&plain, other);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let fix = match nearest.filter(|nearest| likeness(nearest) > ALIKE) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("choose from {}", known.join(", ")),
    };
    format!("unknown {what} `{}`; {fix}", name.escape_debug())
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mistake { line, message, text } = self;
        // Enough to know the line by, should the file be one long line.
        let text: String = text.chars().take(120).collect();
        write!(f, "{line}: {message}\n  line {line} | {}", text.replace(char::is_control, " "))
    }
}

//! Lines of source in plain text, laid out as rustc does.

use crate::model::{Excerpt, Failure, Origin};

/// How much of an excerpt is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    MarkedLine,
    Whole,
}

/// The lines at which a test failed.
pub(super) fn of_failure(failure: &Failure, span: Span) -> Vec<String> {
    failure.excerpts.iter().flat_map(|excerpt| draw(excerpt, "it fails here", span)).collect()
}

pub(super) fn of_origin(origin: &Origin, span: Span) -> Vec<String> {
    draw(&origin.source, &origin.label, span)
}

/// The place, then the lines behind a gutter, with `label` under the marked one.
pub(super) fn draw(source: &Excerpt, label: &str, span: Span) -> Vec<String> {
    let Excerpt { file, line, excerpt } = source;
    let is_marked = |number: u32| Some(number) == *line;
    let shown = excerpt.iter().filter(|(number, _)| span == Span::Whole || is_marked(*number));
    let shown = shown.map(|(number, text)| (*number, text.trim_end().replace('\t', "    ")));
    let mut shown: Vec<_> = shown.skip_while(|(_, text)| text.is_empty()).collect();
    while shown.pop_if(|(_, text)| text.is_empty()).is_some() {}

    let indent_of = |text: &str| text.len() - text.trim_start_matches(' ').len();
    let filled = shown.iter().filter(|(_, text)| !text.is_empty());
    let margin = filled.map(|(_, text)| indent_of(text)).min().unwrap_or(0);
    let width = shown.last().map_or(1, |(number, _)| number.to_string().len());

    let place = line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"));
    let has_mark = shown.iter().any(|(number, _)| is_marked(*number));
    let said = if has_mark { String::new() } else { format!(": {label}") };
    let mut lines = vec![format!("{:width$}--> {place}{said}", "")];
    for (number, text) in &shown {
        let text = text.get(margin..).unwrap_or_default();
        lines.push(format!("{number:>width$} | {text}").trim_end().to_owned());
        if is_marked(*number) {
            let indent = indent_of(text);
            let carets = "^".repeat(text.chars().count() - indent);
            lines.push(format!("{:width$} | {:indent$}{carets} {label}", "", ""));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marked_line_is_underlined_behind_a_gutter() {
        let text = "\n".repeat(8) + "\tif é {\n\t\tassert!(é);\n\n";
        let excerpt = Excerpt::of("it.rs".into(), Some(10), &text);
        let whole =
            ["  --> it.rs:10", " 9 | if é {", "10 |     assert!(é);", "   |     ^^^^^^^^^^^ here"];
        assert_eq!(draw(&excerpt, "here", Span::Whole), whole);
        let marked = ["  --> it.rs:10", "10 | assert!(é);", "   | ^^^^^^^^^^^ here"];
        assert_eq!(draw(&excerpt, "here", Span::MarkedLine), marked);
    }

    #[test]
    fn with_no_marked_line_the_label_follows_the_place() {
        let script = Excerpt::of("sh -c".into(), None, "touch a");
        assert_eq!(draw(&script, "here", Span::Whole), [" --> sh -c: here", "1 | touch a"]);
    }
}

//! Lines of source in plain text, laid out as rustc does.

use crate::model::{Excerpt, Failure, Origin};

/// How much of an excerpt is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    MarkedLine,
    Whole,
}

/// The lines at which a test failed, the test's own first, and then the line on which the trigger
/// acts. A line that is both is drawn once.
pub(super) fn of_failure(failure: &Failure, origin: Option<&Origin>, span: Span) -> Vec<String> {
    let mut marked: Vec<(&Excerpt, String)> = Vec::new();
    for excerpt in &failure.excerpts {
        let is_own = failure.test_line.as_ref().is_some_and(|place| excerpt.is_at(place));
        marked.push((
            excerpt,
            if is_own { "the test calls it here" } else { "it fails here" }.into(),
        ));
    }
    if let Some(Origin { label, source }) = origin {
        match marked.iter_mut().find(|(it, _)| (&it.file, it.line) == (&source.file, source.line)) {
            Some((_, said)) => *said += &format!("; {label}"),
            None => marked.push((source, label.clone())),
        }
    }
    marked.iter().flat_map(|(excerpt, label)| draw(excerpt, label, span)).collect()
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
    fn the_tests_own_line_comes_first_and_no_line_comes_twice() {
        let place = |line| Some(crate::model::Location { file: "it.rs".into(), line });
        let at = |line| Excerpt::of("it.rs".into(), Some(line), "a\nb");
        let (location, test_line, excerpts) = (place(1), place(2), vec![at(2), at(1)]);
        let failure = Failure { location, test_line, excerpts, ..Failure::default() };
        let origin = Origin { label: "drawn here".into(), source: at(1) };
        assert_eq!(
            of_failure(&failure, Some(&origin), Span::MarkedLine).join("\n"),
            " --> it.rs:2\n2 | b\n  | ^ the test calls it here\n \
             --> it.rs:1\n1 | a\n  | ^ it fails here; drawn here"
        );
    }

    #[test]
    fn with_no_marked_line_the_label_follows_the_place() {
        let script = Excerpt::of("sh -c".into(), None, "touch a");
        assert_eq!(draw(&script, "here", Span::Whole), [" --> sh -c: here", "1 | touch a"]);
    }
}

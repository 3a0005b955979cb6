//! Lines of source in plain text, laid out as rustc does.

use crate::model::{Excerpt, Failure, Finding};
use std::collections::BTreeMap;

/// How much of an excerpt is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    MarkedLine,
    Whole,
}

/// An excerpt, and what happens on its line.
type Marked<'a> = (&'a Excerpt, &'a str);

/// The lines at which a test failed, and at which the trigger of its finding acts: one listing for
/// each file, with that of the test's own line first.
pub(super) fn draw(failure: &Failure, finding: Option<&Finding>, span: Span) -> Vec<String> {
    let mut marked: Vec<Marked> = Vec::new();
    for excerpt in &failure.excerpts {
        let is_own = failure.test_line.as_ref().is_some_and(|place| excerpt.is_at(place));
        marked.push((excerpt, if is_own { "the test calls it here" } else { "it fails here" }));
    }
    if let Some(Finding { race, origin, .. }) = finding {
        marked.extend(race.iter().flat_map(|it| &it.source).map(|held| (held, "paused here")));
        marked.extend(origin.iter().map(|it| (&it.source, it.label.as_str())));
    }
    let mut lines = Vec::new();
    while let Some(&(first, _)) = marked.first() {
        let of_file: Vec<_> = marked.extract_if(.., |(it, _)| it.file == first.file).collect();
        lines.extend(listing(&of_file, span));
    }
    lines
}

/// The first place, then the lines behind a gutter, with a label under each marked one.
fn listing(marked: &[Marked], span: Span) -> Vec<String> {
    let label_at = |number: u32| {
        let labels = marked.iter().filter(|(it, _)| it.line == Some(number));
        Some(labels.map(|(_, label)| *label).collect::<Vec<_>>().join("; "))
            .filter(|it| !it.is_empty())
    };
    let all = marked.iter().flat_map(|(it, _)| &it.excerpt);
    let wanted = all.filter(|(number, _)| span == Span::Whole || label_at(*number).is_some());
    let rows: BTreeMap<u32, String> =
        wanted.map(|(number, text)| (*number, text.trim_end().replace('\t', "    "))).collect();
    let is_at_a_gap = |number: u32| {
        [number.wrapping_sub(1), number.wrapping_add(1)].iter().any(|next| !rows.contains_key(next))
    };
    let rows: Vec<_> =
        rows.iter().filter(|(n, text)| !(text.is_empty() && is_at_a_gap(**n))).collect();

    let indent_of = |text: &str| text.len() - text.trim_start_matches(' ').len();
    let filled = rows.iter().filter(|(_, text)| !text.is_empty());
    let margin = filled.map(|(_, text)| indent_of(text)).min().unwrap_or(0);
    let width = rows.last().map_or(1, |(number, _)| number.to_string().len());

    let (Excerpt { file, line, .. }, label) = marked[0];
    let place = line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"));
    let has_mark = rows.iter().any(|(number, _)| Some(**number) == *line);
    let said = if has_mark { String::new() } else { format!(": {label}") };
    let mut lines = vec![format!("{:width$}--> {place}{said}", "")];
    for (at, &(&number, text)) in rows.iter().enumerate() {
        lines.extend((at > 0 && rows[at - 1].0 + 1 < number).then(|| "...".to_owned()));
        let text = text.get(margin..).unwrap_or_default();
        lines.push(format!("{number:>width$} | {text}").trim_end().to_owned());
        if let Some(label) = label_at(number) {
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
    use crate::model::sample::flaky;
    use crate::model::{Kind, Location, Origin};

    #[test]
    fn the_marked_line_is_underlined_behind_a_gutter() {
        let text = "a\n".repeat(6) + "\n\tif é {\n\n\t\tassert!(é);\n\n";
        let marked = [(&Excerpt::of("it.rs".into(), Some(10), &text), "here")];
        let whole = [
            "  --> it.rs:10",
            " 8 | if é {",
            " 9 |",
            "10 |     assert!(é);",
            "   |     ^^^^^^^^^^^ here",
        ];
        assert_eq!(listing(&marked, Span::Whole), whole);
        let brief = ["  --> it.rs:10", "10 | assert!(é);", "   | ^^^^^^^^^^^ here"];
        assert_eq!(listing(&marked, Span::MarkedLine), brief);
    }

    #[test]
    fn a_file_is_listed_once_under_the_tests_own_line() {
        let place = |line| Some(Location { file: "it.rs".into(), line });
        let at = |line| Excerpt::of("it.rs".into(), Some(line), "a\nb\nc");
        let (location, test_line, excerpts) = (place(1), place(3), vec![at(3), at(1)]);
        let failure = Failure { location, test_line, excerpts, ..Failure::default() };
        let mut finding = flaky("a", Kind::Random, "chance").findings.remove(0);
        finding.origin = Some(Origin { label: "drawn here".into(), source: at(1) });
        let lines = [
            " --> it.rs:3",
            "1 | a",
            "  | ^ it fails here; drawn here",
            "...",
            "3 | c",
            "  | ^ the test calls it here",
        ];
        assert_eq!(draw(&failure, Some(&finding), Span::MarkedLine), lines);
        assert_eq!(draw(&failure, Some(&finding), Span::Whole)[3], "2 | b");
    }

    #[test]
    fn with_no_marked_line_the_label_follows_the_place() {
        let script = Excerpt::of("sh -c".into(), None, "touch a");
        assert_eq!(listing(&[(&script, "here")], Span::Whole), [" --> sh -c: here", "1 | touch a"]);
    }
}

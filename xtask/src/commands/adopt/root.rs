//! The lines that hand a target to the runner, and their place in its root file.

use super::edits::Insertion;
use super::tokens::{self, has, is, is_in};
use proc_macro2::{Delimiter, TokenTree};

pub(super) fn is_adopted(source: &str) -> bool {
    has(&tokens::of(source), &["steadfast", ":", ":", "main", "!"])
}

/// Whether it has a `#![cfg(..)]`, and so may have tests on other systems or with other features.
pub(super) fn is_conditional(source: &str) -> bool {
    let is_cfg = |brackets| tokens::inside(brackets).first().is_some_and(|it| is(it, "cfg"));
    tokens::of(source).windows(3).any(|row| has(row, &["#", "!"]) && is_cfg(&row[2]))
}

/// The lines go at the end, so that doctests keep the line numbers in their names. But nothing may
/// follow an inline module of tests, says clippy.
///
/// `is_test_target` tells that the file is only ever built as a test. `takes_the_attribute` makes
/// `#[test]` ours, so that such tests are forked and not started anew.
pub(super) fn insertion(
    source: &str,
    is_test_target: bool,
    takes_the_attribute: bool,
) -> Insertion {
    let cfg = if is_test_target { "" } else { "#[cfg(test)]\n" };
    let mut lines = format!("{cfg}steadfast::main!();\n");
    if takes_the_attribute {
        lines = format!("{cfg}#[macro_use(test)]\nextern crate steadfast;\n{lines}");
    }
    let all = tokens::of(source);
    let is_inline_tests = |item: &&[TokenTree]| {
        has(item, &["mod"])
            && tokens::is_for_tests(item)
            && item.last().is_some_and(|last| is_in(last, Delimiter::Brace))
    };
    let trailing = tokens::items(&all).rev().take_while(is_inline_tests).map(<[_]>::len);
    let mut first = all.len() - trailing.sum::<usize>();
    // Inner attributes stay in front.
    while all.get(first..first + 2).is_some_and(|row| has(row, &["#", "!"])) {
        first += 3;
    }
    let Some(module) = all.get(first) else { return Insertion::paragraph(source, &lines) };
    let Some(last) = all[..first].last() else { return Insertion::paragraph(source, &lines) };
    // A line comment's span may take in the line break.
    let end = source[..last.span().byte_range().end].trim_end().len();
    let gap = &source[end..module.span().byte_range().start];
    match gap.split_once('\n') {
        Some((rest, _)) if !rest.contains("/*") => {
            Insertion::below(source, end, &format!("\n{lines}"))
        }
        _ => Insertion::paragraph(source, &lines),
    }
}

#[cfg(test)]
mod tests {
    use super::super::edits::inserted;
    use super::*;

    #[test]
    fn the_line_goes_last_but_for_inline_tests_and_nothing_else_changes() {
        // `@` stands for the line, and what is between `<` and `>` is new.
        for expected in [
            "#![cfg(unix)]\nfn é() {}\n<\n@\n>",
            "fn f() {} // open<\n\n@\n>",
            "#[cfg(test)]\nmod tests;\n\n<@\n>",
            "const É: u8 = 1; // é\n<\n@\n>\n// Why.\n/// Docs.\n#[cfg(test)]\nmod tests {}\n",
            "//! Docs.\n<\n@\n>#[cfg(all(test, unix))] mod a {}\n#[cfg(test)] mod b {}",
            "fn f() {} /* a\nb */\n#[cfg(test)] mod tests {}\n<\n@\n>",
            "fn f() {}\n#[cfg(not(test))] mod real {}\n<\n@\n>",
        ] {
            let windows = format!("\u{feff}//\n{expected}").replace('\n', "\r\n");
            for expected in [expected, &windows] {
                let old: String = expected.split(['<', '>']).step_by(2).collect();
                let new = expected.replace(['<', '>'], "").replace('@', "steadfast::main!();");
                assert_eq!(inserted(&old, [&insertion(&old, true, false)]), new);
                assert!(is_adopted(&new) && !is_adopted(&old));
            }
        }
    }

    #[test]
    fn a_mention_is_no_adoption() {
        assert!(!is_adopted("// steadfast::main!();\nconst A: &str = \"steadfast::main!\";"));
    }
}

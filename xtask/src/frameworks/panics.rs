//! Which of the panics in a run's output failed the test.

use crate::model::Location;

/// Panics that only pass on an earlier one.
const ECHOES: [&str; 4] =
    ["a scoped thread panicked", "Any { .. }", "PoisonError", "in a function that cannot unwind"];

/// The runtime's last words after a `Drop` has panicked while another panic unwound.
const IN_CLEANUP: &str = "panic in a destructor during cleanup";

/// A longer message is a dump, and the output has it.
const MESSAGE_LINES: usize = 8;

pub(super) struct Panic<'a> {
    thread: &'a str,
    pub message: String,
    pub location: Location,
}

/// The last one that is no consequence of another. Earlier ones may have been caught.
pub(super) fn fatal(output: &str) -> Option<Panic<'_>> {
    let mut panics: Vec<Panic> = Vec::new();
    for panic in all(output) {
        if panic.message.starts_with(IN_CLEANUP) {
            let mut own = (0..panics.len()).rev().filter(|&at| panics[at].thread == panic.thread);
            if let (Some(of_drop), Some(_)) = (own.next(), own.next()) {
                panics.remove(of_drop);
                continue;
            }
        }
        panics.push(panic);
    }
    // Once the test's own thread has failed, its helpers lose their peers and panic too.
    let own = panics.iter().rposition(|it| is_test(it.thread) || it.thread == "main");
    let (until_own, _) = panics.split_at(own.map_or(panics.len(), |at| at + 1));
    let is_cause = |it: &Panic| !ECHOES.iter().any(|echo| it.message.contains(echo));
    let at = until_own.iter().rposition(is_cause).or_else(|| panics.iter().position(is_cause));
    panics.into_iter().nth(at.unwrap_or(0))
}

/// The name in `thread 'NAME' panicked` or `thread 'NAME' (7) has overflowed its stack`.
pub(super) fn thread_in(line: &str) -> Option<&str> {
    let (name, rest) = line.split_once("thread '")?.1.split_once("' ")?;
    (rest.contains("panicked at ") || rest.contains("has overflowed its stack")).then_some(name)
}

/// Whether a thread's name can be that of a test function.
pub(super) fn is_test(thread: &str) -> bool {
    let is_path = thread.chars().all(|c| c.is_alphanumeric() || "_:#".contains(c));
    is_path && !["main", "rustc"].contains(&thread)
}

/// Each is `thread 'NAME' (7) panicked at src/lib.rs:3:5:` and the lines after it.
fn all(output: &str) -> impl Iterator<Item = Panic<'_>> {
    const MARK: &str = " panicked at ";
    output.split_inclusive(MARK).zip(output.split(MARK).skip(1)).filter_map(|(before, after)| {
        let mut lines = after.lines();
        let mut place = lines.next()?.strip_suffix(':')?.rsplitn(3, ':').skip(1);
        let (line, file) = (place.next()?.parse().ok()?, place.next()?.to_owned());
        let ends = ["note: run with", "stack backtrace:", "thread '"];
        let message = lines
            .skip_while(|line| line.is_empty())
            .take_while(|line| !line.is_empty() && !ends.iter().any(|end| line.starts_with(end)));
        Some(Panic {
            thread: before.lines().last().and_then(thread_in).unwrap_or("<unnamed>"),
            message: message.take(MESSAGE_LINES).collect::<Vec<_>>().join("\n"),
            location: Location { file, line },
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The message of the fatal one, among panics that are each a thread and a message.
    fn among(panics: &[(&str, &str)]) -> String {
        let printed = |(thread, message): &(&str, &str)| {
            format!("\nthread '{thread}' (7) panicked at t.rs:1:1:\n{message}\n")
        };
        fatal(&panics.iter().map(printed).collect::<String>()).unwrap().message
    }

    #[test]
    fn a_helper_that_panics_after_the_test_has_failed_is_not_the_failure() {
        for own in ["a::t", "main"] {
            for helper in ["<unnamed>", "tokio-runtime-worker"] {
                assert_eq!(among(&[(own, "too late"), (helper, "BrokenPipe")]), "too late");
            }
        }
    }

    #[test]
    fn a_panic_that_the_test_caught_or_only_passes_on_is_not_the_failure() {
        assert_eq!(among(&[("t", "caught"), ("t", "wrong")]), "wrong");
        let joined = [("<unnamed>", "wrong"), ("t", "Any { .. }"), ("<unnamed>", "BrokenPipe")];
        assert_eq!(among(&joined), "wrong");
        assert_eq!(among(&[("t", "PoisonError")]), "PoisonError");
    }

    #[test]
    fn a_drop_that_panics_during_unwinding_does_not_hide_the_first_panic() {
        let panics = [("t", "caught"), ("t", "wrong"), ("t", "no directory"), ("t", IN_CLEANUP)];
        assert_eq!(among(&panics), "wrong");
    }
}

//! The message and the line in what a failed test printed.

use super::escapes;
use super::panics::{self, Panic};
use crate::model::Failure;
use crate::util::secrets::mask_whole;

/// How much of each end of the output a report keeps.
const KEPT: usize = 8 * 1024;

/// A longer message is a dump, and the output has it.
const MESSAGE_BYTES: usize = 1000;

/// The failure that `output` shows; `ending` says how the run ended, for when it shows none.
pub(super) fn read(output: &str, ending: &str) -> Failure {
    // A secret is recognised best while it is whole.
    let plain = escapes::strip(&mask_whole(output));
    let stated = || {
        let starts = ["Error: ", "error: ", "note: test did not panic", "fatal runtime error"];
        plain.lines().rfind(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    match panics::fatal(&plain) {
        Some(Panic { message, location, .. }) => {
            Failure { location: Some(location), ..plain_failure(&message, output) }
        }
        None => plain_failure(stated().unwrap_or(ending), output),
    }
}

/// A failure that the hunt saw for itself.
pub(crate) fn plain_failure(message: &str, output: &str) -> Failure {
    let (message, output) = (&mask_whole(message), &mask_whole(output));
    let message = message[..boundary(message, MESSAGE_BYTES)].to_owned();
    if output.len() <= 2 * KEPT {
        return Failure { message, output: output.to_owned(), ..Failure::default() };
    }
    let (head, tail) = (boundary(output, KEPT - 32), boundary(output, output.len() - KEPT));
    let output = format!("{}\n[the middle is cut]\n{}", &output[..head], &output[tail..]);
    Failure { message, output, ..Failure::default() }
}

fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Location;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_panic_is_found_in_output_of_any_size(
            noise in "\\PC{0,9}", times in 0..4000_usize,
            file in "[a-z: /é]{1,12}", line: u32, message in "[a-zé]{1,9}(\n [a-z]{1,9})?",
        ) {
            let noise = noise.repeat(times);
            let output = format!(
                "{noise}\nthread 'w' (7) panicked at {file}:{line}:9:\n{message}\n\
                 note: run with `RUST_BACKTRACE=1`\n\n\
                 thread 't' (6) panicked at t.rs:1:1:\na scoped thread panicked\n\n{noise}"
            );
            let failure = read(&output, "exit status 101");
            prop_assert_eq!(failure.location, Some(Location { file, line }));
            prop_assert_eq!(failure.message, message);
            prop_assert!(failure.output.len() <= 2 * KEPT);
        }
    }

    #[test]
    fn an_unfinished_window_title_does_not_hide_the_panic() {
        let output = "\x1b]0;working\nthread 't' panicked at t.rs:1:1:\n\x1b[1mlost\x1b[0m\n";
        assert_eq!(read(output, "exit status 101").message, "lost");
    }

    #[test]
    fn without_a_panic_the_message_is_the_error_or_the_ending() {
        assert_eq!(read("hello\nError: NotFound\n", "exit status 1").message, "Error: NotFound");
        assert_eq!(read("hello\n", "exit status 1").message, "exit status 1");
    }
}

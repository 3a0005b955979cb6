//! The failure in what a log has of one test's output.

use crate::frameworks::failure;
use crate::model::Failure;

/// `ending` says how the process ended, if the log does. `None` if nothing tells how it failed.
pub(super) fn read(lines: &[&str], ending: Option<&str>) -> Option<Failure> {
    let output = in_todays_form(&lines.join("\n"));
    let mut failure = failure::read(&output, ending.unwrap_or_default());
    if let Some(place) = &mut failure.location {
        place.file = place.file.replace('\\', "/");
    }
    (failure.location.is_some() || !failure.message.is_empty()).then_some(failure)
}

/// What a hunt says of a test that this signal killed.
pub(super) fn killed_by(signal: &str) -> String {
    format!("it was killed by {signal}")
}

/// The signal that a line names, such as `(signal: 11, SIGSEGV: invalid memory reference)`.
pub(super) fn signal_in(line: &str) -> Option<&str> {
    if line.contains("0xc0000005") {
        return Some("SIGSEGV");
    }
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric());
    words.find(|word| word.starts_with("SIG") && word.len() > 3)
}

/// Before 1.73, which jobs for a project's oldest Rust still run, a panic was
/// `panicked at 'message', src/lib.rs:3:5`.
fn in_todays_form(output: &str) -> String {
    let mut pieces = output.split(" panicked at '");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let place = |(at, _): (usize, &str)| {
            let (place, rest) = piece[at + 3..].split_once('\n').unwrap_or((&piece[at + 3..], ""));
            place.contains(".rs:").then_some((&piece[..at], place, rest))
        };
        text += &match piece.match_indices("', ").find_map(place) {
            Some((message, place, rest)) => {
                let message = comparison(message).unwrap_or_else(|| message.to_owned());
                format!(" panicked at {place}:\n{message}\n{rest}")
            }
            None => format!(" panicked at '{piece}"),
        };
    }
    text
}

/// Today's words for what `assert_eq!` and `assert_ne!` said then.
fn comparison(message: &str) -> Option<String> {
    let (claim, rest) =
        message.strip_prefix("assertion failed: `(")?.split_once(")`\n  left: `")?;
    let (left, rest) = rest.split_once("`,\n right: `")?;
    let (right, note) = rest.split_once('`')?;
    Some(format!("assertion `{claim}` failed{note}\n  left: {left}\n right: {right}"))
}

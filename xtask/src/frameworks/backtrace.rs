//! The line of a test's own function in the backtraces that it printed.

use crate::model::{Failure, Location};

impl Failure {
    /// Where the function of `test` was when the run panicked, with the file as the backtrace has it:
    /// from the directory of the run if it is below that.
    pub(crate) fn line_in_backtrace(&self, test: &str) -> Option<Location> {
        if !self.output.contains("stack backtrace:") {
            return None;
        }
        let output = super::escapes::strip(&self.output);
        // A test may catch a panic, and one that fails it is often passed on by a `join`.
        let place =
            self.location.as_ref().map(|at| format!("{}:{}:", file_name(&at.file), at.line));
        let start = place.and_then(|place| {
            let is_it = |(at, _): &(usize, &str)| {
                output[*at..].lines().next().is_some_and(|it| it.contains(&place))
            };
            output.rmatch_indices(" panicked at ").find(is_it)
        });
        let lines: Vec<&str> = output[start?.0..].lines().map(str::trim).collect();
        lines.windows(2).find_map(|pair| {
            let (number, symbol) = pair[0].split_once(": ")?;
            let mut place = pair[1].strip_prefix("at ")?.rsplitn(3, ':').skip(1);
            let (line, file) = (place.next()?.parse().ok()?, place.next()?.replace('\\', "/"));
            (number.parse::<u32>().is_ok() && is_of(symbol, test))
                .then_some(Location { file, line })
        })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `symbol` is the function of `test`, or a closure or an async block in it. The cases
/// that a macro makes of one function are tests below its name.
fn is_of(symbol: &str, test: &str) -> bool {
    // `RUST_BACKTRACE=full` adds an address, and a hash to the crate or to the end.
    let symbol = symbol.rsplit(" - ").next().unwrap_or(symbol);
    let is_hash = |part: &str| part.len() == 17 && part[1..].chars().all(|c| c.is_ascii_hexdigit());
    let parts = symbol.split("::").skip(1).filter(|part| !part.starts_with('{') && !is_hash(part));
    let mut path: Vec<&str> = parts.map(|part| part.trim_start_matches("r#")).collect();
    // Some attributes move the body into an inner function of the same name.
    path.dedup();
    let mut test: Vec<&str> = test.split("::").map(|part| part.trim_start_matches("r#")).collect();
    test.dedup();
    !path.is_empty() && test.starts_with(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_frame_of_the_test_is_its_line() {
        let output = "thread 'a::t' panicked at src/x.rs:1:1:\ncaught\nstack backtrace:\n\
            \x20  0: it::a::t\n             at ./tests/it.rs:2:5\n\
            thread 'a::t' panicked at src/lib.rs:9:5:\nno\nstack backtrace:\n\
            \x20  0: app::check\n             at ./src/lib.rs:9:5\n\
            \x20  1: it::a::t_helper\n             at ./tests/it.rs:30:5\n\
            \x20  2:     0x55d0 - it[1a2b]::a::t::{closure#0}\n             at /w/tests/it.rs:7:9\n\
            \x20  3: it::a::t\n             at ./tests/it.rs:5:1\n";
        let location = Some(Location { file: "src/lib.rs".into(), line: 9 });
        let failure = Failure { location, output: output.into(), ..Failure::default() };
        for test in ["a::t", "a::t::case_1"] {
            assert_eq!(failure.line_in_backtrace(test).unwrap().to_string(), "/w/tests/it.rs:7");
        }
        assert_eq!(failure.line_in_backtrace("b::t"), None);
    }
}

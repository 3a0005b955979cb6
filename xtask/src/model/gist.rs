//! What a failure's message says, without what differs between two runs of the same failure.

use regex_lite::Regex;
use std::sync::LazyLock;

/// What to replace, in this order. Other numbers stay: `left: 384` and `left: 436` may well have
/// two causes.
const VARYING: [(&str, &str); 17] = [
    // How long the run was given says nothing about the hang.
    (r"^it hung.*", "it hung"),
    // libtest adds the test's own line, and rustdoc does not.
    (r".*(test did not panic as expected).*", "$1"),
    // Each system has its own numbers and words for one kind of error.
    (r#"Os \{ code: -?\d+, kind: (\w+), message: "[^"]*" \}"#, "Os $1"),
    (r"\(os error -?\d+\)", ""),
    (r"\\\\", "/"),
    (r#"(^|[\s"'`(\[=])(?:[A-Za-z]:[\\/]|//\?/|~/|\.{1,2}/|file://)[^\s"'`,;)\]]*"#, "$1 PATH"),
    (r#"(^|[\s"'`(\[=])/[\w.][^\s"'`,;)\]]*"#, "$1 PATH"),
    (r"\.tmp[[:alnum:]]{6}", "PATH"),
    (r"(\w\.rs):\d+(:\d+)?", "$1"),
    (r"(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{9,16}\b", "ID"),
    (r"(\d+\.\d+\.\d+\.\d+|localhost|\[[0-9a-f:]*:[0-9a-f]*\]):\d+", "$1:PORT"),
    (r"(?i)\b(p?pid|pgid|tid|process|port|ThreadId|fd)\b[\s:=(#]*\d+", "$1"),
    (r"\b\d{4}-\d\d-\d\d(T|\b)", "DATE "),
    (r"\b\d\d?:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?", "TIME"),
    (r"\b\d+(\.\d+)? ?(ns|[uµ]s|ms|s|secs?|(milli|micro|nano)?seconds?|millis)\b", "TIME"),
    (r"\b(tv_sec|tv_nsec|secs|nanos|intervals): \d+", "$1"),
    // Seconds or finer since 1970, for the years 2014 to 2036.
    (r"\b(1[4-9]|20)\d{8}(\d{3}){0,3}\b", "TIME"),
];

/// The words, numbers and signs of each line of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gist(Vec<Vec<String>>);

impl Gist {
    pub(crate) fn of(message: &str) -> Gist {
        static PATTERNS: LazyLock<(Vec<Regex>, Regex)> = LazyLock::new(|| {
            let compile = |pattern| Regex::new(pattern).expect("the patterns are constants");
            (VARYING.map(|(pattern, _)| compile(pattern)).into(), compile(r"\d+(\.\d+)?\b|\w+|\S"))
        });
        let (varying, token) = &*PATTERNS;
        let tokens = |line: &str| {
            let steady =
                varying.iter().zip(VARYING).fold(line.to_owned(), |text, (from, (_, to))| {
                    from.replace_all(&text, to).into_owned()
                });
            token.find_iter(&steady).map(|found| found.as_str().to_owned()).collect()
        };
        Gist(message.lines().map(tokens).collect())
    }

    /// Without the lines beyond those of `other`. In a log, other output may follow a message.
    pub(crate) fn cut_to(&self, other: &Gist) -> Gist {
        Gist(self.0.iter().take(other.0.len().max(1)).cloned().collect())
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().map(String::as_str)
    }

    /// Its words, in no particular order. Messages that agree in these differ only in values.
    pub(crate) fn words(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.tokens().filter(|token| is_word(token)).collect();
        words.sort_unstable();
        words
    }
}

/// Whether a token is neither a number nor a sign.
pub(crate) fn is_word(token: &str) -> bool {
    token.contains(char::is_alphabetic) && !token.contains(|c: char| c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pids_paths_ports_and_times_do_not_count() {
        for (ours, logged) in [
            ("pid 41 is still alive", "pid 30977 is still alive"),
            ("no file at \"/tmp/.tmpAb3xYz/a\"", r#"no file at "C:\\Users\\RUNNER~1\\Temp\\a""#),
            ("in /tmp/x/log, nothing", "in /var/folders/8d/T/.tmpQ/log, nothing"),
            ("GET http://127.0.0.1:4312/up failed", "GET http://127.0.0.1:50111/up failed"),
            ("[::1]:80 refused after 1.5s", "[::1]:61000 refused after 310.22ms"),
            ("stale at 2027-03-14T20:00:01.5Z", "stale at 2026-01-02T03:04:05+01:00"),
            ("left: 1798567994", "left: 1700000000"),
            ("test did not panic as expected", "note: test did not panic as expected at a.rs:3:0"),
            ("it hung: no end after 5.0 s", "it hung"),
            (
                r#"Os { code: 98, kind: AddrInUse, message: "Address already in use" }"#,
                r#"Os { code: 10048, kind: AddrInUse, message: "Only one usage is permitted." }"#,
            ),
        ] {
            assert_eq!(Gist::of(ours), Gist::of(logged));
        }
    }

    #[test]
    fn other_values_do() {
        for (ours, logged) in [
            ("left: 384", "left: 436"),
            ("left: -1", "left: 1"),
            ("got text/html", "got text/plain"),
            ("GET http://localhost:1/up", "GET http://localhost:1/down"),
            (
                "Os { code: 2, kind: NotFound, message: \"\" }",
                "Os { code: 2, kind: Other, message: \"\" }",
            ),
        ] {
            assert_ne!(Gist::of(ours), Gist::of(logged));
        }
    }
}

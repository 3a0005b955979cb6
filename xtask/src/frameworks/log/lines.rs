//! A log's lines as the job printed them, without what the CI system and the terminal added.

use crate::frameworks::escapes;

pub(super) fn plain(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    // `gh` and some log viewers spell the escape character out.
    let text = text.replace("^[[", "\x1b[").replace("␛[", "\x1b[");
    // Text that was copied from a page has spaces that do not break.
    let text = text.replace('\u{a0}', " ");
    // A carriage return starts a line anew, so what follows it stands by itself.
    for raw in text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')) {
        let raw = escapes::strip(raw);
        let (line, continues) = without_prefix(&raw);
        match lines.last_mut().filter(|_| continues) {
            Some(last) => last.push_str(line),
            None => lines.push(line.to_owned()),
        }
    }
    lines.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
    lines
}

/// The line itself, and whether it is the rest of the one before.
fn without_prefix(raw: &str) -> (&str, bool) {
    // `gh run view --log` puts the job and the step before the time.
    let in_step = raw.splitn(3, '\t').nth(2).and_then(after_time);
    let timed = in_step.or_else(|| after_time(raw));
    let (line, continues) = timed.and_then(after_stream).unwrap_or((timed.unwrap_or(raw), false));
    let line = after_build_step(line).unwrap_or(line).trim_start_matches('\u{feff}');
    // GitHub marks the lines that a problem matcher has recognised.
    let marks = ["##[error]", "##[warning]", "##[group]", "##[command]"];
    (marks.iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line), continues)
}

/// After `2026-01-02T03:04:05.678Z `, as GitHub, GitLab and Azure write it, or that in brackets, as
/// Jenkins does.
fn after_time(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}');
    let (time, rest) = line.split_once(' ').unwrap_or((line, ""));
    let time = time.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(time);
    (time.ends_with('Z') && humantime::parse_rfc3339(time).is_ok()).then_some(rest)
}

/// After GitLab's `01O `: a stream's number, stdout or stderr, and `+` if the line is continued.
fn after_stream(line: &str) -> Option<(&str, bool)> {
    match line.as_bytes() {
        [b'0', b'0'..=b'9', b'O' | b'E'] => Some(("", false)),
        [b'0', b'0'..=b'9', b'O' | b'E', mark @ (b' ' | b'+'), ..] => {
            Some((&line[4..], *mark == b'+'))
        }
        _ => None,
    }
}

/// After the `#12 3.456 ` of a step of `docker build`.
fn after_build_step(line: &str) -> Option<&str> {
    let mut words = line.strip_prefix('#')?.splitn(3, ' ');
    words.next()?.parse::<u32>().ok()?;
    words.next()?.parse::<f32>().ok()?;
    Some(words.next().unwrap_or_default())
}

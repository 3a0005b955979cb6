//! Taking terminal escape sequences out of output, where a test may have left one unfinished.

/// `text` with no escape sequence. One that is unfinished, such as a window title with no
/// terminator, ends with its line; a terminal would swallow all that follows.
pub(super) fn strip(text: &str) -> String {
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<Vec<_>>().join("\n")
}

/// `text` without colours, the only sequences that a harness prints. The others stay, because the
/// harness's own words may follow an unfinished one on the same line.
pub(super) fn strip_colours(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_parameter = |it: char| it.is_ascii_digit() || it == ';' || it == ':';
        let colour = piece.strip_prefix('[').map(|rest| rest.trim_start_matches(is_parameter));
        // Terminfo's reset also selects the usual character set, in one of two ways.
        match colour.and_then(|rest| rest.strip_prefix('m')).or(piece.strip_prefix("(B")) {
            Some(rest) => plain.push_str(rest.trim_start_matches('\x0f')),
            None => plain.extend(["\x1b", piece]),
        }
    }
    plain
}

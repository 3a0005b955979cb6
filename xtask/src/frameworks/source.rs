//! Checking the place of a panic against the source, where its line number is in doubt.

use crate::model::Location;

/// The column that `output` gives for a place.
pub(crate) fn column(place: &Location, output: &str) -> Option<usize> {
    let name = place.file.rsplit('/').next()?;
    let (_, rest) = output.split_once(&format!("{name}:{}:", place.line))?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Whether what stands at this line and column can panic with `message`, or at all if that is empty.
pub(crate) fn can_panic(text: &str, (line, column): (u32, usize), message: &str) -> bool {
    let line = text.lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default();
    let Some((start, _)) = line.char_indices().nth(column.wrapping_sub(1)) else { return false };
    let (before, code) = line.split_at(start);
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let name = code.split(|c| !is_name(c)).next().unwrap_or_default();
    if before.ends_with(is_name) || before.contains("//") || code.starts_with([' ', '/', '#', '}'])
    {
        return false;
    }
    let is_comparison = message.starts_with("assertion `left");
    match name.trim_start_matches("debug_") {
        "let" | "fn" | "use" | "if" | "for" | "while" | "loop" | "match" | "mod" | "pub" => false,
        _ if message.is_empty() => true,
        "assert_eq" => message.starts_with("assertion `left == right` failed"),
        "assert_ne" => message.starts_with("assertion `left != right` failed"),
        "unwrap" | "unwrap_err" => message.starts_with("called `"),
        "assert" | "panic" | "expect" | "unreachable" => {
            // The compiler may space the expression otherwise, so only its first name is compared.
            let claim = message.strip_prefix("assertion failed: ").unwrap_or_default();
            let first = claim.split(|c| !is_name(c)).find(|it| !it.is_empty()).unwrap_or_default();
            !is_comparison
                && !message.starts_with("called `")
                && (code.contains(first) || code.ends_with('('))
        }
        // The project's own macro or helper, an index or a sum.
        _ => code.contains(['(', '[', '!', '+', '-', '*', '/']),
    }
}

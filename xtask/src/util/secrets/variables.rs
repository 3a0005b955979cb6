//! Which variables are secret, by their names and their values.

use std::path::Path;

/// Words of a name that say so.
const SECRET_WORDS: &str = "auth authorization bearer cookie credential cred dsn jwt key pass \
    passcode pat psk pw pwd salt webhook";

/// These say so at the end of a word too, as in `PGPASSWORD`.
const SECRET_ENDINGS: &str = "token secret password passwd passphrase apikey accesskey authkey \
    privatekey secretkey sshpass";

/// A name that ends so is about a secret, and does not hold one.
const HARMLESS_LAST_WORDS: &str = "algorithm dir domain enabled endpoint file header helper host \
    length method mode name path port provider sock socket type user username";

/// Values that switch something on or off.
const SWITCHES: &str = "auto default disabled enabled false none null true";

/// Stand-in passwords that are also words of any test's output.
const COMMON_WORDS: &str = "admin cargo debug demo dummy error example fake local localhost main \
    mysql pass passed password postgres redis root runner rust secret test testing tests token user";

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) fn is_secret_name(name: &str) -> bool {
    // The shell's directory, and the names of git settings.
    if name == "PWD" || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let says_so = |word: &str| {
        has(SECRET_WORDS, word) || SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending))
    };
    match words.last().copied() {
        Some(last) if has(HARMLESS_LAST_WORDS, last) => false,
        // `TOKEN_URL` is where to get one, but whoever knows a webhook's address can use it.
        Some("url" | "uri") => words.iter().any(|word| has("secret webhook", word)),
        _ => words.iter().any(|word| says_so(word) || word.strip_suffix('s').is_some_and(says_so)),
    }
}

/// Whether it is more than a switch, a count or the place of a file.
pub(super) fn is_secret_value(value: &str) -> bool {
    /// Anything shorter turns up by chance in any output.
    const SHORTEST: usize = 4;
    /// Counts and sizes, as in `MAX_TOKENS=32000`, have fewer digits than this.
    const SHORTEST_NUMBER: usize = 6;
    let value = value.trim();
    let is_count = value.len() < SHORTEST_NUMBER && value.parse::<f64>().is_ok();
    // Base64 may start with a slash too, but not with the name of a folder.
    let top_folder = value.strip_prefix('/').and_then(|rest| rest.split('/').next());
    let is_path =
        top_folder.is_some_and(|top| !top.is_empty() && Path::new("/").join(top).is_dir());
    value.len() >= SHORTEST && !is_count && !is_path && !has(SWITCHES, value)
}

pub(super) fn is_common_word(value: &str) -> bool {
    has(COMMON_WORDS, value)
}

/// The password of `scheme://user:password@host`, or the token of `scheme://token@host`.
pub(super) fn url_password(value: &str) -> Option<&str> {
    /// Longer than the names of accounts, such as `git`, and shorter than any service's tokens.
    const SHORTEST_TOKEN: usize = 16;
    let (_, rest) = value.split_once("://")?;
    let authority = rest.split(|c: char| c == '/' || c.is_whitespace()).next()?;
    let (account, _) = authority.rsplit_once('@')?;
    match account.split_once(':') {
        Some((_, password)) if !password.is_empty() => Some(password),
        _ => Some(account.trim_end_matches(':')).filter(|token| token.len() >= SHORTEST_TOKEN),
    }
}

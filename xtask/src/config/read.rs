//! What each key of the settings file means.

use super::source::{Mistake, Source, Value};
use super::{Accepted, CustomCondition, Settings, duration};
use crate::model::Family;
use clap::ValueEnum;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;
use toml::Spanned;
use toml::de::{DeString, DeTable};

const FORMAT: u64 = 1;
const KEYS: &[&str] = &[
    "format",
    "budget",
    "timeout",
    "tolerance",
    "jobs",
    "seed",
    "only",
    "without",
    "condition",
    "accepted",
];

/// The settings, or every mistake in them, from the top of the file down.
pub(super) fn settings(bytes: &[u8], built_in: &[&str]) -> Result<Settings, Vec<Mistake>> {
    let (text, damage) = decode(bytes);
    let mut source = Source::new(&text);
    let table = match damage {
        Some(at) => source.refuse(at..at, "this is not UTF-8; save the file as UTF-8"),
        None => source.parse(),
    };
    let settings = table.and_then(|table| top(&mut source, &table, built_in));
    source.mistakes.sort();
    settings.filter(|_| source.mistakes.is_empty()).ok_or(source.mistakes)
}

/// The text, and where it first fails to be text. PowerShell's `>` writes UTF-16.
fn decode(bytes: &[u8]) -> (String, Option<usize>) {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| odd.is_empty()).map(String::into_bytes)
    };
    let narrowed = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => None,
    };
    let bytes = narrowed.as_deref().unwrap_or(bytes);
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let damage = str::from_utf8(bytes).err().map(|error| error.valid_up_to());
    let damage = damage.or_else(|| bytes.iter().position(|&byte| byte == 0));
    (String::from_utf8_lossy(bytes).into_owned(), damage)
}

fn top(source: &mut Source, table: &DeTable, built_in: &[&str]) -> Option<Settings> {
    // Under another format the other keys may mean anything, so they are not judged.
    if let Some(value) = table.get("format") {
        let format = source.number("format", value, 1)?;
        if format != FORMAT {
            let why = format!("this release reads format {FORMAT}, not {format}; use a later one");
            return source.refuse(value.span(), why);
        }
    }
    let families: Vec<String> = Family::value_variants().iter().map(Family::to_string).collect();
    let families: Vec<&str> = families.iter().map(String::as_str).collect();
    let mut settings = Settings::default();
    let mut without = Vec::new();
    for (spanned_key, value) in table {
        match spanned_key.get_ref().as_ref() {
            "format" => {}
            key @ "budget" => settings.budget = some_time(source, key, value),
            key @ "timeout" => settings.timeout = some_time(source, key, value),
            key @ "tolerance" => settings.tolerance = time(source, key, value),
            key @ "jobs" => {
                settings.jobs = source.number(key, value, 1).and_then(|jobs| jobs.try_into().ok());
            }
            key @ "seed" => settings.seed = source.number(key, value, 0),
            key @ "only" => {
                for name in source.texts(key, value, r#"["git", "timing"]"#) {
                    match Family::from_str(name.get_ref(), false) {
                        Ok(family) => settings.only.push(family),
                        Err(_) => source.unknown(name.span(), "family", name.get_ref(), &families),
                    }
                }
            }
            key @ "without" => without = source.texts(key, value, r#"["machine"]"#),
            key @ "condition" => {
                for entry in source.entries(key, value) {
                    let own = settings.conditions.iter().map(|own| own.name.as_str());
                    let taken: Vec<_> =
                        families.iter().chain(built_in).copied().chain(own).collect();
                    let condition = condition(source, &entry, &taken);
                    settings.conditions.extend(condition);
                }
            }
            key @ "accepted" => {
                for entry in source.entries(key, value) {
                    let accepted = accepted(source, &entry, &settings.accepted);
                    settings.accepted.extend(accepted);
                }
            }
            key => source.unknown(spanned_key.span(), "key", key, KEYS),
        }
    }
    let own = settings.conditions.iter().map(|own| own.name.as_str());
    let known: Vec<_> = families.iter().chain(built_in).copied().chain(own).collect();
    for name in without.iter().filter(|name| !known.contains(&name.get_ref().as_str())) {
        source.unknown(name.span(), "family or condition", name.get_ref(), &known);
    }
    settings.without = without.into_iter().map(Spanned::into_inner).collect();
    Some(settings)
}

fn time(source: &mut Source, key: &str, value: &Value) -> Option<Duration> {
    let text = source.text(key, value, r#"a length of time in quotes, such as "30s""#)?;
    duration(&text).map_or_else(|why| source.refuse(value.span(), why), Some)
}

fn some_time(source: &mut Source, key: &str, value: &Value) -> Option<Duration> {
    match time(source, key, value)? {
        Duration::ZERO => {
            let why =
                format!("with a `{key}` of zero nothing can run; raise it or remove the line");
            source.refuse(value.span(), why)
        }
        length => Some(length),
    }
}

fn condition(
    source: &mut Source,
    entry: &Spanned<&DeTable>,
    taken: &[&str],
) -> Option<CustomCondition> {
    let mistakes_before = source.mistakes.len();
    let mut found = CustomCondition::default();
    for (spanned_key, value) in *entry.get_ref() {
        match spanned_key.get_ref().as_ref() {
            "name" => found.name = condition_name(source, value, taken).unwrap_or_default(),
            "env" => found.env = variables(source, value).unwrap_or_default(),
            key @ "unset" => {
                for name in source.texts(key, value, r#"["HOME"]"#) {
                    check_variable(source, name.span(), name.get_ref());
                    found.unset.push(name.into_inner());
                }
            }
            key @ "wrapper" => {
                let words = source.texts(key, value, r#"["nice", "-n", "19"]"#);
                found.wrapper = words.into_iter().map(Spanned::into_inner).collect();
                if found.wrapper.first().is_some_and(|program| program.trim().is_empty()) {
                    source.note(value.span(), "`wrapper` must begin with a program");
                }
            }
            key @ "fix" => found.fix = source.words(key, value, "advice, in quotes"),
            _ => stray(source, spanned_key, &["name", "env", "unset", "wrapper", "fix"]),
        }
    }
    // A misspelt key is one mistake, and not also a missing key.
    if source.mistakes.len() == mistakes_before {
        if found.name.is_empty() {
            source.note(entry.span(), r#"this condition has no name; add `name = "…"`"#);
        } else if found.env.is_empty() && found.unset.is_empty() && found.wrapper.is_empty() {
            source
                .note(entry.span(), "this condition does nothing; add `env`, `unset` or `wrapper`");
        } else if let Some(both) = found.unset.iter().find(|name| found.env.contains_key(*name)) {
            source.note(entry.span(), format!("`{both}` is in both `env` and `unset`; keep one"));
        }
    }
    Some(found).filter(|found| !found.name.is_empty())
}

fn condition_name(source: &mut Source, value: &Value, taken: &[&str]) -> Option<String> {
    let name = source.words("name", value, r#"a name in quotes, such as "slow-disk""#)?;
    if taken.contains(&name.as_str()) {
        let why = format!("a condition or family is called `{name}` already; choose another name");
        source.refuse(value.span(), why)
    } else if name.contains(|c: char| c == ',' || c.is_control()) {
        source.refuse(value.span(), "a name is one line with no comma, so that a flag can list it")
    } else {
        Some(name)
    }
}

fn variables(source: &mut Source, value: &Value) -> Option<BTreeMap<String, String>> {
    let table = source.table("env", value, r#"a table, such as { TZ = "Asia/Tokyo" }"#)?;
    let variable = |(name, value): (&Spanned<DeString>, &Value)| {
        check_variable(source, name.span(), name.get_ref());
        let text = source.text(name.get_ref(), value, "a string, in quotes")?;
        Some((name.get_ref().to_string(), text))
    };
    Some(table.iter().filter_map(variable).collect())
}

fn check_variable(source: &mut Source, span: Range<usize>, name: &str) {
    if name.is_empty() || name.contains(['=', '\0']) || name.trim() != name {
        let name = name.escape_debug();
        source.note(span, format!("`{name}` cannot name a variable; write the bare name"));
    }
}

fn accepted(
    source: &mut Source,
    entry: &Spanned<&DeTable>,
    earlier: &[Accepted],
) -> Option<Accepted> {
    let mistakes_before = source.mistakes.len();
    let (mut id, mut reason, mut test) = (None, None, None);
    for (spanned_key, value) in *entry.get_ref() {
        match spanned_key.get_ref().as_ref() {
            "id" => id = finding_id(source, value, earlier),
            key @ "reason" => reason = source.words(key, value, "why it stays, in quotes"),
            key @ "test" => test = source.words(key, value, "the test's name, in quotes"),
            _ => stray(source, spanned_key, &["id", "reason", "test"]),
        }
    }
    let missing = match (id, reason) {
        (Some(id), Some(reason)) => {
            return Some(Accepted { id, reason, test, line: source.line(entry.span()) });
        }
        _ if source.mistakes.len() > mistakes_before => return None,
        (None, _) => r#"this entry has no id; add `id = "…"`, as the finding shows it"#,
        (_, None) => r#"this entry has no reason; add `reason = "…"` to say why it stays"#,
    };
    source.refuse(entry.span(), missing)
}

fn finding_id(source: &mut Source, value: &Value, earlier: &[Accepted]) -> Option<String> {
    const WANTED: &str = r#"ten hex digits in quotes, as the finding shows it: "3f9c1a07be""#;
    let id = source.words("id", value, WANTED)?.to_ascii_lowercase();
    if id.len() != 10 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let why = format!("`{}` is not an id; it must be {WANTED}", id.escape_debug());
        source.refuse(value.span(), why)
    } else if let Some(twin) = earlier.iter().find(|other| other.id == id) {
        let why = format!("`{id}` is accepted on line {} already; keep one entry", twin.line);
        source.refuse(value.span(), why)
    } else {
        Some(id)
    }
}

/// A key that an entry does not have. A default that was added at the file's end lands here.
fn stray(source: &mut Source, key: &Spanned<DeString>, known: &[&str]) {
    let name = key.get_ref().as_ref();
    if KEYS.contains(&name) {
        let why = format!("`{name}` is inside an entry here; move it above the first [[header]]");
        source.note(key.span(), why);
    } else {
        source.unknown(key.span(), "key", name, known);
    }
}

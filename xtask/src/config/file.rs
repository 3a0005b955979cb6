//! The settings file's keys, and what each value must be by itself.

use super::duration;
use crate::model::Family;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::time::Duration;
use toml::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub format: Option<NonZero<u64>>,
    pub budget: Option<SomeTime>,
    pub timeout: Option<SomeTime>,
    pub tolerance: Option<Time>,
    pub jobs: Option<NonZero<usize>>,
    pub seed: Option<u64>,
    pub only: Vec<Family>,
    pub without: Vec<Spanned<String>>,
    pub condition: Vec<Spanned<Condition>>,
    pub accepted: Vec<Spanned<Accepted>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Condition {
    pub name: Spanned<Words>,
    #[serde(default)]
    pub env: BTreeMap<Variable, Text>,
    #[serde(default)]
    pub unset: Vec<Variable>,
    #[serde(default)]
    pub wrapper: Vec<Text>,
    pub fix: Option<Words>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Accepted {
    pub id: Spanned<Id>,
    pub reason: Words,
    pub test: Option<Words>,
}

/// What a key's value must be, for messages.
pub(super) fn wanted(key: &str) -> &'static str {
    match key {
        "budget" | "timeout" | "tolerance" => r#"a length of time in quotes, such as "30s""#,
        "format" | "jobs" => "a whole number from 1, without quotes",
        "seed" => "a whole number from 0, without quotes",
        "only" | "without" => r#"a list of strings, such as ["git", "timing"]"#,
        "condition" => "a list of tables: start each with [[condition]], in double brackets",
        "accepted" => "a list of tables: start each with [[accepted]], in double brackets",
        "name" => r#"a name in quotes, such as "slow-disk""#,
        "env" => r#"a table, such as { TZ = "Asia/Tokyo" }"#,
        "unset" => r#"a list of strings, such as ["HOME"]"#,
        "wrapper" => r#"a list of strings, such as ["nice", "-n", "19"]"#,
        "fix" => "advice, in quotes",
        "id" => r#"ten hex digits in quotes, as the finding shows it: "3f9c1a07be""#,
        "reason" => "why it stays, in quotes",
        "test" => "the test's name, in quotes",
        _ => "a string, in quotes",
    }
}

/// Declares types that are read from a string by a function, which may refuse it.
macro_rules! from_text {
    ($($name:ident($inner:ty) = $read:expr;)*) => {$(
        #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
        #[serde(try_from = "String")]
        pub(super) struct $name(pub $inner);

        impl TryFrom<String> for $name {
            type Error = String;
            fn try_from(text: String) -> Result<$name, String> {
                $read(&text).map($name)
            }
        }
    )*};
}

from_text! {
    Time(Duration) = duration;
    SomeTime(Duration) = some_time;
    Text(String) = text;
    Words(String) = words;
    Variable(String) = variable;
    Id(String) = id;
}

fn some_time(text: &str) -> Result<Duration, String> {
    let length = Some(duration(text)?).filter(|length| !length.is_zero());
    length.ok_or("in no time nothing can run; raise it or remove the line".into())
}

fn text(text: &str) -> Result<String, String> {
    if text.contains('\0') {
        Err("this has a NUL character; remove it".into())
    } else {
        Ok(text.into())
    }
}

/// How `words` refuses. The message is completed where the key is known.
pub(super) const EMPTY: &str = "empty";

fn words(words: &str) -> Result<String, String> {
    if words.trim().is_empty() { Err(EMPTY.into()) } else { text(words.trim()) }
}

fn variable(name: &str) -> Result<String, String> {
    if name.is_empty() || name.contains(['=', '\0']) || name.trim() != name {
        let name = name.escape_debug();
        return Err(format!("`{name}` cannot name a variable; write the bare name"));
    }
    Ok(name.into())
}

fn id(text: &str) -> Result<String, String> {
    let id = text.trim().to_ascii_lowercase();
    if id.len() != 10 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(format!("`{}` is not an id; it must be {}", id.escape_debug(), wanted("id")));
    }
    Ok(id)
}

//! What stands in for a secret: `[secret:NAME]`, or `[secret:NAME|password|json]` for what the
//! named steps make of the variable's value.

use super::variables::url_password;
use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const OPENING: &str = "[secret:";

/// A name, and what it makes of a value.
pub(super) type Step = (&'static str, fn(&str) -> String);

pub(super) const PASSWORD: Step = ("password", |url| url_password(url).unwrap_or_default().into());
pub(super) const DECODED: Step =
    ("decoded", |text| percent_decode_str(text).decode_utf8_lossy().into_owned());
pub(super) const TRIMMED: Step = ("trimmed", |text| text.trim().to_owned());

/// The ways in which programs write text inside other text.
pub(super) const ESCAPES: [Step; 8] = [
    ("debug", |text| unquoted(&format!("{text:?}"))),
    ("json", |text| unquoted(&serde_json::Value::from(text).to_string())),
    ("bytes", |text| text.as_bytes().escape_ascii().to_string()),
    ("single-quoted", |text| text.replace('\'', r"'\''")),
    ("double-quoted", |text| {
        ["\\", "\"", "$", "`"]
            .iter()
            .fold(text.into(), |text, c| text.replace(c, &format!("\\{c}")))
    }),
    ("url", |text| {
        const RESERVED: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
        utf8_percent_encode(text, RESERVED).to_string()
    }),
    ("xml", |text| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    }),
    ("base64", |text| BASE64_STANDARD_NO_PAD.encode(text)),
];

fn unquoted(quoted: &str) -> String {
    quoted[1..quoted.len() - 1].to_owned()
}

pub(super) fn new(name: &str, steps: &[&str]) -> String {
    format!("{OPENING}{}]", [&[name], steps].concat().join("|"))
}

/// A stretch of masked text.
#[derive(Debug, PartialEq)]
pub(crate) enum Part<'a> {
    Plain(&'a str),
    Secret { placeholder: &'a str, name: &'a str, steps: Vec<&'a str> },
}

/// Splits masked text at its placeholders. No part is empty.
pub(crate) fn parts(text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut done = 0;
    for (start, _) in text.match_indices(OPENING) {
        let rest = &text[start + OPENING.len()..];
        let end = rest.find(['[', ']', '\n']).filter(|&end| rest[end..].starts_with(']'));
        let Some(end) = end else { continue };
        let placeholder = &text[start..=start + OPENING.len() + end];
        let mut words = rest[..end].split('|');
        let name = words.next().unwrap_or_default();
        parts.push(Part::Plain(&text[done..start]));
        parts.push(Part::Secret { placeholder, name, steps: words.collect() });
        done = start + placeholder.len();
    }
    parts.push(Part::Plain(&text[done..]));
    parts.retain(|part| *part != Part::Plain(""));
    parts
}

pub(super) fn restore(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String> {
    let restored = |part| match part {
        Part::Plain(text) => Ok(text.to_owned()),
        Part::Secret { placeholder, name, steps } => {
            let value = value_of(name).filter(|value| !value.is_empty()).with_context(|| {
                format!(
                    "the report leaves out the value of {name}, which is secret and is not set \
                     here; set {name} and try again"
                )
            })?;
            let apply = |value: String, wanted: &&str| {
                let mut all = [PASSWORD, DECODED, TRIMMED].into_iter().chain(ESCAPES);
                Some(all.find(|(name, _)| name == wanted)?.1(&value)).filter(|it| !it.is_empty())
            };
            steps.iter().try_fold(value, apply).with_context(|| {
                format!("{placeholder} cannot be made from {name}; set it as it was in the hunt")
            })
        }
    };
    parts(text).into_iter().map(restored).collect()
}

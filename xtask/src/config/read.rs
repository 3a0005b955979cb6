//! From the file's bytes to settings, with the checks that concern several values.

use super::file::{self, File};
use super::mistake::{self, Mistake};
use super::{Accepted, CustomCondition, Settings};
use crate::model::Family;
use clap::ValueEnum;
use serde::Deserialize;
use std::num::NonZero;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

const FORMAT: u64 = 1;

/// The settings, or the mistakes in them, from the top of the file down.
pub(super) fn settings(bytes: &[u8], built_in: &[&str]) -> Result<Settings, Vec<Mistake>> {
    // This follows a byte-order mark, so the UTF-16 of PowerShell's `>` is read too.
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    let refuse = |at, why: String| vec![Mistake::new(&text, at, why)];
    if let Some(at) = text.find(|c| c == '\0' || (is_damaged && c == char::REPLACEMENT_CHARACTER)) {
        return Err(refuse(at, "this is not UTF-8; save the file as UTF-8".into()));
    }
    let table = DeTable::parse(&text).map_err(|error| vec![mistake::in_syntax(&text, &error)])?;
    // Under another format the other keys may mean anything, so they are not judged.
    if let Some(value) = table.get_ref().get("format")
        && let Some(format) = value.get_ref().as_integer().and_then(|n| n.as_str().parse().ok())
        && FORMAT < format
    {
        let why = format!("this release reads format {FORMAT}, not {format}; use a later one");
        return Err(refuse(value.span().start, why));
    }
    let read = |table| File::deserialize(Deserializer::from(Spanned::new(0..0, table)));
    let mut mistakes = Vec::new();
    let settings = match read(table.get_ref().clone()) {
        Ok(file) => convert(file, &text, built_in, &mut mistakes),
        // serde stops at the first mistake, so each part is read again by itself.
        Err(_) => {
            let errors = parts(table.get_ref()).filter_map(|part| read(part).err());
            mistakes.extend(errors.map(|error| mistake::in_value(&text, table.get_ref(), &error)));
            mistakes.sort();
            return Err(mistakes);
        }
    };
    mistakes.sort();
    if mistakes.is_empty() { Ok(settings) } else { Err(mistakes) }
}

/// A table for each key, and for each entry of a list of tables.
fn parts<'a>(table: &DeTable<'a>) -> impl Iterator<Item = DeTable<'a>> {
    table.iter().flat_map(|(key, value)| {
        let only = |value| DeTable::from_iter([(key.clone(), value)]);
        let list_of = |entry: &Spanned<DeValue<'a>>| {
            Spanned::new(value.span(), DeValue::Array([entry.clone()].into_iter().collect()))
        };
        match (key.get_ref().as_ref(), value.get_ref().as_array()) {
            ("condition" | "accepted", Some(entries)) => {
                entries.iter().map(list_of).map(only).collect()
            }
            _ => vec![only(value.clone())],
        }
    })
}

fn convert(file: File, text: &str, built_in: &[&str], mistakes: &mut Vec<Mistake>) -> Settings {
    let mut refuse = |at, why: String| mistakes.push(Mistake::new(text, at, why));
    let mut names: Vec<String> = Family::value_variants().iter().map(Family::to_string).collect();
    names.extend(built_in.iter().map(|&name| name.into()));
    let mut conditions = Vec::new();
    for entry in file.condition {
        let (at, name_at) = (entry.span().start, entry.get_ref().name.span().start);
        let condition = CustomCondition::from(entry.into_inner());
        let name = &condition.name;
        if names.contains(name) {
            let why =
                format!("a condition or family is called `{name}` already; choose another name");
            refuse(name_at, why);
        } else if name.contains(|c: char| c == ',' || c.is_control()) {
            refuse(name_at, "a name is one line with no comma, so that a flag can list it".into());
        }
        condition.fault().into_iter().for_each(|why| refuse(at, why));
        names.push(name.clone());
        conditions.push(condition);
    }
    for name in file.without.iter().filter(|name| !names.contains(name.get_ref())) {
        refuse(name.span().start, mistake::unknown("family or condition", name.get_ref(), &names));
    }
    let mut accepted: Vec<Accepted> = Vec::new();
    for entry in file.accepted {
        let line = mistake::line_at(text, entry.span().start);
        let file::Accepted { id, reason, test } = entry.into_inner();
        let (at, id) = (id.span().start, id.into_inner().0);
        if let Some(Accepted { line, .. }) = accepted.iter().find(|other| other.id == id) {
            refuse(at, format!("`{id}` is accepted on line {line} already; keep one entry"));
        }
        accepted.push(Accepted { id, reason: reason.0, test: test.map(|test| test.0), line });
    }
    Settings {
        budget: file.budget.map(|time| time.0),
        timeout: file.timeout.map(|time| time.0),
        tolerance: file.tolerance.map(|time| time.0),
        jobs: file.jobs.map(NonZero::get),
        seed: file.seed,
        only: file.only,
        without: file.without.into_iter().map(Spanned::into_inner).collect(),
        conditions,
        accepted,
    }
}

impl From<file::Condition> for CustomCondition {
    fn from(entry: file::Condition) -> CustomCondition {
        CustomCondition {
            name: entry.name.into_inner().0,
            env: entry.env.into_iter().map(|(name, value)| (name.0, value.0)).collect(),
            unset: entry.unset.into_iter().map(|name| name.0).collect(),
            wrapper: entry.wrapper.into_iter().map(|word| word.0).collect(),
            fix: entry.fix.map(|fix| fix.0),
        }
    }
}

impl CustomCondition {
    fn fault(&self) -> Option<String> {
        if self.env.is_empty() && self.unset.is_empty() && self.wrapper.is_empty() {
            Some("this condition does nothing; add `env`, `unset` or `wrapper`".into())
        } else if self.wrapper.first().is_some_and(|program| program.trim().is_empty()) {
            Some("this condition's `wrapper` must begin with a program".into())
        } else {
            let both = self.unset.iter().find(|name| self.env.contains_key(*name))?;
            Some(format!("`{both}` is in both `env` and `unset`; keep one"))
        }
    }
}

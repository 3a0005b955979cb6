//! Taking the values of secret variables out of a report, and putting them back.
//!
//! Every form of a report is made from its masked copy. All text is masked unless it is listed
//! here, so a new field is safe from the start.

use crate::model::{Provocation, Report, Source, TargetKind};
use crate::util::secrets;
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;
use std::path::PathBuf;

/// Fields whose text is ours: words of the format, and digests. A secret that happens to be such a
/// word must not make the report unreadable.
const OURS: &str = "act build candidates commit condition ending family id kind mark memory nature needs order place plan \
    protection quirk selection severity side signal stage target_kind thorough tried type until verdict \
    version with without";

/// Fields that name something to run. Only whole values are masked there, since a piece of one
/// cannot be put back.
const RUN_AGAIN: &str =
    "after beside build_flags command directory name package replay shell target workspace";

/// A report or a part of one, with no secret in it.
pub(super) fn masked<T: Clone + Serialize + DeserializeOwned>(data: &T) -> Result<Cow<'_, T>> {
    if !secrets::any_known() {
        return Ok(Cow::Borrowed(data));
    }
    let mask = |field: &str, text: &str| {
        if lists(RUN_AGAIN, field) { secrets::mask_whole(text) } else { secrets::mask(text) }
    };
    rewritten(data, &mask).map(Cow::Owned)
}

fn lists(fields: &str, field: &str) -> bool {
    fields.split(' ').any(|listed| listed == field)
}

type Rewrite<'a> = &'a dyn Fn(&str, &str) -> String;

/// `data` with each text that is not ours rewritten. `rewrite` is also given its field's name.
fn rewritten<T: Serialize + DeserializeOwned>(data: &T, rewrite: Rewrite) -> Result<T> {
    fn walk(field: &str, value: &mut Value, rewrite: Rewrite) {
        match value {
            Value::String(text) if !lists(OURS, field) => *text = rewrite(field, text),
            Value::Array(items) => items.iter_mut().for_each(|item| walk(field, item, rewrite)),
            Value::Object(all) => all.iter_mut().for_each(|(field, it)| walk(field, it, rewrite)),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(data)?;
    walk("", &mut value, rewrite);
    Ok(serde_json::from_value(value)?)
}

impl Report {
    /// Puts secrets back into what names the project and its tests, where their variables are set.
    pub(super) fn restore_secrets(&mut self) {
        let restore = |text: &mut String| {
            if let Ok(whole) = secrets::restore(text) {
                *text = whole;
            }
        };
        let (Source::Cargo { workspace: root, build_flags: words, .. }
        | Source::Command { directory: root, command: words }) = &mut self.source;
        words.iter_mut().for_each(restore);
        if let Ok(whole) = secrets::restore(&root.to_string_lossy()) {
            *root = PathBuf::from(whole);
        }
        for test in &mut self.tests {
            restore(&mut test.package);
            restore(&mut test.target);
            // A command is named by a shell line, which has variables in place of secrets.
            if test.target_kind != TargetKind::Command {
                restore(&mut test.name);
            }
            let recipes = test.findings.iter_mut().map(|finding| &mut finding.recipe);
            let provocations = recipes.flat_map(|it| it.with.iter_mut().chain(&mut it.without));
            for provocation in provocations.chain(&mut test.needs) {
                if let Provocation::After(other) | Provocation::Beside(other) = provocation {
                    restore(other);
                }
            }
        }
    }

    /// Names the variable that must be set before the tests can be run again, if there is one.
    pub(crate) fn check_secrets(&self) -> Result<()> {
        let (Source::Cargo { build_flags: words, .. } | Source::Command { command: words, .. }) =
            &self.source;
        words.iter().try_for_each(|word| secrets::restore(word).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{flaky, report};
    use crate::model::{Kind, Protection};

    #[test]
    fn a_report_stays_readable_whatever_word_is_secret() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/team/format-1.json");
        let mut stored = Report::load(path.as_ref()).unwrap();
        stored.protection = Some(Protection::Overlay);
        let hidden = rewritten(&stored, &|_, _| "?".to_owned()).unwrap();
        let text = serde_json::to_string(&hidden).unwrap();
        for (test, finding) in stored.findings() {
            assert!(text.contains(&finding.id));
            for theirs in [&test.name, &finding.trigger, &finding.failure.message] {
                assert!(!text.contains(theirs), "{theirs}");
            }
        }
    }

    #[test]
    fn what_a_replay_needs_comes_back() {
        const SECRET: &str = "Masking0123456789Test";
        secrets::learn([("MASKING_TEST_TOKEN", SECRET)]);
        let mut plain = report([flaky(&format!("case_{SECRET}"), Kind::Order, SECRET)]);
        let finding = &mut plain.tests[0].findings[0];
        finding.id = "01".into();
        finding.failure.output = format!("sent {}...", &SECRET[..12]);
        finding.recipe.with = vec![Provocation::After(SECRET.into())];
        plain.tests[0].id = "02".into();
        let command = vec!["curl".into(), format!("--token={SECRET}")];
        plain.source = Source::Command { directory: format!("/in/{SECRET}").into(), command };

        let mut stored = masked(&plain).unwrap().into_owned();
        let text = serde_json::to_string(&stored).unwrap();
        assert!(!text.contains("Masking0"), "{text}");
        stored.restore_secrets();
        assert_eq!((&stored.source, &stored.tests[0].name), (&plain.source, &plain.tests[0].name));
        assert_eq!(stored.tests[0].findings[0].recipe, plain.tests[0].findings[0].recipe);
    }
}

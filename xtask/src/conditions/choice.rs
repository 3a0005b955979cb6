//! Which conditions and families a hunt uses, and why it leaves the others out.

use super::{BUILT_IN, Condition, Effect};
use crate::config::CustomCondition;
use crate::model::{ConditionUse, Family, Provocation};
use anyhow::{Result, bail};
use clap::ValueEnum;
use std::path::Path;

#[derive(Clone, Debug)]
pub(crate) struct Choice {
    /// Every condition that is known, with the reason if it is left out.
    entries: Vec<(Condition, Option<String>)>,
    families: Vec<Family>,
}

impl Choice {
    /// `only` is empty for all families; `without` holds families and names of conditions.
    pub(crate) fn new(
        custom: &[CustomCondition],
        only: &[Family],
        without: &[String],
    ) -> Result<Choice> {
        let known: Vec<Condition> =
            BUILT_IN.iter().copied().chain(custom.iter().map(Condition::custom)).collect();
        let all = Family::value_variants();
        let names: Vec<String> = (all.iter().map(Family::to_string))
            .chain(known.iter().map(|condition| condition.name.to_owned()))
            .collect();
        if let Some(unknown) = without.iter().find(|name| !names.contains(name)) {
            let nearest = names.iter().min_by_key(|name| strsim::levenshtein(name, unknown));
            let nearest = nearest.map_or("", String::as_str);
            bail!("--without: `{unknown}` is no family or condition; did you mean `{nearest}`?");
        }

        let wanted = |family: &&Family| {
            (only.is_empty() || only.contains(family)) && !without.contains(&family.to_string())
        };
        let families: Vec<Family> = all.iter().filter(wanted).copied().collect();
        let entry = |condition: Condition| {
            let is_in = |family| families.contains(&family);
            let chosen = (is_in(condition.family) || condition.also_in.is_some_and(is_in))
                && !condition.is_among(without);
            (condition, (!chosen).then(|| LEFT_OUT.to_owned()))
        };
        Ok(Choice { entries: known.into_iter().map(entry).collect(), families })
    }

    /// Leaves out each condition for which `obstacle` gives a reason.
    pub(crate) fn rule_out(&mut self, obstacle: impl Fn(&Effect) -> Option<String>) {
        for (condition, reason) in self.entries.iter_mut().filter(|(_, reason)| reason.is_none()) {
            *reason = condition.effects.iter().find_map(&obstacle);
        }
    }

    /// Leaves out, for `reason`, each condition that could turn a test against the user's files.
    pub(crate) fn rule_out_harm(&mut self, reason: &str) {
        let harmful =
            self.entries.iter_mut().filter(|(it, left_out)| left_out.is_none() && it.can_do_harm());
        harmful.for_each(|(_, left_out)| *left_out = Some(reason.to_owned()));
    }

    pub(crate) fn has(&self, family: Family) -> bool {
        self.families.contains(&family)
    }

    pub(crate) fn in_use(&self) -> impl Iterator<Item = &Condition> {
        self.entries.iter().filter(|(_, reason)| reason.is_none()).map(|(condition, _)| condition)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Condition> {
        self.entries.iter().map(|(condition, _)| condition).find(|known| known.name == name)
    }

    /// The conditions among `provocations`.
    pub(crate) fn among<'a>(
        &'a self,
        provocations: &'a [Provocation],
    ) -> impl Iterator<Item = &'a Condition> {
        provocations.iter().filter_map(|provocation| self.get(provocation.condition()?))
    }

    pub(crate) fn uses(&self) -> Vec<ConditionUse> {
        let row = |(condition, reason): &(Condition, Option<String>)| ConditionUse {
            name: condition.name.to_owned(),
            family: condition.family,
            trigger: condition.trigger.to_owned(),
            not_tried: reason.clone(),
        };
        self.entries.iter().map(row).collect()
    }
}

/// The reason for whatever the user chose not to try.
pub(crate) const LEFT_OUT: &str = "left out on request";

/// A wrapper's path is relative to the project, wherever the test runs.
pub(crate) fn program_in(root: &Path, program: &str) -> std::path::PathBuf {
    if program.contains('/') { root.join(program) } else { program.into() }
}

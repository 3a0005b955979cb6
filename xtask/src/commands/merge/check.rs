//! Whether some reports are the parts of one hunt, and all of them.

use super::Part;
use crate::model::{Ending, NotTried, Report, Shard, Source};
use crate::util::shell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// What makes a joined report wrong, and not merely short.
pub(super) fn conflicts(parts: &[Part]) -> Vec<String> {
    let commit = |report: &Report| match &report.commit {
        Some(commit) => format!("is of commit {commit}"),
        None => "is of no known commit".into(),
    };
    let split = |report: &Report| match report.shard {
        Some(shard) => format!("is one of {} shards", shard.of),
        None => "is not a shard".into(),
    };
    let mut found = Vec::new();
    found.extend(differ(parts, commit, "hunt every shard at the same commit"));
    found.extend(differ(parts, split, "give every hunt the same N in --shard K/N"));
    // Hunts that were not sharded may well have split the suite by package.
    if parts.iter().all(|part| part.report.shard.is_some()) {
        found.extend(differ(parts, selection, "give every shard the same selection"));
    }

    let mut shards = BTreeMap::<_, Vec<_>>::new();
    for Part { name, report } in parts {
        match report.shard {
            Some(Shard { index, of }) if (1..=of).contains(&index) => {
                shards.entry((index, of)).or_default().push(name.as_str());
            }
            Some(Shard { index, of }) => {
                found.push(format!("{name} is damaged: there is no shard {index}/{of}"));
            }
            None => {}
        }
    }
    for ((index, of), names) in shards.iter().filter(|(_, names)| names.len() > 1) {
        let names = names.join(" and ");
        found.push(format!("shard {index}/{of} is repeated, in {names}; give each shard once"));
    }
    if found.is_empty() {
        found.extend(repeated_test(parts));
    }
    found
}

/// The shards that are missing or unfinished. `what` and `reason` make a sentence.
pub(super) fn gaps(parts: &[Part]) -> Vec<NotTried> {
    let gap = |what, reason: &str| NotTried { what, stage: None, reason: reason.to_owned() };
    let mut gaps = Vec::new();
    let shards = || parts.iter().filter_map(|part| part.report.shard);
    if let Some(Shard { of, .. }) = shards().next().filter(|a| shards().all(|b| a.of == b.of)) {
        // A job matrix holds no more, so a longer list comes from a mistyped N.
        const MOST_NAMED: usize = 256;
        let present: BTreeSet<_> = shards().map(|shard| shard.index).collect();
        let missing = (1..=of).filter(|index| !present.contains(index)).take(MOST_NAMED);
        let reason = "is missing, so none of its tests is here; hunt it and add its report";
        gaps.extend(missing.map(|index| gap(format!("shard {index}/{of}"), reason)));
    }
    for Part { name, report } in parts {
        if matches!(report.ending, Ending::Running | Ending::Interrupted) {
            let what = match report.shard {
                Some(Shard { index, of }) => format!("shard {index}/{of} ({name})"),
                None => name.clone(),
            };
            gaps.push(gap(what, "was stopped before its end; finish it with --resume"));
        }
    }
    gaps
}

fn selection(report: &Report) -> String {
    let narrowed = if report.whole_suite { "" } else { ", narrowed" };
    match &report.source {
        Source::Cargo { build_flags, .. } => {
            let words = ["cargo", "test"].into_iter().chain(build_flags.iter().map(String::as_str));
            format!("hunts `{}`{narrowed}", shell::words(words))
        }
        Source::Command { command, .. } => format!("hunts `{}`", shell::words(command)),
    }
}

/// One line that says which reports have which value of `property`, if they do not agree.
fn differ(parts: &[Part], property: impl Fn(&Report) -> String, fix: &str) -> Option<String> {
    let mut first_with = BTreeMap::new();
    for part in parts {
        first_with.entry(property(&part.report)).or_insert(&part.name);
    }
    let each: Vec<_> = first_with.iter().map(|(value, name)| format!("{name} {value}")).collect();
    (each.len() > 1).then(|| format!("{}; {fix}", each.join(", but ")))
}

fn repeated_test(parts: &[Part]) -> Option<String> {
    let mut homes = HashMap::new();
    for (at, Part { name, report }) in parts.iter().enumerate() {
        for test in &report.tests {
            let key = (&test.package, test.target_kind, &test.target, &test.name);
            if let Some(other) = homes.insert(key, at).filter(|&other| other != at) {
                let (test, other) = (test.to_string(), &parts[other].name);
                return Some(format!(
                    "the test {test:?} is repeated, in {other} and {name}; give each report once"
                ));
            }
        }
    }
    None
}

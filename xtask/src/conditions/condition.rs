//! A condition: something that real machines have, and that a test may not expect.

use crate::config::CustomCondition;
use crate::model::{Family, Severity};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition {
    /// Reports and settings store it, so it never changes.
    pub name: &'static str,
    pub family: Family,
    /// A second family that `--only` finds it in.
    pub also_in: Option<Family>,
    /// Whether most maintainers would mend a test that fails under it.
    pub severity: Severity,
    /// Conditions on one dial exclude each other.
    pub dial: &'static str,
    /// Conditions with one cause make one finding: failing in three time zones is one mistake.
    pub cause: &'static str,
    pub trigger: &'static str,
    pub fix: &'static str,
    pub effects: &'static [Effect],
}

/// What a condition does to a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    Set(&'static str, &'static str),
    Unset(&'static str),
    Ignore(i32),
    Block(&'static [i32]),
    Umask(u32),
    OpenFiles(u64),
    StackKib(u64),
    LowFds,
    Stdin(Stdin),
    Tmpdir(Tmpdir),
    EmptyHome,
    /// A setting in the global git config, on top of the user's own.
    GitConfig(&'static str, &'static str),
    /// Patterns in the global ignore file.
    GitIgnore(&'static str),
    /// A global `pre-commit` hook that refuses.
    GitHook,
    NoUserGitConfig,
    /// A variable that points to this path in a repository made for the run.
    Decoy(&'static str, &'static str),
    /// A variable that points to the hunt's own proxy.
    Proxy(&'static str),
    /// A variable that points to an empty directory made for the run.
    EmptyFolder(&'static str),
    /// The tracer gives some system calls the rare result that has this name.
    Fault(&'static str),
    OneCpu,
    Contention,
    Wrapper(&'static [&'static str]),
    /// Nothing, but the condition is real only where this time zone is installed.
    NeedsZone(&'static str),
    /// Likewise for a locale.
    NeedsLocale(&'static str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stdin {
    #[default]
    Null,
    Terminal,
    /// A pipe that stays open and silent.
    OpenPipe,
    /// A pipe that is at its end.
    EmptyPipe,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tmpdir {
    Symlink,
    Long,
    Spaced,
    NonAscii,
    TrailingSlash,
    OtherFileSystem,
    InRepository,
}

impl Condition {
    /// A condition with a dial and a cause of its own.
    pub(super) const fn new(
        family: Family,
        name: &'static str,
        trigger: &'static str,
        effects: &'static [Effect],
        fix: &'static str,
    ) -> Condition {
        let (also_in, severity) = (None, Severity::Error);
        Condition {
            name,
            family,
            also_in,
            severity,
            dial: name,
            cause: name,
            trigger,
            fix,
            effects,
        }
    }

    pub(super) const fn note(self) -> Condition {
        Condition { severity: Severity::Note, ..self }
    }

    pub(super) const fn also_in(self, family: Family) -> Condition {
        Condition { also_in: Some(family), ..self }
    }

    pub(super) const fn on(self, dial: &'static str) -> Condition {
        Condition { dial, ..self }
    }

    /// On this dial, with which it also shares its cause.
    pub(super) const fn one_of(self, dial: &'static str) -> Condition {
        Condition { dial, cause: dial, ..self }
    }

    /// Whether it is applied as a [`Fault`](crate::model::Fault), and so is in no mix.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(self.effects, [Effect::Fault(_)])
    }

    /// Whether a test that passes under it runs as it always does: with the same processes, paths
    /// and timing.
    pub(crate) fn is_mild(&self) -> bool {
        use Effect::*;
        let is_mild = |effect: &Effect| {
            matches!(effect, Set(..) | Unset(_) | Decoy(..) | EmptyHome | EmptyFolder(_))
                || matches!(effect, Stdin(_) | Umask(_) | NeedsZone(_) | NeedsLocale(_))
        };
        self.family != Family::Custom && self.effects.iter().all(is_mild)
    }

    /// Whether it may slow a run many times over. Such a condition is tried alone.
    pub(crate) fn is_heavy(&self) -> bool {
        self.effects.iter().any(|effect| matches!(effect, Effect::Contention | Effect::Wrapper(_)))
    }

    /// Whether it must be left out where a run has no protection: it can turn a sloppy test against
    /// the user's files, or needs a likeness of HOME that nothing could be written through.
    pub(crate) fn can_do_harm(&self) -> bool {
        use Effect::{Decoy, GitConfig, GitHook, GitIgnore};
        self.effects.iter().any(|effect| {
            matches!(effect, Decoy(..) | GitConfig(..) | GitIgnore(_) | GitHook)
                || matches!(effect, Effect::Tmpdir(Tmpdir::Spaced | Tmpdir::InRepository))
        })
    }

    /// The project's own condition. It lives as long as the hunt, so its text is leaked.
    pub(super) fn custom(custom: &CustomCondition) -> Condition {
        let keep = |text: &String| &*text.clone().leak();
        let mut effects: Vec<Effect> = custom.unset.iter().map(keep).map(Effect::Unset).collect();
        effects.extend(custom.env.iter().map(|(name, value)| Effect::Set(keep(name), keep(value))));
        if !custom.wrapper.is_empty() {
            effects
                .push(Effect::Wrapper(custom.wrapper.iter().map(keep).collect::<Vec<_>>().leak()));
        }

        // The values may be secrets, so a report gets only the names.
        let mut does: Vec<_> = custom.env.keys().map(|name| format!("sets {name}")).collect();
        does.extend(custom.unset.iter().map(|name| format!("unsets {name}")));
        does.extend(custom.wrapper.first().map(|program| format!("runs it under {program}")));
        let trigger = format!("the project's condition `{}` ({})", custom.name, does.join(", "));
        let fix = custom.fix.as_ref().map_or("Make the test set what it depends on.", keep);
        let name = keep(&custom.name);
        Condition::new(Family::Custom, name, trigger.leak(), effects.leak(), fix).on(custom
            .env
            .keys()
            .next()
            .map_or(name, keep))
    }
}

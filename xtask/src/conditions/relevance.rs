//! Which conditions cannot matter to a test, and which failures under them are nobody's fault.

use super::{Choice, Condition, Effect};
use crate::model::{Failure, Family, Uses};
use clap::ValueEnum;
use steadfast_sys::signal::SIGCHLD;

/// The conditions that a test which `uses` only so much cannot depend on. A family's name stands
/// for all of its conditions.
pub(crate) fn ruled_out(chosen: &Choice, uses: &Uses) -> Vec<String> {
    let mut names = Vec::new();
    for &family in Family::value_variants() {
        let all = chosen.in_use().filter(|condition| condition.family == family);
        let can_matter = |it: &&Condition| it.effects.iter().any(|effect| effect.can_matter(uses));
        match all.partition::<Vec<&Condition>, _>(can_matter) {
            (left, out) if left.is_empty() && !out.is_empty() => names.push(family.to_string()),
            (_, out) => names.extend(out.iter().map(|condition| condition.name.to_owned())),
        }
    }
    if chosen.has(Family::Leaks) && !uses.processes {
        names.push(Family::Leaks.to_string());
    }
    if chosen.has(Family::Random) && !uses.random && !uses.processes {
        names.push(Family::Random.to_string());
    }
    names
}

impl Effect {
    /// A run that never looks at what the effect changes goes the same way with it.
    fn can_matter(&self, uses: &Uses) -> bool {
        use Effect::*;
        let reads_home =
            || ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"].iter().any(|it| uses.may_read(it));
        match *self {
            Fault(name) => uses.faults.iter().any(|fault| fault.kind.condition() == name),
            _ if uses.processes => true,
            Set(name, _) | Unset(name) | Decoy(name, _) | Proxy(name) | EmptyFolder(name) => {
                uses.may_read(name)
            }
            Ignore(_) | Block(_) => uses.signals,
            // `/proc/self/status` shows it too.
            Umask(_) => uses.creates_files || uses.files,
            LowFds => uses.descriptors,
            Stdin(_) => uses.stdin,
            Tmpdir(_) => uses.may_read("TMPDIR"),
            EmptyHome | GitConfig(..) | GitIgnore(_) | GitHook | NoUserGitConfig => reads_home(),
            OneCpu => uses.cpus || uses.threads,
            Contention => uses.clocks || uses.threads || uses.sockets || uses.signals,
            // A recording shows neither a look at a limit nor the depth of the stack.
            OpenFiles(_) | StackKib(_) | Wrapper(_) => true,
            NeedsZone(_) | NeedsLocale(_) => false,
        }
    }

    /// What a program prints when the effect stops it in the way that it stops every program.
    fn inevitable_signs(&self) -> &'static [&'static str] {
        match *self {
            // A runtime that waits through `pidfd_open` gets ESRCH for a child that is gone.
            Effect::Ignore(SIGCHLD) => &[
                "No child processes",
                "ECHILD",
                "os error 10)",
                "code: 10,",
                "(os error 3)",
                "Os { code: 3,",
            ],
            Effect::StackKib(_) => {
                &["overflowed its stack", "stack overflow", "SIGSEGV", "SIGABRT"]
            }
            _ => &[],
        }
    }
}

impl Condition {
    /// Whether it, or its family, is among `names`.
    pub(crate) fn is_among(&self, names: &[String]) -> bool {
        !names.is_empty() && {
            let family = self.family.to_string();
            names.iter().any(|name| name == self.name || *name == family)
        }
    }

    /// Whether it has an error that it gives any program.
    pub(crate) fn stops_any_program(&self) -> bool {
        self.effects.iter().any(|effect| !effect.inevitable_signs().is_empty())
    }

    /// Whether the test merely met the error that this condition gives any program.
    pub(crate) fn is_inevitable(&self, failure: &Failure) -> bool {
        let mut signs = self.effects.iter().flat_map(Effect::inevitable_signs);
        signs.any(|sign| failure.message.contains(sign) || failure.output.contains(sign))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn left_for(uses: &Uses) -> Vec<&'static str> {
        let chosen = Choice::new(&[], &[], &[]).unwrap();
        let names = ruled_out(&chosen, uses);
        chosen.in_use().filter(|it| !it.is_among(&names)).map(|it| it.name).collect()
    }

    #[test]
    fn a_test_that_only_computes_keeps_only_the_limits() {
        assert_eq!(left_for(&Uses::NOTHING), ["few-open-files", "small-stack"]);
    }

    #[test]
    fn a_variable_that_is_read_keeps_each_condition_that_changes_it() {
        let uses = Uses { variables: Some(["TZ".to_owned()].into()), ..Uses::NOTHING };
        assert_eq!(left_for(&uses)[2..], ["zone-west", "zone-east", "zone-half-hour", "zone-utc"]);
    }

    #[test]
    fn only_faults_are_ruled_out_for_a_test_that_starts_a_process() {
        let uses = Uses { processes: true, ..Uses::NOTHING };
        let others = crate::conditions::BUILT_IN.iter().filter(|it| !it.is_fault());
        assert_eq!(left_for(&uses), Vec::from_iter(others.map(|it| it.name)));
    }
}

//! Entering findings.

use super::{Knowledge, TestId};
use crate::frameworks::by_hand;
use crate::model::{
    Counts, Evidence, Failure, Family, Finding, Kind, Origin, Outcome, Provocation, Recipe,
    Severity,
};
use crate::stats::{Comparison, rate};

/// A cause that has held against a control.
pub(crate) struct Confirmed {
    pub comparison: Comparison,
    pub recipe: Recipe,
    /// A run that failed with it.
    pub sample: Outcome,
}

impl Confirmed {
    /// For a failure that names its own cause. The test's baseline is its control.
    pub(crate) fn seen_once(recipe: Recipe, sample: Outcome) -> Confirmed {
        let (with, without) = (Counts { failed: 1, runs: 1 }, Counts { failed: 0, runs: 1 });
        Confirmed { comparison: Comparison { with, without, confirmed: true }, recipe, sample }
    }

    /// What the failing runs have and the control has not.
    pub(crate) fn culprits(&self) -> &[Provocation] {
        &self.recipe.with[self.recipe.without.len()..]
    }
}

/// What a stage says about a cause that it has confirmed.
#[derive(Clone)]
pub(crate) struct Draft {
    /// Names the cause the same way in every hunt, on every machine and after unrelated edits.
    /// The finding's id is made from it.
    pub cause: String,
    pub kind: Kind,
    pub severity: Severity,
    pub trigger: String,
    pub fix: String,
    pub first_failed_run: u64,
    pub race: Option<Evidence>,
    pub origin: Option<Origin>,
}

impl Draft {
    pub(crate) fn error(kind: Kind, cause: &str, trigger: &str, fix: &str, first: u64) -> Draft {
        let [cause, trigger, fix] = [cause, trigger, fix].map(str::to_owned);
        let severity = Severity::Error;
        Draft {
            cause,
            kind,
            severity,
            trigger,
            fix,
            first_failed_run: first,
            race: None,
            origin: None,
        }
    }
}

impl Knowledge {
    /// The id under which reports know the test, or its finding for `cause`.
    pub(crate) fn stored_id(&self, test: TestId, cause: &str) -> String {
        self.binary(test).target.id(&self.tests[test].name, cause)
    }

    /// Adds the finding, or replaces the one with its cause.
    pub(crate) fn record(&mut self, test: TestId, draft: Draft, found: Confirmed) {
        let Draft { cause, kind, severity, trigger, fix, first_failed_run, race, origin } = draft;
        let mut failure = found.sample.failure().cloned().unwrap_or_default();
        self.sources.quote(&mut failure);
        let mut finding = Finding {
            id: self.stored_id(test, &cause),
            kind,
            severity,
            trigger,
            failure,
            first_failed_run,
            with_trigger: found.comparison.with,
            without_trigger: found.comparison.without,
            rate: (kind == Kind::Random).then(|| rate(found.comparison.with)),
            race,
            origin,
            fix,
            replay: String::new(),
            shell: self.shell_line(test, &found).filter(|_| kind != Kind::Random),
            recipe: found.recipe,
            accepted: None,
        };
        finding.failure.matches_log = self.matches_log(test, &finding);
        let state = &mut self.tests[test];
        let findings = &mut state.findings;
        // A rare failure among other tests was put down to chance only for want of a cause.
        findings.retain(|rare| {
            let is_in_company =
                rare.kind == Kind::Random && rare.recipe.with != state.needs && !rare.has_seed();
            let is_explained =
                severity == Severity::Error && rare.failure.has_root_of(&finding.failure);
            rare.id == finding.id || !(is_in_company && is_explained)
        });
        if let Some(earlier) = findings.iter_mut().find(|earlier| earlier.id == finding.id) {
            if finding.failure.matches_log >= earlier.failure.matches_log {
                *earlier = finding;
            }
            return;
        }
        if self.shown_triggers.insert(format!("{severity} {}", finding.trigger)) {
            self.news.push((self.stored_id(test, ""), Some(finding.id.clone())));
        }
        self.tests[test].findings.push(finding);
    }

    /// Under `--from`, one for a different failure does not count, so that the search goes on.
    pub(crate) fn has_finding(&self, test: TestId, cause: &str) -> bool {
        let findings = &self.tests[test].findings;
        !findings.is_empty() && {
            let id = self.stored_id(test, cause);
            findings.iter().any(|it| it.id == id && it.failure.matches_log != Some(false))
        }
    }

    fn shell_line(&self, test: TestId, found: &Confirmed) -> Option<String> {
        use Provocation::{After, Beside, Condition, Shuffle, Threads, WholeBinary};
        let by_flags = |one: &Provocation| {
            matches!(
                one,
                Condition(_) | After(_) | Beside(_) | Threads(_) | Shuffle(_) | WholeBinary
            )
        };
        let conditions = || self.chosen.among(&found.recipe.with);
        // The hunt's own surroundings cannot be had by hand, and a project's values may be secrets.
        let own =
            found.recipe.without.iter().any(|one| !by_flags(one) || matches!(one, Condition(_)));
        let secret = conditions().any(|condition| condition.family == Family::Custom);
        // By hand, nothing would protect the files.
        let destroys = !found.sample.destroyed.is_empty();
        if own || secret || destroys || !found.recipe.with.iter().all(by_flags) {
            return None;
        }
        let effects = conditions().flat_map(|condition| condition.effects);
        by_hand(&self.head.source, &self.binary(test).target, &found.sample.arguments, effects)
    }
}

impl Failure {
    /// Failures with one root come from one line, whatever values they print. Under `--from`, the
    /// logged failure has a root of its own.
    pub(crate) fn has_root_of(&self, other: &Failure) -> bool {
        let is_one_line = self.location.is_some() && self.location == other.location;
        is_one_line && self.matches_log == other.matches_log || self.is_like(other)
    }

    /// Whether both come from one line and say the same, but for numbers and temporary paths. Where
    /// a message only tells how the run ended, what was printed last must be alike too.
    pub(crate) fn is_like(&self, other: &Failure) -> bool {
        let gist = |failure: &Failure| -> String {
            let last = failure.output.lines().rfind(|line| !line.trim().is_empty());
            let last = last.filter(|_| !failure.states_its_reason()).unwrap_or_default();
            let words = failure.message.split_whitespace().chain(last.split_whitespace());
            let steady = words.filter(|word| !word.contains('/')).flat_map(str::chars);
            steady.filter(|c| !c.is_ascii_digit()).collect()
        };
        (&self.location, self.matches_log) == (&other.location, other.matches_log)
            && gist(self) == gist(other)
    }

    /// Whether the message is the test's own, as a panic's or a returned error's is.
    fn states_its_reason(&self) -> bool {
        self.location.is_some() || self.output.lines().any(|line| line == self.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(message: &str, output: &str) -> Failure {
        Failure { message: message.into(), output: output.into(), ..Failure::default() }
    }

    #[test]
    fn a_returned_error_is_the_same_alone_and_in_company() {
        let alone = |error| {
            let section = format!("---- a stdout ----\n{error}\n");
            failure(
                error,
                &format!("{section}\nfailures:\n    a\n\ntest result: FAILED. 0 passed\n"),
            )
        };
        let in_company = failure("Error: AddrInUse", "Error: AddrInUse\n\n");
        assert!(in_company.is_like(&alone("Error: AddrInUse")));
        assert!(!in_company.is_like(&alone("Error: NotFound")));
    }

    #[test]
    fn commands_with_one_status_differ_by_what_they_printed_last() {
        let exited = |output| failure("it exited with status 1", output);
        assert!(exited("start\nport 81 is taken\n").is_like(&exited("port 92 is taken\n")));
        assert!(!exited("port 81 is taken\n").is_like(&exited("no such file\n")));
    }
}

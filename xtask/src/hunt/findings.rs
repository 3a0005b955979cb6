//! Entering findings and failures in the report.

use super::{CaseId, Confirmed, Hunt};
use crate::exec::Stop;
use crate::frameworks::by_hand;
use crate::model::{
    DistinctFailure, Evidence, Failure, Family, Finding, Kind, Provocation, Severity,
};
use crate::stats::rate;

/// A test that fails in more ways than this puts something of each run into its message.
const MOST_FAILURES: usize = 8;

/// What a stage says about a cause that it has confirmed.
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
}

impl Draft {
    pub(crate) fn error(kind: Kind, cause: &str, trigger: &str, fix: &str, first: u64) -> Draft {
        let [cause, trigger, fix] = [cause, trigger, fix].map(str::to_owned);
        let severity = Severity::Error;
        Draft { cause, kind, severity, trigger, fix, first_failed_run: first, race: None }
    }
}

impl Hunt {
    /// Adds the finding, or replaces the one with its cause. It is saved before it is shown.
    pub(crate) fn record(
        &mut self,
        case: CaseId,
        draft: Draft,
        found: Confirmed,
    ) -> Result<(), Stop> {
        let Draft { cause, kind, severity, trigger, fix, first_failed_run, race } = draft;
        let finding = Finding {
            id: self.target(case).id(&self.test(case).name, &cause),
            kind,
            severity,
            trigger,
            failure: found.sample.failure().cloned().unwrap_or_default(),
            first_failed_run,
            with_trigger: found.comparison.with,
            without_trigger: found.comparison.without,
            rate: (kind == Kind::Random).then(|| rate(found.comparison.with)),
            race,
            fix,
            replay: String::new(),
            shell: self.shell_line(case, &found).filter(|_| kind != Kind::Random),
            recipe: found.recipe,
            accepted: None,
        };
        let findings = &mut self.report.tests[case].findings;
        if let Some(earlier) = findings.iter_mut().find(|earlier| earlier.id == finding.id) {
            *earlier = finding;
            return Ok(());
        }
        findings.push(finding);
        self.save()?;
        let test = self.test(case);
        test.findings.last().inspect(|finding| self.progress.found(test, finding));
        Ok(())
    }

    pub(crate) fn has_finding(&self, case: CaseId, cause: &str) -> bool {
        let findings = &self.test(case).findings;
        !findings.is_empty() && {
            let id = self.target(case).id(&self.test(case).name, cause);
            findings.iter().any(|finding| finding.id == id)
        }
    }

    fn shell_line(&self, case: CaseId, found: &Confirmed) -> Option<String> {
        use Provocation::{After, Beside, Condition, Shuffle, Threads, WholeBinary};
        let by_flags = |one: &Provocation| {
            matches!(
                one,
                Condition(_) | After(_) | Beside(_) | Threads(_) | Shuffle(_) | WholeBinary
            )
        };
        let conditions = || self.lab.menu().among(&found.recipe.with);
        // The hunt's own surroundings cannot be had by hand, and a project's values may be secrets.
        let own =
            found.recipe.without.iter().any(|one| !by_flags(one) || matches!(one, Condition(_)));
        let secret = conditions().any(|condition| condition.family == Family::Custom);
        if own || secret || !found.recipe.with.iter().all(by_flags) {
            return None;
        }
        let effects = conditions().flat_map(|condition| condition.effects);
        by_hand(&self.report.source, self.target(case), &found.sample.arguments, effects)
    }

    pub(super) fn keep_failure(&mut self, case: CaseId, failure: &Failure) {
        let kept = &mut self.report.tests[case].failures;
        let has_room = kept.len() < MOST_FAILURES;
        match kept.iter_mut().find(|kept| kept.failure.is_like(failure)) {
            Some(kept) => kept.count += 1,
            None if has_room => kept.push(DistinctFailure { failure: failure.clone(), count: 1 }),
            None => {}
        }
    }
}

impl Failure {
    /// Whether both come from one line and say the same, but for numbers and temporary paths. With
    /// no line, as for a command, what was printed last must be alike too.
    pub(crate) fn is_like(&self, other: &Failure) -> bool {
        let gist = |failure: &Failure| -> String {
            let last = failure.output.lines().rfind(|line| !line.trim().is_empty());
            let last = last.filter(|_| failure.location.is_none()).unwrap_or_default();
            let words = failure.message.split_whitespace().chain(last.split_whitespace());
            let steady = words.filter(|word| !word.contains('/')).flat_map(str::chars);
            steady.filter(|c| !c.is_ascii_digit()).collect()
        };
        self.location == other.location && gist(self) == gist(other)
    }
}

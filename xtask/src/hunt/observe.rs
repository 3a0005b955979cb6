//! What every run teaches, whichever stage made it.

use super::{Knowledge, TestId};
use crate::model::{Outcome, Provocation, StageId, Status, Trial, count};

/// A message names this many files, and counts the rest.
const MOST_NAMED: usize = 5;

impl Knowledge {
    /// Counts a run, and allows in its outcome for the protection that it had.
    pub(super) fn observe(
        &mut self,
        stage: StageId,
        trial: &Trial,
        outcome: &mut Outcome,
        alone: bool,
    ) {
        let subject = self.id(trial.subject);
        let others = outcome.others.iter().filter(|(_, status)| *status != Status::Unknown);
        let others: Vec<TestId> =
            others.filter_map(|(name, _)| self.named(subject, name)).collect();
        for test in others.into_iter().chain([subject]) {
            *self.tests[test].runs.entry(stage).or_default() += 1;
        }
        let others = outcome.others.iter_mut().map(|(name, status)| (Some(&*name), status));
        for (name, status) in others.chain([(None, &mut outcome.status)]) {
            if let Status::Failed(failure) = status {
                if let Some(test) = name.map_or(Some(subject), |name| self.named(subject, name)) {
                    self.read_test_line(test, failure);
                }
                self.sources.quote(failure);
            }
        }
        self.observe_clocks(trial, outcome);
        let is_plain = self.is_plain(trial);
        let is_company =
            |it: &Provocation| it.companion().is_some() || *it == Provocation::WholeBinary;
        if is_plain || trial.provocations.iter().all(is_company) {
            self.binary_mut(subject).rewrites.extend(outcome.destroyed.iter().cloned());
        }
        if !is_plain {
            self.allow_for_protection(subject, trial, outcome);
        }
        self.compare_with_log(trial, outcome);

        let state = &mut self.tests[subject];
        let disturbs = is_interrupted(trial) || !is_plain && !outcome.passed();
        let was_disturbed = std::mem::replace(&mut state.is_disturbed, disturbs);
        // Before a run has passed, the limit is a guess, and to outlast it proves nothing.
        let is_cut_off = outcome.hung && !outcome.deadlocked && !state.is_live();
        if !is_plain || is_cut_off || !(outcome.passed() || outcome.failed()) {
            return;
        }
        outcome.failure().inspect(|failure| state.keep_failure(failure));
        if alone && !was_disturbed {
            state.plain.add(outcome.failed());
            if let Some(failure) = outcome.failure() {
                let runs = state.runs.values().sum();
                state.by_chance.take_if(|(first, _)| first.matches_log < failure.matches_log);
                state.by_chance.get_or_insert_with(|| (failure.clone(), runs));
            }
        }
    }

    /// Files that a condition makes the test destroy are a failure. A refused write is none, since
    /// without the hunt it would have succeeded.
    fn allow_for_protection(&mut self, subject: TestId, trial: &Trial, outcome: &mut Outcome) {
        outcome.destroyed.retain(|file| !self.binary(subject).rewrites.contains(file));
        if let Some(failure) = outcome.failure().filter(|_| outcome.refused) {
            self.tests[subject].keep_failure(failure);
            outcome.status = Status::Unknown;
        }
        let has_condition = self.chosen.among(&trial.provocations).next().is_some();
        // With no watch for leaks, all that an interrupt asks is whether it loses files.
        let asks_for_files = is_interrupted(trial) && !trial.has(&Provocation::Leftovers);
        if asks_for_files {
            outcome.status = Status::Passed;
        }
        // A run that the hunt killed had no chance to put its files back.
        if (has_condition || asks_for_files) && !outcome.hung && !outcome.destroyed.is_empty() {
            let mut failure = outcome.failure().cloned().unwrap_or_default();
            let loss = loss_of(&outcome.destroyed);
            failure.message = format!("{loss}\n{}", failure.message).trim_end().to_owned();
            outcome.status = Status::Failed(failure);
        }
    }
}

fn is_interrupted(trial: &Trial) -> bool {
    trial.provocations.iter().any(|it| matches!(it, Provocation::Interrupt(_)))
}

/// The message for a run that would have destroyed `files`.
pub(crate) fn loss_of(files: &[String]) -> String {
    let (named, rest) = files.split_at(files.len().min(MOST_NAMED));
    let rest = (!rest.is_empty()).then(|| format!(" and {}", count(rest.len(), "more file")));
    format!("it would have deleted or overwritten {}{}", named.join(", "), rest.unwrap_or_default())
}

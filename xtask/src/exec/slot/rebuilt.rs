//! Running a target as it was when the hunt began, though it has been rebuilt since.

use super::{Slot, has_failure};
use crate::exec::Stop;
use crate::exec::keeper::Job;
use crate::frameworks::Target;
use crate::model::{Outcome, Protection, Trial};
use std::path::PathBuf;
use std::sync::Once;

impl Slot<'_> {
    /// Runs `trial`, and again if a program was replaced meanwhile.
    pub(super) fn run_pinned(
        &mut self,
        target: &Target,
        trial: &Trial,
        protection: Protection,
    ) -> Result<Outcome, Stop> {
        let pins = &self.shared.pins;
        let was_rebuilt = !pins.replaced(target).is_empty();
        let mut outcome = self.attempt(target, trial, protection, was_rebuilt);
        let replaced = pins.replaced(target);
        if replaced.is_empty() || matches!(outcome, Err(Stop::Interrupted)) {
            return outcome;
        }
        // A build replaced a program in mid-run, so the run may have used either.
        if !was_rebuilt {
            outcome = self.attempt(target, trial, protection, true);
        }
        let outcome = outcome?;
        let in_doubt = protection != Protection::Overlay && has_failure(&outcome);
        match replaced.iter().find(|program| in_doubt && pins.is_named_in(target, program)) {
            Some(program) => {
                static SAID: Once = Once::new();
                SAID.call_once(|| {
                    let program = program.display();
                    eprintln!(
                        "{program} was rebuilt in mid-hunt: failures that use it do not count"
                    );
                });
                Ok(Outcome { took: outcome.took, cpu: outcome.cpu, ..Outcome::default() })
            }
            None => Ok(outcome),
        }
    }

    /// Makes `job` run `target` as it was when the hunt began, and gives the program's path.
    pub(super) fn add_program(
        &self,
        job: &mut Job,
        target: &Target,
        protection: Protection,
        was_rebuilt: bool,
    ) -> anyhow::Result<PathBuf> {
        let Job { launch, view, .. } = job;
        let at = launch.words.len() + target.runner.len();
        launch.words.extend(target.words());
        if !was_rebuilt {
            return Ok(target.program.clone());
        }
        (view.pinned, view.keeps_builds) = (self.shared.pins.copy(target)?, false);
        if protection != Protection::Overlay {
            let values = launch.env.iter_mut().filter_map(|(_, value)| value.as_mut());
            for word in launch.words.iter_mut().chain(values) {
                let is_own = target.programs().any(|program| program == *word);
                if is_own && let Some(copy) = self.shared.pins.stand_in(word.as_ref()) {
                    *word = copy.into();
                }
            }
        }
        Ok(launch.words[at].clone().into())
    }
}

//! The stage that looks for processes left after a test has passed, or was interrupted.

use super::{CaseId, Confirmed, Draft, Hunt};
use crate::exec::Stop;
use crate::model::{
    Census, Interrupt, InterruptSignal, Kind, NotTried, Outcome, Provocation, Recipe, Stage, Trial,
};
use crate::stats::Comparison;
use std::time::Duration;

/// While searching, a process gets this long to end. Confirming waits longer.
const SHORT_LINGER: Duration = Duration::from_millis(150);

/// A leak is seen and not inferred, so it needs no statistics: only not to be a one-off.
const ROUNDS: u64 = 3;
const ENOUGH: u64 = 2;

const FIX: &str = "Start it with `sandbox.spawn`, which ends the whole tree when the test ends, \
    however it ends.";

impl Hunt {
    pub(super) fn leaks(&mut self, cases: &[CaseId]) -> Result<(), Stop> {
        let traced = |&&case: &&CaseId| self.test(case).needs.contains(&Provocation::NoSubreaper);
        let (traced, cases): (Vec<CaseId>, Vec<CaseId>) = cases.iter().partition(traced);
        for case in traced {
            let reason = "leaks are found with a subreaper, under which it fails".to_owned();
            self.skip(case, NotTried { what: "leaks".into(), stage: Some(Stage::Leaks), reason });
        }
        let mut queue: Vec<(CaseId, Vec<Interrupt>)> =
            cases.iter().rev().map(|&c| (c, vec![])).collect();
        // A job is a test, and the interrupts still to try on it with the next one last.
        self.drive(
            self.options.jobs,
            &mut queue,
            |hunt, queue| {
                let (case, interrupts) = queue.pop()?;
                let trial = hunt.watched(case, interrupts.last().copied());
                Some(((case, interrupts), Trial { linger: SHORT_LINGER, ..trial }))
            },
            |hunt, queue, (case, mut interrupts), _, outcome| {
                let tried = interrupts.pop();
                if tried.is_none() {
                    interrupts = interrupts_for(outcome.census);
                }
                if outcome.failed() && hunt.confirm_leak(case, tried)? || interrupts.is_empty() {
                    hunt.mark(case, Stage::Leaks);
                } else {
                    queue.push((case, interrupts));
                }
                Ok(())
            },
        )
    }

    fn watched(&self, case: CaseId, interrupt: Option<Interrupt>) -> Trial {
        let interrupt = interrupt.map(Provocation::Interrupt);
        let trial = self.trial(case, [Provocation::Leftovers].into_iter().chain(interrupt));
        Trial { limit: self.patient_limit(&trial), ..trial }
    }

    fn confirm_leak(&mut self, case: CaseId, interrupt: Option<Interrupt>) -> Result<bool, Stop> {
        let first = self.runs_in_stage(case);
        let (with, without) = (self.watched(case, interrupt), self.watched(case, None));
        let (mut seen, mut sample) = (Comparison::default(), None::<Outcome>);
        while seen.with.runs < ROUNDS && seen.with.runs - seen.with.failed <= ROUNDS - ENOUGH {
            let outcome = self.run_alone(with.clone())?;
            seen.with.add(outcome.failed());
            sample = Some(outcome).filter(Outcome::failed).or(sample);
            if interrupt.is_some() {
                seen.without.add(self.run_alone(without.clone())?.failed());
            }
        }
        let Some(sample) = sample.filter(|_| seen.with.failed >= ENOUGH) else { return Ok(false) };
        if seen.without.failed > 0 {
            return self.confirm_leak(case, None);
        }

        let mut names: Vec<&str> = sample.leftovers.iter().map(|left| left.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let names = names.join("`, `");
        let (cause, trigger, control) = match interrupt.map(|interrupt| interrupt.signal) {
            None => {
                ("leak", format!("it passes, and leaves `{names}` running"), self.trial(case, []))
            }
            Some(signal) => {
                let trigger =
                    format!("{signal} to its process group in mid-test leaves `{names}` running");
                ("leak on interrupt", trigger, without)
            }
        };
        let limit_ms = with.limit.as_millis() as u64;
        let recipe = Recipe { with: with.provocations, without: control.provocations, limit_ms };
        let draft = Draft::error(Kind::Leak, cause, &trigger, FIX, first);
        self.record(case, draft, Confirmed { comparison: seen, recipe, sample })?;
        Ok(true)
    }
}

/// The moment is a state and not a time, so that it is the same on any machine.
fn interrupts_for(census: Census) -> Vec<Interrupt> {
    let detached = census.detached > 0;
    let processes = if detached { census.detached } else { census.all };
    let signals =
        [InterruptSignal::Int, InterruptSignal::Term].into_iter().filter(|_| processes > 0);
    signals.map(|signal| Interrupt { signal, processes, detached }).collect()
}

//! What happened around the pause in a failing run.

mod lanes;
mod memory;
#[cfg(test)]
mod tests;

use super::test_run::is_named_after;
use super::words;
use crate::model::{Access, Act, Call, Hold, ObjectKind, Recording, Side, Step};
use std::collections::HashMap;

/// How many steps on each side of the pause are near it, and how many a timeline has room for.
const STEPS_AROUND: usize = 3;
const STEPS_PER_LANE: usize = 6;

/// A shorter wait is one round of a poll.
const DEADLINE_US: u64 = 20_000;

pub(super) struct Failed<'a> {
    recording: &'a Recording,
    pub hold: &'a Hold,
    pub step: &'a Step,
    /// The tests in the run, in the order in which they start.
    tests: &'a [String],
    /// The same pause fails at the start of the task too.
    pub fails_at_start: bool,
    /// Any delay would have done, so no access of another thread's is to blame.
    pub is_time_budget: bool,
    /// Each call's result in runs that passed.
    usual: HashMap<Call, &'a Step>,
}

/// The same call whichever tests run beside it.
fn alone(call: &Call) -> Call {
    let mut call = call.clone();
    call.actor.origin = call.actor.origin.min(1);
    call
}

impl<'a> Failed<'a> {
    /// `passed` is a recording of the failing test with no pause.
    pub(super) fn new(
        recording: &'a Recording,
        tests: &'a [String],
        passed: &'a Recording,
    ) -> Option<Failed<'a>> {
        let hold = recording.holds.iter().find(|hold| hold.pause == 0)?;
        let usual = passed.steps.iter().map(|step| (alone(&step.call), step)).collect();
        Some(Failed {
            recording,
            hold,
            step: recording.steps.get(hold.step)?,
            tests,
            fails_at_start: false,
            is_time_budget: false,
            usual,
        })
    }

    fn test_of(&self, index: usize) -> Option<String> {
        let task = &self.recording.tasks[index];
        let test = self.tests.get(task.actor.origin.saturating_sub(1) as usize)?;
        is_named_after(task.name.as_ref()?, test).then(|| test.clone())
    }

    fn who(&self, task: usize) -> String {
        words::who(self.recording, task, &|task| self.test_of(task))
    }

    pub(super) fn who_did(&self, step: &Step) -> String {
        self.who(step.task)
    }

    /// Whether the task is a test's, and not the harness's.
    fn is_tested(&self, task: usize) -> bool {
        let mut lineage =
            std::iter::successors(Some(task), |&task| self.recording.tasks[task].parent);
        lineage.any(|task| self.test_of(task).is_some())
    }

    fn others(&self) -> Vec<&'a Step> {
        let has_harness = self.is_tested(self.step.task);
        let tasks = 0..self.recording.tasks.len();
        let shown: Vec<bool> = tasks
            .map(|task| task != self.step.task && (!has_harness || self.is_tested(task)))
            .collect();
        self.recording.steps.iter().filter(|step| shown[step.task]).collect()
    }

    /// What other tasks began or finished during the pause.
    fn meanwhile(&self) -> Vec<&'a Step> {
        let during = |at| (self.hold.began..=self.hold.ended).contains(&at);
        self.others().into_iter().filter(|step| during(step.began) || during(step.end())).collect()
    }

    /// The name of the file at which the task was held, if another test used that file meanwhile.
    pub(crate) fn shared_file(&self) -> Option<String> {
        self.step.object.as_ref().filter(|object| object.kind == ObjectKind::File)?;
        let shares = |other: &&Step| {
            other.object == self.step.object
                && other.call.actor.origin != self.step.call.actor.origin
        };
        self.meanwhile().iter().any(shares).then(|| self.step.call.target.clone())
    }

    /// The held task's steps before the pause, and after it.
    fn own(&self) -> (Vec<&'a Step>, Vec<&'a Step>) {
        let cut = self.hold.step + usize::from(self.hold.side == Side::After);
        let (before, after) = self.recording.steps.split_at(cut);
        let own =
            |steps: &'a [Step]| steps.iter().filter(|step| step.task == self.step.task).collect();
        (own(before), own(after))
    }

    fn is_unusual(&self, step: &Step) -> bool {
        // Sizes differ by chance in files that hold pids or paths, but not in being empty.
        let is_short = |usual: &Step| match step.act() {
            Act::Read if super::test_run::is_channel(step) => step.result() < usual.result(),
            Act::Read => step.result() == Some(0) && usual.result() > Some(0),
            _ => false,
        };
        step.ended.is_some()
            && self.usual.get(&alone(&step.call)).is_some_and(|usual| match step.act() {
                Act::Wait | Act::Poll => words::timed_out(step) && !words::timed_out(usual),
                _ => step.failed() != usual.failed() || is_short(usual),
            })
    }

    /// Another task's first look, during the pause, at something that the held task has just
    /// changed.
    pub(super) fn early_look(&self) -> Option<&'a Step> {
        let (before, _) = self.own();
        let changed: Vec<_> = before
            .iter()
            .rev()
            .filter(|step| step.act().changes_something())
            .take(STEPS_AROUND)
            .collect();
        self.meanwhile().into_iter().find(|step| {
            !matches!(step.act(), Act::Close | Act::Remove | Act::Dup)
                && step.access().is_none_or(|access| access.is_read() || access == Access::Wait)
                && step.object.is_some()
                && !step.failed()
                && changed
                    .iter()
                    .any(|change| change.act() != Act::Close && change.object == step.object)
        })
    }

    /// A wait that ran out, and that does not in a passing run.
    pub(super) fn expired(&self) -> Option<&'a Step> {
        let is_new = |step: &&Step| {
            words::timed_out(step)
                && self.usual.get(&alone(&step.call)).is_none_or(|usual| !words::timed_out(usual))
        };
        self.meanwhile().into_iter().find(is_new)
    }

    /// A sleep that ended during the pause.
    pub(super) fn slept(&self) -> Option<&'a Step> {
        let has_ended = |step: &Step| step.ended.is_some_and(|(at, _)| at <= self.hold.ended);
        let sleeps = self.meanwhile().into_iter().filter(|s| s.act() == Act::Sleep && has_ended(s));
        sleeps.max_by_key(|step| step.timer)
    }

    /// The longest sleep, in milliseconds, that the task took between `look` and the pause's end.
    pub(super) fn sleep_after(&self, look: &Step) -> u64 {
        let follows = |step: &&Step| step.task == look.task && step.began > look.began;
        let later = self.meanwhile().into_iter().filter(follows);
        let sleeps = later.filter(|step| step.act() == Act::Sleep).filter_map(|step| step.timer);
        sleeps.max().unwrap_or(0) / 1000
    }

    /// How long a task of the test with this origin waited for a lock that a held task of another
    /// test had. The pause that matters counts for at most `smallest_ms`.
    pub(super) fn locked_out(&self, origin: u32, smallest_ms: u64) -> u64 {
        let steps = &self.recording.steps;
        let is_own = |step: &Step| step.call.actor.origin == origin;
        let wait_for = |hold: &Hold| {
            let holder = steps.get(hold.step).filter(|step| !is_own(step))?.task;
            let wakes = |step: &&Step| step.task == holder && step.act() == Act::Wake;
            let unlock = steps.iter().filter(wakes).find(|step| step.began >= hold.ended)?;
            let waits = |step: &&Step| is_own(step) && step.act() == Act::Wait;
            let wait = (steps.iter().filter(waits))
                .find(|wait| wait.began < hold.ended && wait.end() >= unlock.began)?;
            let millis = (hold.ended - wait.began.max(hold.began)) / 1000;
            Some(if hold.pause == 0 { millis.min(smallest_ms) } else { millis })
        };
        self.recording.holds.iter().filter_map(wait_for).max().unwrap_or(0)
    }

    /// The longest that another pause of the run held its task.
    pub(super) fn kept_back_ms(&self) -> u64 {
        let others = self.recording.holds.iter().filter(|hold| hold.pause > 0);
        others.map(|hold| (hold.ended - hold.began) / 1000).max().unwrap_or(0)
    }

    pub(super) fn is_alone(&self) -> bool {
        self.meanwhile().is_empty()
    }

    fn wrong(&self) -> Option<&'a Step> {
        let (meanwhile, (_, after)) = (self.meanwhile(), self.own());
        let candidates = || meanwhile.iter().chain(after.iter().take(STEPS_PER_LANE)).copied();
        // A poll that fails and is tried again is only waiting.
        let is_retried = |step: &Step| {
            let again = |other: &Step| {
                other.task == step.task && other.act() == step.act() && other.object == step.object
            };
            step.failed()
                && self
                    .recording
                    .steps
                    .iter()
                    .any(|other| other.began > step.began && again(other) && !other.failed())
        };
        let is_telling = |step: &&Step| {
            step.act() == Act::Kill
                || step.object.as_ref().is_some_and(|o| o.id.starts_with("/proc/"))
        };
        (self.clash().filter(|_| !self.is_time_budget))
            .or_else(|| self.expired().filter(|wait| wait.timer >= Some(DEADLINE_US)))
            .or_else(|| candidates().find(|step| self.is_unusual(step) && !is_retried(step)))
            .or_else(|| meanwhile.iter().copied().find(is_telling))
            .or_else(|| {
                self.early_look().filter(|_| !self.is_time_budget || self.step.access().is_none())
            })
            .or_else(|| Some(self.step).filter(|step| step.act() == Act::Clock))
    }

    /// What the other side did, in a sentence.
    pub(super) fn summary(&self) -> Option<String> {
        let wrong = self.wrong();
        let exit = || self.meanwhile().into_iter().find(|step| step.act() == Act::Exit);
        let deed = |step: &Step| format!("{} {}", self.who(step.task), words::outcome(step));
        match (wrong, wrong.filter(|step| step.task != self.step.task).or_else(exit)) {
            (Some(own), Some(other)) if own.task != other.task => {
                Some(format!("Meanwhile {}. Then {}.", deed(other), deed(own)))
            }
            (_, Some(other)) => Some(format!("Meanwhile {}.", deed(other))),
            (Some(own), None) => Some(format!("Afterwards {}.", deed(own))),
            (None, None) => {
                self.slept().map(|sleep| format!("Meanwhile {}, and goes on.", deed(sleep)))
            }
        }
    }
}

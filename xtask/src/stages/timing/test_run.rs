//! One test's part of a recording, arranged for questions about it.

use crate::model::{Act, Object, ObjectKind, Recording, Step};
use crate::tracer::{names, target};
use std::collections::HashMap;

/// A longer timer guards against a hang, and no pause is meant to outlast it.
const LONGEST_TIMER_US: u64 = 5_000_000;
/// Keeps ranking linear when thousands of steps are on one file.
const MOST_OTHERS: usize = 64;
/// The kernel keeps this many bytes of a thread's name.
const NAME_BYTES: usize = 15;

pub(crate) struct TestRun<'a> {
    pub recording: &'a Recording,
    pub test: &'a str,
    /// The thread that runs the test function, where the harness names one after it.
    pub thread: Option<usize>,
    /// The test's own steps, without the harness's.
    pub steps: Vec<&'a Step>,
    by_task: HashMap<usize, Vec<&'a Step>>,
    by_object: HashMap<&'a Object, Vec<&'a Step>>,
    timers: Vec<&'a Step>,
    first_spawn: u64,
    /// When the two longest-lived tasks were last seen.
    last_steps: Vec<(u64, usize)>,
}

pub(super) fn is_named_after(thread: &str, test: &str) -> bool {
    let cut = &test.as_bytes()[..test.len().min(NAME_BYTES)];
    thread == String::from_utf8_lossy(cut)
}

pub(super) fn is_channel(step: &Step) -> bool {
    [target::PIPE, target::SOCKET].contains(&step.call.target.as_str())
}

fn is_timer(step: &Step) -> bool {
    step.timer.is_some_and(|us| (1..=LONGEST_TIMER_US).contains(&us))
}

/// On a busy machine any call can outlast a short program, and that is no wait for it.
fn is_a_true_wait(step: &Step, later: &[&Step]) -> bool {
    match step.act() {
        // A launch reads a pipe too, which closes at the exec. Whoever then goes on to sleep, with
        // no child reaped, was not waiting for the end.
        Act::Read => !later.iter().take_while(|next| next.act() != Act::Reap).any(|s| is_timer(s)),
        act => matches!(act, Act::Reap | Act::Poll | Act::Wait),
    }
}

impl<'a> TestRun<'a> {
    pub(super) fn new(recording: &'a Recording, test: &'a str) -> TestRun<'a> {
        let is_test = |name: &String| is_named_after(name, test);
        let thread =
            recording.tasks.iter().position(|task| task.name.as_ref().is_some_and(is_test));
        // A parent comes before its children.
        let mut own = Vec::new();
        for (index, task) in recording.tasks.iter().enumerate() {
            own.push(
                thread.is_none_or(|thread| thread == index) || task.parent.is_some_and(|p| own[p]),
            );
        }
        let mut steps: Vec<&Step> = recording.steps.iter().filter(|step| own[step.task]).collect();
        // The test's thread ends by handing its result to the harness.
        while let Some(last) = steps.iter().rposition(|step| Some(step.task) == thread)
            && matches!(steps[last].act(), Act::Exit | Act::Wake)
        {
            steps.remove(last);
        }
        let (mut by_task, mut by_object) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for &step in &steps {
            by_task.entry(step.task).or_default().push(step);
            if let Some(object) = &step.object {
                by_object.entry(object).or_default().push(step);
            }
        }
        let timers = steps.iter().copied().filter(|step| is_timer(step)).collect();
        let spawn = steps.iter().find(|step| step.act() == Act::Spawn);
        let first_spawn = spawn.map_or(u64::MAX, |spawn| spawn.began);
        let last_seen = |step: &&Step| match step.ended {
            None if step.act() != Act::Exit => (u64::MAX, step.task),
            _ => (step.end(), step.task),
        };
        let mut last_steps: Vec<_> =
            by_task.values().filter_map(|steps| steps.last()).map(last_seen).collect();
        last_steps.sort_unstable_by(|a, b| b.cmp(a));
        last_steps.truncate(2);
        TestRun {
            recording,
            test,
            thread,
            steps,
            by_task,
            by_object,
            timers,
            first_spawn,
            last_steps,
        }
    }

    pub(super) fn of_task(&self, task: usize) -> &[&'a Step] {
        self.by_task.get(&task).map_or(&[], Vec::as_slice)
    }

    fn split(&self, step: &Step) -> (&[&'a Step], &[&'a Step]) {
        let steps = self.of_task(step.task);
        let first = steps.partition_point(|other| other.began < step.began);
        match steps[first..].iter().position(|other| std::ptr::eq(*other, step)) {
            Some(offset) => (&steps[..first + offset], &steps[first + offset + 1..]),
            None => steps.split_at(first),
        }
    }

    /// The same task's earlier steps, latest first.
    pub(super) fn before(
        &self,
        step: &Step,
    ) -> impl Iterator<Item = &'a Step> + Clone + use<'a, '_> {
        self.split(step).0.iter().rev().copied()
    }

    pub(super) fn after(
        &self,
        step: &Step,
    ) -> impl Iterator<Item = &'a Step> + Clone + use<'a, '_> {
        self.split(step).1.iter().copied()
    }

    pub(super) fn on_same_object(
        &self,
        step: &Step,
    ) -> impl Iterator<Item = &'a Step> + Clone + use<'a, '_> {
        step.object
            .as_ref()
            .and_then(|object| self.by_object.get(object))
            .into_iter()
            .flatten()
            .copied()
    }

    /// What other tasks do with the step's object, or with the listing of its directory.
    pub(super) fn others_on(&self, step: &Step) -> Vec<&'a Step> {
        let file = step.object.as_ref().filter(|object| object.kind == ObjectKind::File);
        let directory = file.and_then(|file| file.id.rsplit_once('/'));
        let directory = directory.map(|(id, _)| Object { kind: ObjectKind::File, id: id.into() });
        let on_directory = directory.and_then(|directory| self.by_object.get(&directory));
        let lists =
            |other: &&Step| other.act() == Act::Read || other.syscall == "inotify_add_watch";
        let listings = on_directory.into_iter().flatten().copied().filter(lists);
        // Whoever removes a tree looks at all of it first, and cares for none of it.
        let cleans_up = |other: &Step| {
            let mut near = self.before(other).take(1).chain(self.after(other).take(3));
            other.object.as_ref().is_some_and(|object| object.kind == ObjectKind::File)
                && (other.syscall == "getdents64"
                    || self.after(other).take(1).any(|next| next.syscall == "getdents64"))
                && near.any(|near| near.act() == Act::Remove)
        };
        let all = self.on_same_object(step).chain(listings).filter(|other| other.task != step.task);
        all.filter(|other| !self.is_launching(other.task) && !cleans_up(other))
            .take(MOST_OTHERS)
            .collect()
    }

    /// From the test's first spawn until all but one of its tasks have taken their last step.
    pub(super) fn has_company(&self, step: &Step) -> bool {
        self.first_spawn <= step.began
            && self.last_steps.iter().any(|&(at, task)| task != step.task && at >= step.began)
    }

    /// Whether all other tasks are either done or waiting, with no timer, for the step's process to
    /// end. Then nothing can overtake it, as in a test that runs one command after another.
    pub(super) fn is_waited_for(&self, step: &Step) -> bool {
        let process = self.recording.tasks[step.task].process;
        // The main thread of the first process is the harness's.
        let last = self.of_task(process).last().or(self.of_task(step.task).last());
        let ends = last.map_or(step.began, |last| last.began);
        let only_waits = |other: &&Step| {
            let waits = matches!(other.act(), Act::Reap | Act::Poll | Act::Wait | Act::Woken)
                || (matches!(other.act(), Act::Read | Act::Close) && other.is_on(ObjectKind::Pipe));
            (waits || other.act() == Act::Clock) && !is_timer(other)
        };
        let keeps_still = |steps: &[&Step]| {
            let end_of = |other: &Step| other.ended.map_or(u64::MAX, |(at, _)| at);
            let (first, last) = (steps[0], steps[steps.len() - 1]);
            let has_left = matches!(last.act(), Act::Exit | Act::Exec) && last.began < step.began;
            if first.began > step.began || has_left {
                return true;
            }
            let from = steps.partition_point(|other| end_of(other) < step.began);
            let to = steps.partition_point(|other| other.began <= ends).max(from);
            let spans = steps[from..to]
                .last()
                .is_some_and(|wait| end_of(wait) >= ends && is_a_true_wait(wait, &steps[to..]));
            spans && steps[from..to].iter().all(only_waits)
        };
        let mut others = self.by_task.iter().filter(|(task, _)| **task != step.task);
        others.all(|(_, steps)| keeps_still(steps))
    }

    /// Other tasks' timers that run during the step or begin soon after it.
    pub(super) fn timers_around(
        &self,
        step: &Step,
    ) -> impl Iterator<Item = &'a Step> + use<'a, '_> {
        // On a busy machine a task can do all its work before its parent has begun to sleep.
        const SOON_US: u64 = 50_000;
        let (task, began) = (step.task, step.began);
        self.timers.iter().copied().filter(move |timer| {
            let ends = timer.ended.map_or(u64::MAX, |(at, _)| at);
            timer.task != task && timer.began <= began + SOON_US && ends >= began
        })
    }

    /// Whether the task is a child on its way to an exec.
    pub(super) fn is_launching(&self, task: usize) -> bool {
        let execs = |step: &&Step| step.act() == Act::Exec;
        self.recording.tasks[task].forked && self.of_task(task).last().is_some_and(execs)
    }

    /// Whether the step is made in the process that other tests would run in too.
    pub(super) fn is_in_first_process(&self, step: &Step) -> bool {
        self.recording.tasks[step.task].process == 0
    }

    /// Whether the step is made by an interpreter, of whose steps few are its script's.
    pub(super) fn is_in_a_runtime(&self, step: &Step) -> bool {
        let program = &self.recording.tasks[step.task].program;
        names::inline_flag(program.split(' ').next().unwrap_or_default()).is_some()
    }

    /// The first step of the child that `spawn` started.
    pub(super) fn child_start(&self, spawn: &Step) -> Option<&'a Step> {
        self.steps.iter().copied().find(|step| {
            let task = &self.recording.tasks[step.task];
            step.act() == Act::Start && task.parent == Some(spawn.task) && step.began >= spawn.began
        })
    }

    pub(super) fn millis(&self) -> u64 {
        let span = self.steps.first().zip(self.steps.last());
        span.map_or(0, |(first, last)| last.end().saturating_sub(first.began) / 1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A child does all of its work during its parent's call `during`, which `then` follows.
    fn child_is_waited_for(during: &str, [then, last]: [&str; 2]) -> bool {
        let recording = Recording::made_up(&format!(
            "test spawn child
             test {during} until=5
             child create /tmp/out
             child exit
             test {then}
             test {last}"
        ));
        TestRun::new(&recording, "test").is_waited_for(&recording.steps[2])
    }

    #[test]
    fn a_parent_that_only_lost_its_processor_is_not_waiting() {
        for wait in ["reap", "poll", "wait", "read pipe"] {
            assert!(child_is_waited_for(wait, ["reap", "sleep timer=40"]), "{wait}");
        }
        for stalled in ["close pipe", "clock"] {
            assert!(!child_is_waited_for(stalled, ["look", "reap"]), "{stalled}");
        }
        assert!(!child_is_waited_for("read pipe", ["sleep timer=40", "reap"]));
    }
}

//! Names tasks and calls as they appear, and keeps the recording.

use super::names;
use super::objects::Operand;
use crate::model::{Act, Actor, Call, Hold, ObjectKind, Recording, Side, Step, Task};
use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// A loop's later rounds add nothing to its first ones.
pub(super) const OCCURRENCES_KEPT: u32 = 40;
/// Bounds a recording to a few megabytes.
const STEPS_KEPT: usize = 20_000;

/// A call that has begun, with its place in the recording if it has one.
#[derive(Clone)]
pub(super) struct Entry {
    pub call: Call,
    pub step: Option<usize>,
    /// The network address that it was given.
    pub address: Option<SocketAddr>,
}

pub(super) struct Journal {
    pub recording: Recording,
    /// Keep even a loop's later rounds, as during a pause.
    pub attentive: bool,
    record: bool,
    start: Instant,
    occurrences: HashMap<Call, u32>,
    /// By parent, and by whether they are threads.
    children: HashMap<(usize, bool), u32>,
}

impl Journal {
    /// Task 0 is the first process.
    pub(super) fn new(record: bool) -> Journal {
        Journal {
            recording: Recording { tasks: vec![Task::default()], ..Recording::default() },
            attentive: false,
            record,
            start: Instant::now(),
            occurrences: HashMap::new(),
            children: HashMap::new(),
        }
    }

    pub(super) fn keeps_steps(&self) -> bool {
        self.record
    }

    pub(super) fn finish(self) -> Recording {
        if self.record { self.recording } else { Recording::default() }
    }

    pub(super) fn now(&self) -> u64 {
        self.start.elapsed().as_micros() as u64
    }

    pub(super) fn skip(&mut self, time: Duration) {
        self.start -= time;
    }

    pub(super) fn task(&self, task: usize) -> &Task {
        &self.recording.tasks[task]
    }

    fn add(&mut self, task: Task) -> usize {
        self.recording.tasks.push(task);
        self.recording.tasks.len() - 1
    }

    pub(super) fn spawned(&mut self, parent: usize, is_thread: bool) -> usize {
        let count = self.children.entry((parent, is_thread)).or_default();
        *count += 1;
        let count = *count;
        let mut task = Task { parent: Some(parent), name: None, ..self.task(parent).clone() };
        if is_thread && parent == 0 {
            task.actor.origin = count;
        } else {
            let slash = if task.actor.branch.is_empty() { "" } else { "/" };
            let kind = if is_thread { "thread" } else { "fork" };
            task.actor.branch += &format!("{slash}{kind} {count}");
        }
        if !is_thread {
            (task.process, task.forked) = (self.recording.tasks.len(), true);
        }
        self.add(task)
    }

    pub(super) fn execed(&mut self, task: usize, arguments: &[String]) -> usize {
        let program = names::short(arguments);
        // The first process keeps its name, so that a wrapper around it changes no site.
        if self.task(task).process == 0 {
            self.recording.tasks[0].program = program;
            self.children.retain(|&(parent, is_thread), _| parent != 0 || !is_thread);
            return 0;
        }
        let origin = self.task(task).actor.origin;
        let actor = Actor { origin, program: names::program(arguments), branch: String::new() };
        let process = self.recording.tasks.len();
        self.add(Task { actor, parent: Some(task), process, program, name: None, forked: false })
    }

    pub(super) fn named(&mut self, index: usize, name: String) {
        let task = &mut self.recording.tasks[index];
        // Tests keep their numbers, since the kernel cuts many of their names to the same 15 bytes.
        if task.process != index && !task.actor.branch.is_empty() {
            task.actor.branch = format!("`{name}`");
        }
        task.name = Some(name);
    }

    pub(super) fn begin(
        &mut self,
        task: usize,
        syscall: &dyn std::fmt::Debug,
        (act, operand): (Act, Operand),
        timer: Option<Duration>,
    ) -> Entry {
        let Operand { object, target, relative, address } = operand;
        let is_file = object.as_ref().is_some_and(|object| object.kind == ObjectKind::File);
        let actor = &self.task(task).actor;
        let names_its_work = (is_file && !target.starts_with('<')) || matches!(act, Act::Memory(_));
        let actor = if names_its_work { actor.unnumbered() } else { actor.clone() };
        let mut call = Call { actor, act, target, occurrence: 0 };
        let count = self.occurrences.entry(call.clone()).or_default();
        *count += 1;
        call.occurrence = *count;

        let steps = self.recording.steps.len();
        let wanted = self.attentive || call.occurrence <= OCCURRENCES_KEPT;
        let step = (self.record && wanted && steps < STEPS_KEPT).then_some(steps);
        if step.is_some() {
            self.recording.steps.push(Step {
                task,
                call: call.clone(),
                syscall: format!("{syscall:?}"),
                object,
                relative,
                began: self.now(),
                ended: None,
                timer: timer.map(|timer| timer.as_micros() as u64),
                code: None,
                polls: 0,
            });
        }
        Entry { call, step, address }
    }

    /// Records something that is no call and takes no time.
    pub(super) fn moment(&mut self, task: usize, act: Act, operand: Operand) -> Entry {
        let entry = self.begin(task, &format_args!(""), (act, operand), None);
        self.end(&entry, 0);
        entry
    }

    /// Records the start of a pause, and gives its place among the holds.
    pub(super) fn hold(&mut self, pause: usize, step: usize, side: Side) -> usize {
        let (began, frames, script) = (self.now(), Vec::new(), None);
        self.recording.holds.push(Hold { pause, step, side, began, ended: began, frames, script });
        self.recording.holds.len() - 1
    }

    pub(super) fn end(&mut self, entry: &Entry, result: i64) {
        if let Some(step) = entry.step {
            self.recording.steps[step].ended = Some((self.now(), result));
        }
    }
}

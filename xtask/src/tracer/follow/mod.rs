//! The tracer's loop: follows every task from stop to stop.

mod calls;
mod pausing;

use super::holds::Holds;
use super::image::Environment;
use super::journal::{Entry, Journal};
use super::locate::{self, Snapshot};
use super::objects::{Objects, Operand};
use super::{Plan, decode, names, restart};
use crate::model::{Act, Side, Trace};
use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};
use steadfast_sys::trace::{Event, Stop, Syscall, Tracee, Tracer};

/// A parent that is killed inside `fork` never reports its child.
const CLAIM_WITHIN: Duration = Duration::from_secs(1);
/// Bounds the time and memory spent on where tasks were started.
const BIRTHPLACES: usize = 200;

/// A call in progress.
struct Open {
    call: (Syscall, [u64; 6]),
    entry: Option<Entry>,
    deadline: Option<Instant>,
    shortened: bool,
}

#[derive(Default)]
struct Live {
    task: usize,
    /// Followed, but its calls are no steps: it is part of a build tool, or the plan is empty.
    quiet: bool,
    /// Reported by its parent, and yet to make its own first stop.
    unborn: bool,
    open: Option<Open>,
    /// A call that the kernel may run again.
    interrupted: Option<Open>,
    /// Its last result was changed, and it has not run since.
    mended: bool,
    /// The step of its latest bind, whose port may only be known later.
    last_bind: Option<usize>,
    /// Its latest step that every run has.
    last_deed: String,
    looks_in_proc: u32,
    birthplace: Option<Rc<Snapshot>>,
}

pub(super) struct Follower<'a> {
    plan: &'a Plan,
    live: HashMap<Tracee, Live>,
    /// New tasks that stopped before their parents reported them.
    unclaimed: Vec<(Tracee, Stop, Instant)>,
    /// Until its exec, the first process runs the hunt's code.
    started: bool,
    journal: Journal,
    objects: Objects,
    holds: Holds<'a>,
    alarms: Vec<Instant>,
    /// By a futex's address, the last deed of the task that last woke it.
    wakers: HashMap<u64, String>,
    environment: Option<Environment>,
    /// For each recorded hold, where its task was and where that was started.
    snapshots: Vec<(Option<Snapshot>, Option<Rc<Snapshot>>)>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(plan: &'a Plan) -> Follower<'a> {
        Follower {
            plan,
            live: HashMap::new(),
            unclaimed: Vec::new(),
            started: false,
            journal: Journal::new(plan.record),
            objects: Objects::default(),
            holds: Holds::new(&plan.pauses),
            alarms: Vec::new(),
            wakers: HashMap::new(),
            environment: None,
            snapshots: Vec::new(),
        }
    }

    /// Returns the leader's status, unless the tracer was told to end first.
    pub(super) fn follow(&mut self, tracer: &mut Tracer) -> Option<ExitStatus> {
        let quiet = !self.plan.record && self.plan.pauses.is_empty();
        self.live.insert(tracer.leader(), Live { quiet, ..Live::default() });
        let mut was_idle = None;
        loop {
            while let Some(tracee) = self.holds.due(self.live.keys().copied()) {
                self.release(tracee);
            }
            match tracer.next(self.patience()) {
                Event::End => return None,
                Event::Stop(tracee, Stop::Gone(status)) if tracee == tracer.leader() => {
                    return Some(status);
                }
                Event::Stop(tracee, stop) => {
                    was_idle = None;
                    self.stopped(tracee, stop);
                }
                Event::Nothing => {
                    let idle = self.waiting_in_vain();
                    match idle {
                        Some(tracee) if was_idle.take() == idle => self.release(tracee),
                        _ => was_idle = idle,
                    }
                    if self
                        .unclaimed
                        .first()
                        .is_some_and(|(.., since)| since.elapsed() > CLAIM_WITHIN)
                    {
                        let task = self.journal.spawned(0, false);
                        self.claim(
                            self.unclaimed[0].0,
                            Live { task, unborn: true, ..Live::default() },
                        );
                    }
                }
            }
        }
    }

    pub(super) fn finish(mut self) -> Trace {
        while let Some(held) = self.holds.held.last() {
            self.end_hold(held.tracee);
        }
        let mut recording = self.journal.recording;
        for (hold, (own, birthplace)) in recording.holds.iter_mut().zip(&self.snapshots) {
            let places = || own.iter().chain(birthplace.as_deref());
            let telling = places().find(|place| place.script.is_some() || !place.is_installed());
            hold.script = telling.and_then(|place| place.script.clone());
            if hold.script.is_none() {
                hold.frames =
                    places().filter(|at| !at.is_installed()).flat_map(Snapshot::frames).collect();
            }
        }
        if !self.plan.record {
            recording = Default::default();
        }
        Trace { reached: self.holds.reached(), error: None, recording }
    }

    fn resume(&self, tracee: Tracee, signal: i32) {
        tracee.resume(self.live.get(&tracee).is_some_and(|live| live.open.is_some()), signal);
    }

    fn stopped(&mut self, tracee: Tracee, stop: Stop) {
        if let Stop::Execed(former) = stop {
            return self.execed(tracee, former);
        }
        let Some(live) = self.live.get_mut(&tracee) else {
            self.unclaimed.retain(|(other, ..)| *other != tracee);
            return self.unclaimed.push((tracee, stop, Instant::now()));
        };
        let task = live.task;
        match stop {
            Stop::Entering(call, arguments) if self.started => {
                self.entering(tracee, call, arguments)
            }
            Stop::Returning(result) => self.returning(tracee, result),
            Stop::Spawned(child) => self.spawned(tracee, child),
            Stop::Signalled(signal) => self.resume(tracee, signal),
            Stop::Suspended => {
                if std::mem::take(&mut live.mended) {
                    restart::undo(tracee);
                }
                tracee.stay_stopped();
            }
            Stop::Ready if std::mem::take(&mut live.unborn) && !live.quiet => {
                self.start(tracee, task)
            }
            Stop::Gone(status) => {
                self.live.remove(&tracee);
                self.end_hold(tracee);
                if let Some(signal) = status.signal().and_then(decode::signal) {
                    self.journal.moment(task, Act::Exit, signal);
                }
            }
            Stop::Ready | Stop::Entering(..) | Stop::Execed(_) => self.resume(tracee, 0),
        }
    }

    fn start(&mut self, tracee: Tracee, task: usize) {
        let entry = self.journal.moment(task, Act::Start, Operand::default());
        self.arrive(tracee, Side::After, &entry, None);
    }

    fn claim(&mut self, child: Tracee, live: Live) {
        self.live.insert(child, live);
        if let Some(index) = self.unclaimed.iter().position(|(tracee, ..)| *tracee == child) {
            let (_, stop, _) = self.unclaimed.remove(index);
            self.stopped(child, stop);
        }
    }

    fn spawned(&mut self, parent: Tracee, child: Tracee) {
        let live = &self.live[&parent];
        let (spawner, quiet) = (live.task, live.quiet);
        let entry = live.open.as_ref().and_then(|open| open.entry.as_ref());
        let is_thread = entry.is_some_and(|entry| entry.call.target == decode::THREAD);
        let task = if quiet { spawner } else { self.journal.spawned(spawner, is_thread) };
        let explains =
            self.plan.record && !self.plan.pauses.is_empty() && !quiet && task < BIRTHPLACES;
        let birthplace = explains.then(|| Snapshot::of(parent)).flatten().map(Rc::new);
        // By its first thread, a program has loaded its C library.
        if self.plan.record && is_thread && spawner == 0 && self.environment.is_none() {
            self.environment = Environment::of(parent);
        }
        if !self.live.contains_key(&child) {
            self.claim(child, Live { task, quiet, unborn: true, birthplace, ..Live::default() });
        }
        self.resume(parent, 0);
    }

    /// Whichever thread calls exec takes over the id of its process.
    fn execed(&mut self, tracee: Tracee, former: Tracee) {
        let Live { task, quiet, birthplace, open, .. } =
            self.live.remove(&former).unwrap_or_default();
        self.end_hold(tracee);
        if let Some(entry) = open.and_then(|open| open.entry) {
            self.journal.end(&entry, 0);
        }
        if !std::mem::replace(&mut self.started, true) {
            self.objects.note_start(tracee);
        }
        if quiet {
            self.live.insert(tracee, Live { task, quiet, ..Live::default() });
            return self.resume(tracee, 0);
        }
        let arguments = locate::arguments(tracee);
        let task = self.journal.execed(task, &arguments);
        let quiet = task != 0 && names::is_build_tool(&arguments);
        if task == 0 {
            self.environment = None;
        }
        if self.plan.sees_clocks() && !quiet {
            tracee.hide_vdso();
        }
        self.live.insert(tracee, Live { task, quiet, birthplace, ..Live::default() });
        self.start(tracee, task);
    }
}

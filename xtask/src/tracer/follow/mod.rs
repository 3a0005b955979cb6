//! The tracer's loop: follows every task from stop to stop, and tells the interceptors.

mod calls;

use super::interceptor::{Interceptor, Origin, Steps};
use super::journal::{Entry, Journal};
use super::objects::{Objects, Operand};
use super::tree::{Live, Tree};
use super::{decode, image, names};
use crate::model::{Act, Side, Trace};
use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use steadfast_sys::trace::{Event, Filter, Stop, Tracee, Tracer};

/// A parent that is killed inside `fork` never reports its child.
const CLAIM_WITHIN: Duration = Duration::from_secs(1);
/// A resumed task mostly stops again within this time, and waking a processor that has gone to
/// sleep takes longer. Spinning costs processor time, so it is only for recordings, whose times count.
const SPIN: Duration = Duration::from_micros(100);

pub(super) struct Follower<'a> {
    tree: Tree,
    /// Each with the calls that it wants.
    interceptors: Vec<(Box<dyn Interceptor + 'a>, Filter)>,
    /// The calls that may be steps.
    steps: Filter,
    /// New tasks that their parents have reported, and that are yet to make their own first stop.
    unborn: BTreeMap<Tracee, Origin>,
    /// New tasks that stopped before their parents reported them.
    unclaimed: Vec<(Tracee, Stop, Instant)>,
    /// Until its exec, the first process runs the hunt's code.
    started: bool,
    /// By a futex's address, the last deed of the task that last woke it.
    wakers: BTreeMap<u64, String>,
}

impl<'a> Follower<'a> {
    /// Starts `command`. With `record` every step is kept.
    pub(super) fn start(
        command: Command,
        interceptors: Vec<Box<dyn Interceptor + 'a>>,
        record: bool,
    ) -> io::Result<(Follower<'a>, Tracer)> {
        let steps = decode::filter(|act| {
            let needs = |interceptor: &dyn Interceptor| match interceptor.steps() {
                Steps::None => false,
                Steps::Of(acts) => act.is_none_or(|act| acts.contains(&act)),
                Steps::All => true,
            };
            record || interceptors.iter().any(|interceptor| needs(&**interceptor))
        });
        let mut filter = calls::noted();
        filter.extend(&steps);
        let with_calls = |interceptor: Box<dyn Interceptor + 'a>| {
            let calls = interceptor.calls();
            filter.extend(&calls);
            (interceptor, calls)
        };
        let interceptors = interceptors.into_iter().map(with_calls).collect();
        let tracer = Tracer::start(command, &filter)?;
        let leader = tracer.leader();
        let live = BTreeMap::from([(leader, Live::default())]);
        let (journal, objects) = (Journal::new(record), Objects::default());
        let follower = Follower {
            tree: Tree { leader, live, journal, objects, libc: None, time: Default::default() },
            interceptors,
            steps,
            unborn: BTreeMap::new(),
            unclaimed: Vec::new(),
            started: false,
            wakers: BTreeMap::new(),
        };
        Ok((follower, tracer))
    }

    /// Returns the leader's status, unless the tracer was told to end first.
    pub(super) fn follow(&mut self, tracer: &mut Tracer) -> Option<ExitStatus> {
        let spin = if self.tree.journal.keeps_steps() { SPIN } else { Duration::ZERO };
        let mut calm = false;
        loop {
            let mut patience = self.unclaimed.first().map(|_| CLAIM_WITHIN);
            self.tell(|interceptor, tree| {
                if let Some(most) = interceptor.tick(tree, calm) {
                    patience = Some(patience.map_or(most, |patience| patience.min(most)));
                }
            });
            let event = tracer.next(spin, patience);
            calm = matches!(event, Event::Nothing);
            match event {
                Event::End => return None,
                Event::Stop(tracee, Stop::Gone(status)) if tracee == self.tree.leader => {
                    self.tell(|interceptor, tree| interceptor.ended(tree, tracee, Some(status)));
                    return Some(status);
                }
                Event::Stop(tracee, stop) => self.stopped(tracee, stop),
                Event::Nothing => self.adopt_an_unclaimed_task(),
            }
        }
    }

    pub(super) fn finish(mut self) -> Trace {
        for tracee in std::mem::take(&mut self.tree.live).into_keys() {
            self.tell(|interceptor, tree| interceptor.ended(tree, tracee, None));
        }
        let mut trace = Trace { recording: self.tree.journal.finish(), ..Trace::default() };
        self.interceptors.iter_mut().for_each(|(interceptor, _)| interceptor.finish(&mut trace));
        trace
    }

    fn tell(&mut self, mut tell: impl FnMut(&mut dyn Interceptor, &mut Tree)) {
        for (interceptor, _) in &mut self.interceptors {
            tell(&mut **interceptor, &mut self.tree);
        }
    }

    fn needs_steps(&self) -> bool {
        self.tree.journal.keeps_steps()
            || self.interceptors.iter().any(|(one, _)| !matches!(one.steps(), Steps::None))
    }

    fn stopped(&mut self, tracee: Tracee, stop: Stop) {
        if let Stop::Execed(former) = stop {
            return self.execed(tracee, former);
        }
        let Some(&Live { task, .. }) = self.tree.live.get(&tracee) else {
            self.unclaimed.retain(|(other, ..)| *other != tracee);
            return self.unclaimed.push((tracee, stop, Instant::now()));
        };
        match stop {
            Stop::Entering(call) if self.started => self.entering(tracee, call),
            Stop::Returning(result) => self.returning(tracee, result),
            Stop::Spawned(child) => self.spawned(tracee, child),
            Stop::Signalled(signal) => self.signalled(tracee, signal),
            Stop::Suspended => {
                self.tell(|interceptor, tree| interceptor.suspended(tree, tracee));
                tracee.stay_stopped();
            }
            Stop::Gone(status) => {
                self.tree.live.remove(&tracee);
                self.unborn.remove(&tracee);
                self.tell(|interceptor, tree| interceptor.ended(tree, tracee, Some(status)));
                if let Some(signal) = status.signal().and_then(decode::signal) {
                    self.tree.journal.moment(task, Act::Exit, signal);
                }
            }
            Stop::Ready => match self.unborn.remove(&tracee) {
                Some(origin) => {
                    let quiet = self.tree.live[&tracee].quiet;
                    self.begin(tracee, origin, !quiet)
                }
                None => self.tree.resume(tracee, 0),
            },
            Stop::Entering(_) | Stop::Execed(_) => self.tree.resume(tracee, 0),
        }
    }

    fn signalled(&mut self, tracee: Tracee, signal: i32) {
        if signal == nix::libc::SIGTRAP {
            let mut all = self.interceptors.iter_mut();
            if let Some((side, entry)) = all.find_map(|(it, _)| it.trapped(&mut self.tree, tracee))
            {
                return self.arrive(tracee, side, &entry);
            }
        }
        let mut kept = false;
        self.tell(|one, tree| kept = kept || one.signalled(tree, tracee, signal));
        self.tree.resume(tracee, if kept { 0 } else { signal });
    }

    fn begin(&mut self, tracee: Tracee, origin: Origin, is_step: bool) {
        self.tell(|interceptor, tree| interceptor.began(tree, tracee, origin));
        if !is_step {
            return self.tree.resume(tracee, 0);
        }
        let task = self.tree.live[&tracee].task;
        let entry = self.tree.journal.moment(task, Act::Start, Operand::default());
        self.arrive(tracee, Side::After, &entry);
    }

    /// Resumes the task, unless an interceptor holds it.
    fn arrive(&mut self, tracee: Tracee, side: Side, entry: &Entry) {
        let mut held = false;
        self.tell(|interceptor, tree| held |= interceptor.arrived(tree, tracee, side, entry));
        match self.tree.live.get_mut(&tracee) {
            Some(live) if held => live.held = true,
            _ => self.tree.resume(tracee, 0),
        }
    }

    fn claim(&mut self, child: Tracee, live: Live, origin: Origin) {
        self.tree.live.insert(child, live);
        self.unborn.insert(child, origin);
        if let Some(index) = self.unclaimed.iter().position(|(tracee, ..)| *tracee == child) {
            let (_, stop, _) = self.unclaimed.remove(index);
            self.stopped(child, stop);
        }
    }

    fn adopt_an_unclaimed_task(&mut self) {
        if let Some(&(child, _, since)) = self.unclaimed.first()
            && since.elapsed() > CLAIM_WITHIN
        {
            let task = self.tree.journal.spawned(0, false);
            self.claim(child, Live { task, ..Live::default() }, Origin::Fork);
        }
    }

    fn spawned(&mut self, parent: Tracee, child: Tracee) {
        let live = &self.tree.live[&parent];
        let (spawner, quiet) = (live.task, live.quiet);
        let is_thread = match live.open.as_ref().and_then(|open| open.entry.as_ref()) {
            Some(entry) => entry.call.target == decode::THREAD,
            None => {
                std::fs::exists(format!("/proc/{}/task/{}", parent.0, child.0)).unwrap_or(false)
            }
        };
        let task = if quiet { spawner } else { self.tree.journal.spawned(spawner, is_thread) };
        let origin = if is_thread { Origin::Thread } else { Origin::Fork };
        self.tell(|interceptor, tree| interceptor.spawned(tree, parent, child, origin));
        if !self.tree.live.contains_key(&child) {
            self.claim(child, Live { task, quiet, ..Live::default() }, origin);
        }
        self.tree.resume(parent, 0);
    }

    /// Whichever thread calls exec takes over the id of its process.
    fn execed(&mut self, tracee: Tracee, former: Tracee) {
        let Live { task, quiet, open, .. } = self.tree.live.remove(&former).unwrap_or_default();
        if let Some(entry) = open.and_then(|open| open.entry) {
            self.tree.journal.end(&entry, 0);
        }
        if std::mem::replace(&mut self.started, true) {
            self.tell(|interceptor, tree| interceptor.ended(tree, tracee, None));
        } else {
            self.tree.objects.note_start(tracee);
        }
        self.tree.libc.take_if(|_| tracee == self.tree.leader);
        let is_step = !quiet && self.needs_steps();
        let mut live = Live { task, quiet: true, ..Live::default() };
        if is_step {
            let arguments = image::arguments(tracee);
            live.task = self.tree.journal.execed(task, &arguments);
            live.quiet = live.task != 0 && names::is_build_tool(&arguments);
        }
        self.tree.live.insert(tracee, live);
        self.begin(tracee, Origin::Exec, is_step);
    }
}

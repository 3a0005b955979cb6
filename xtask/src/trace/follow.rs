//! The tracer's loop: follows every task from stop to stop.

use super::holds::Holds;
use super::image::Environment;
use super::journal::{Entry, Journal};
use super::locate::{self, Snapshot};
use super::objects::{Objects, Operand};
use super::{Act, Hold, Plan, Side, Trace, decode, names, restart, timers};
use std::collections::HashMap;
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};
use steadfast_sys::trace::{Event, Stop, Syscall, Tracee, Tracer};

/// How long nothing must happen, twice over, before the other tasks count as idle.
const CALM: Duration = Duration::from_millis(3);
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
            while let Some(tracee) = self.holds.due() {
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
                hold.frames = places().flat_map(Snapshot::frames).collect();
            }
        }
        if !self.plan.record {
            recording = Default::default();
        }
        Trace { reached: self.holds.reached(), error: None, recording }
    }

    fn patience(&self) -> Option<Duration> {
        let holds = self.holds.held.iter().map(|held| {
            let left = held.deadline.saturating_duration_since(Instant::now());
            if self.holds.ends_when_idle(held) { left.min(CALM) } else { left }
        });
        holds.chain(self.unclaimed.first().map(|_| CLAIM_WITHIN)).min()
    }

    /// A held task for which nothing can change before its pause ends.
    fn waiting_in_vain(&self) -> Option<Tracee> {
        let first = self.holds.held.iter().min_by_key(|held| held.deadline)?;
        let is_held = |tracee| self.holds.held.iter().any(|held| held.tracee == tracee);
        let others = || self.live.iter().filter(|(tracee, _)| !is_held(**tracee));
        let has_no_timer_due = |open: &Open| {
            open.call.0 != Syscall::io_uring_enter
                && open.deadline.is_none_or(|at| at > first.deadline)
        };
        let is_asleep = |(tracee, live): (&Tracee, &Live)| {
            let state = steadfast_sys::proc::stat(tracee.0).map(|stat| stat.state);
            let act = live.open.as_ref().and_then(|open| Some(open.entry.as_ref()?.call.act));
            // The parent of a vfork sleeps as if for a disk.
            matches!((state, act), (Ok('S' | 'Z'), _) | (Ok('D'), Some(Act::Spawn)))
        };
        let recently = Instant::now().checked_sub(CALM)?;
        let idle = self.holds.ends_when_idle(first)
            && !self.alarms.iter().any(|alarm| (recently..first.deadline).contains(alarm))
            && others().all(|(_, live)| live.open.as_ref().is_some_and(has_no_timer_due))
            && others().all(is_asleep);
        idle.then_some(first.tracee)
    }

    fn resume(&self, tracee: Tracee, signal: i32) {
        tracee.resume(self.live.get(&tracee).is_some_and(|live| live.open.is_some()), signal);
    }

    fn end_hold(&mut self, tracee: Tracee) {
        if let Some(record) = self.holds.remove(tracee).and_then(|held| held.record) {
            self.journal.recording.holds[record].ended = self.journal.now();
        }
        self.journal.attentive = !self.holds.held.is_empty();
    }

    fn release(&mut self, tracee: Tracee) {
        self.end_hold(tracee);
        self.resume(tracee, 0);
    }

    /// Holds the task if the plan says so, and else resumes it.
    fn arrive(&mut self, tracee: Tracee, side: Side, entry: &Entry, address: Option<SocketAddr>) {
        let own_port = address.filter(|address| self.objects.ports.contains(&address.port()));
        let Some(held) = self.holds.arrive(tracee, (side, &entry.call), own_port) else {
            return self.resume(tracee, 0);
        };
        self.journal.attentive = true;
        if let Some(step) = entry.step {
            let (began, pause) = (self.journal.now(), held.pause);
            let holds = &mut self.journal.recording.holds;
            held.record = Some(holds.len());
            holds.push(Hold {
                pause,
                step,
                side,
                began,
                ended: began,
                frames: Vec::new(),
                script: None,
            });
            let birthplace = self.live.get(&tracee).and_then(|live| live.birthplace.clone());
            // Of a pause at every site, only the first hold is shown.
            let is_first = holds.iter().filter(|hold| hold.pause == pause).count() == 1;
            self.snapshots.push(if is_first {
                (Snapshot::of(tracee), birthplace)
            } else {
                (None, None)
            });
        }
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
            self.objects.note_outputs(tracee);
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

    fn entering(&mut self, tracee: Tracee, call: Syscall, a: [u64; 6]) {
        let Some(live) = self.live.get_mut(&tracee) else { return };
        live.mended = false;
        if let Some(mut open) = live.interrupted.take() {
            if call == Syscall::restart_syscall || open.call == (call, a) {
                let left = open.deadline.map(|at| at.saturating_duration_since(Instant::now()));
                open.shortened = left.is_some_and(|left| restart::shorten(tracee, call, left));
                live.open = Some(open);
                return self.resume(tracee, 0);
            }
            if let Some(entry) = &open.entry {
                self.journal.end(entry, -i64::from(nix::libc::EINTR));
            }
        }
        // Plain reads and writes are nearly all on files and pipes, which restart by themselves.
        if live.quiet
            && (matches!(call, Syscall::read | Syscall::write)
                || !restart::may_fail_needlessly(call))
        {
            return self.resume(tracee, 0);
        }
        let (task, quiet) = (live.task, live.quiet);
        self.note(tracee, task, call, a);
        let timeout = timers::timeout(&self.objects, tracee, call, a);
        let decoded =
            if quiet { None } else { decode::entering(&mut self.objects, tracee, call, a) };
        let address = decoded.as_ref().and_then(|(_, operand)| operand.address);
        let entry = decoded.map(|decoded| self.journal.begin(task, &call, decoded, timeout));
        let tells_of_socket = matches!(call, Syscall::getsockname | Syscall::socketpair);
        if let Some(live) = self.live.get_mut(&tracee)
            && (entry.is_some() || tells_of_socket || restart::may_fail_needlessly(call))
        {
            let deadline = timeout.map(|timeout| Instant::now() + timeout);
            live.open =
                Some(Open { call: (call, a), entry: entry.clone(), deadline, shortened: false });
        }
        match entry {
            Some(entry) => self.arrive(tracee, Side::Before, &entry, address),
            None => self.resume(tracee, 0),
        }
    }

    /// Keeps track of what is no step but bears on later ones.
    fn note(&mut self, tracee: Tracee, task: usize, call: Syscall, a: [u64; 6]) {
        use Syscall::*;
        if let Some(environment) = &mut self.environment
            && self.journal.task(task).process == 0
        {
            for name in environment.changed(tracee) {
                self.journal.moment(task, Act::SetEnv, Operand::word(name));
            }
        }
        match call {
            prctl if a[0] as i32 == nix::libc::PR_SET_NAME => {
                self.journal.named(task, tracee.read_string(a[1]).unwrap_or_default());
            }
            setsockopt
                if a[1] as i32 == nix::libc::SOL_SOCKET
                    && a[2] as i32 == nix::libc::SO_RCVTIMEO =>
            {
                let timeout = timers::timeval(tracee, a[3]).unwrap_or_default();
                self.objects.set_socket_timeout(tracee, a[0], timeout);
            }
            alarm | setitimer | timer_settime | timerfd_settime => {
                let now = Instant::now();
                self.alarms.retain(|&at| at > now);
                self.alarms.extend(timers::alarm(tracee, call, a).map(|left| now + left));
            }
            _ => {}
        }
    }

    fn returning(&mut self, tracee: Tracee, result: i64) {
        let Some(live) = self.live.get_mut(&tracee) else { return };
        let Some(open) = live.open.take() else { return self.resume(tracee, 0) };
        let (call, arguments) = open.call;
        if open.shortened {
            tracee.set_fourth_argument(arguments[3]);
        }
        let overdue = open.deadline.is_some_and(|at| at <= Instant::now());
        let mended = restart::mend(tracee, call, result, overdue);
        live.mended = mended != result;
        if restart::is_restart(mended) {
            live.interrupted = Some(open);
            return self.resume(tracee, 0);
        }
        let learned = decode::returning(&mut self.objects, tracee, open.call, mended);
        if call == Syscall::bind {
            live.last_bind = open.entry.as_ref().and_then(|entry| entry.step);
        } else if let (Syscall::getsockname, Some(port), Some(bind)) =
            (call, learned, live.last_bind)
        {
            self.journal.recording.steps[bind].object.get_or_insert(port);
        }
        let Some(entry) = open.entry else { return self.resume(tracee, 0) };
        self.journal.end(&entry, mended);
        self.arrive(tracee, Side::After, &entry, None);
    }
}

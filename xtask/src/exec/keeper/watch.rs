//! One job in a keeper, from its start until nothing of it is left.

use super::capture::Capture;
use super::deadlock::{self, Deadlock, FileId};
use super::job::{Job, Ran};
use super::launch;
use super::load::Load;
use super::roles::{BOUND, GRACE};
use crate::model::{Census, Interrupt, InterruptSignal, Leftover};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::stat::fstat;
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};
use steadfast_fixtures::picture;
use steadfast_sys::proc::{self, Stat};
use steadfast_sys::{poll, reaper};

/// How often a test's processes are counted. Only those seen twice in a row count, which gives
/// them time to set their traps and groups.
const CENSUS_EVERY: Duration = Duration::from_millis(10);

/// How often a run in overtime is looked at.
const OVERTIME_STEP: Duration = Duration::from_millis(50);

/// A look is no snapshot, and can miss work that passes from one process to the next.
const IDLE_LOOKS: u32 = 4;

/// How long the tracer gets to write its trace after SIGTERM.
const TRACER_GRACE: Duration = Duration::from_secs(3);

/// More leftovers than this say nothing new.
const MOST_LEFTOVERS: usize = 20;

/// Wakes the keeper when a child ends. Orphans must be reaped as promptly as init would do it.
pub(super) struct Exits(SignalFd);

impl Exits {
    pub(super) fn new() -> io::Result<Exits> {
        let child = SigSet::from(Signal::SIGCHLD);
        child.thread_block()?;
        Ok(Exits(SignalFd::with_flags(&child, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?))
    }
}

/// Runs `job`; `None` if the hunt hung up meanwhile.
pub(super) fn watch(
    job: &Job,
    exits: &Exits,
    hunt: BorrowedFd,
    subreaper: bool,
) -> io::Result<Option<Ran>> {
    let cpu_before = cpu_of_children();
    let mut run =
        Run { job, exits, hunt, subreaper, silent: Vec::new(), copies: Vec::new(), any_left: true };
    let ran = run.start_and_follow();
    reaper::end_descendants(GRACE, BOUND, |_, _| {});
    let copies = run.copies.into_iter().map(|copy| (copy.status, copy.output.finish())).collect();
    let cpu = cpu_of_children().saturating_sub(cpu_before);
    Ok(ran?.map(|ran| Ran { copies, cpu, ..ran }))
}

struct Run<'a> {
    job: &'a Job,
    exits: &'a Exits,
    hunt: BorrowedFd<'a>,
    /// Without one, only the tracer knows the job's orphans.
    subreaper: bool,
    /// The copies' stdin, where it stays open and nothing is written to it.
    silent: Vec<FileId>,
    copies: Vec<Copy>,
    any_left: bool,
}

struct Copy {
    pid: u32,
    status: Option<i32>,
    output: Capture,
    _stdin: Option<OwnedFd>,
}

impl Run<'_> {
    fn start_and_follow(&mut self) -> io::Result<Option<Ran>> {
        let _load = self.job.contention.then(|| Load::on(&self.job.launch.cpus));
        for _ in 0..=usize::from(self.job.twin) {
            let (output, writer) = Capture::new(self.job.keep)?;
            let (stdin, _stdin) = launch::stdin(self.job.stdin)?;
            if _stdin.is_some() {
                self.silent.extend(fstat(&stdin).map(|file| (file.st_dev, file.st_ino)));
            }
            let mut command = launch::command(self.job)?;
            let pid = command.stdin(stdin).stdout(writer.try_clone()?).stderr(writer).spawn()?.id();
            self.copies.push(Copy { pid, status: None, output, _stdin });
        }
        Ok(self.follow())
    }

    fn follow(&mut self) -> Option<Ran> {
        let start = Instant::now();
        let deadline = start + self.job.limit;
        let mut ran = Ran::default();
        let mut interrupt = self.job.interrupt;
        let mut last = Census::default();
        let mut deadlock = Deadlock::new(start);
        let mut next_look = start + deadlock::LOOK_EVERY;
        while self.running().is_some() && Instant::now() < deadline && !ran.deadlocked {
            let counting = self.job.linger.is_some();
            let next = if counting { Instant::now() + CENSUS_EVERY } else { next_look };
            self.wait(next.min(deadline), |run| run.running().is_none())?;
            if self.running().is_some() && Instant::now() >= next_look {
                ran.deadlocked = deadlock.look(&self.own_tree(), &self.silent);
                next_look = Instant::now() + deadlock::LOOK_EVERY;
            }
            let Some(leader) = self.running().filter(|_| counting) else { continue };
            let now = census(leader);
            let held =
                Census { all: now.all.min(last.all), detached: now.detached.min(last.detached) };
            ran.census.all = ran.census.all.max(held.all);
            ran.census.detached = ran.census.detached.max(held.detached);
            last = now;
            if let Some(due) = interrupt.take_if(|interrupt| interrupt.is_due(held)) {
                signal_group(leader, due.signal.into());
            }
        }
        let mut idle_looks = 0;
        while self.running().is_some()
            && Instant::now() < deadline + self.job.overtime
            && idle_looks < IDLE_LOOKS
            && !ran.deadlocked
        {
            idle_looks = if is_busy(std::process::id()) { 0 } else { idle_looks + 1 };
            self.wait(Instant::now() + OVERTIME_STEP, |run| run.running().is_none())?;
        }
        ran.took = start.elapsed();

        if let Some(leader) = self.running() {
            ran.hang = Some(picture::tree(leader));
            if self.job.tracing.is_some() {
                signal_group(leader, Signal::SIGTERM);
                self.wait(Instant::now() + TRACER_GRACE, |run| run.running().is_none())?;
            }
        } else if let Some(linger) = self.job.linger {
            self.wait(Instant::now() + linger, |run| !run.any_left)?;
            let describe = |process: Stat| Leftover {
                name: process.name().into_owned(),
                description: picture::describe(process.pid),
            };
            let left = if self.any_left { alive() } else { Vec::new() };
            ran.leftovers = left.into_iter().take(MOST_LEFTOVERS).map(describe).collect();
        }
        Some(ran)
    }

    /// The processes of the test, without its tracer.
    fn own_tree(&self) -> Vec<Stat> {
        let is_tracer =
            |pid| self.job.tracing.is_some() && self.copies.iter().any(|it| it.pid == pid);
        let mut tree = proc::descendants(std::process::id());
        if !self.subreaper {
            let is_orphan = |it: &Stat| !tree.iter().any(|known| known.is_same(it));
            let is_traced = |it: &Stat| tracer_of(it.pid).is_some_and(is_tracer);
            let orphans: Vec<Stat> =
                proc::all().into_iter().filter(is_orphan).filter(is_traced).collect();
            tree.extend(orphans);
        }
        tree.retain(|process| !process.is_dead() && !is_tracer(process.pid));
        tree
    }

    /// The first copy that has not been reaped, whose pid is therefore still its own.
    fn running(&self) -> Option<u32> {
        self.copies.iter().find(|copy| copy.status.is_none()).map(|copy| copy.pid)
    }

    /// Reads output and reaps until `done` or `deadline`; `None` if the hunt hung up.
    fn wait(&mut self, deadline: Instant, done: impl Fn(&Self) -> bool) -> Option<()> {
        while !done(self) {
            let left = deadline.saturating_duration_since(Instant::now());
            let output = |copy: usize| self.copies.get(copy).and_then(|copy| copy.output.fd());
            let fds = [Some(self.hunt), Some(self.exits.0.as_fd()), output(0), output(1)];
            let [hung_up, exited, outputs @ ..] = poll::readable(fds, Some(left));
            if hung_up {
                return None;
            }
            for (copy, _) in self.copies.iter_mut().zip(outputs).filter(|(_, ready)| *ready) {
                copy.output.pump();
            }
            if exited {
                let _ = self.exits.0.read_signal();
                self.any_left = reaper::reap(|pid, status| {
                    for copy in self.copies.iter_mut().filter(|copy| copy.pid == pid) {
                        copy.status.get_or_insert(status.into_raw());
                    }
                });
            }
            if left.is_zero() {
                break;
            }
        }
        Some(())
    }
}

impl Interrupt {
    fn is_due(&self, census: Census) -> bool {
        self.processes <= if self.detached { census.detached } else { census.all }
    }
}

impl From<InterruptSignal> for Signal {
    fn from(signal: InterruptSignal) -> Signal {
        match signal {
            InterruptSignal::Term => Signal::SIGTERM,
            InterruptSignal::Int => Signal::SIGINT,
        }
    }
}

fn signal_group(leader: u32, signal: Signal) {
    let _ = killpg(Pid::from_raw(leader as i32), signal);
}

/// Everything of the job's that still runs.
fn alive() -> Vec<Stat> {
    let mut all = proc::descendants(std::process::id());
    all.retain(|process| !process.is_dead() && !process.is_exiting() && !process.is_keeper());
    all
}

/// Whether any thread below the process `top` wants a processor or waits for the disk.
pub(crate) fn is_busy(top: u32) -> bool {
    let mut threads =
        proc::descendants(top).into_iter().flat_map(|process| proc::threads(process.pid));
    threads.any(|thread| matches!(thread.state, 'R' | 'D'))
}

fn tracer_of(pid: u32) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim().parse().ok()
}

fn census(leader: u32) -> Census {
    let others: Vec<Stat> = alive().into_iter().filter(|process| process.pid != leader).collect();
    let detached = others.iter().filter(|process| process.pgid != leader).count();
    Census { all: others.len() as u32, detached: detached as u32 }
}

fn cpu_of_children() -> Duration {
    let micros = getrusage(UsageWho::RUSAGE_CHILDREN)
        .map_or(0, |usage| (usage.user_time() + usage.system_time()).num_microseconds());
    Duration::from_micros(micros.unsigned_abs())
}

//! A keeper: forks one test after another, and watches over each and all that it starts.
//!
//! It is a subreaper, so no process can leave its tree, and one `wait` that finds no child proves
//! that the test left nothing behind.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use steadfast_fixtures::picture;
use steadfast_sys::fork::{self, Alone, Mailbox, Pinned, Signals};
use steadfast_sys::signal::SIGSEGV;
use steadfast_sys::{inherit, poll, reaper};

use super::leaks::Settling;
use super::wire::{self, Reply};
use super::{GRACE, KILL_BOUND, cannot_start};
use crate::capture::Capture;
use crate::outcome::{Outcome, Verdict, spelt};
use crate::registry::{Body, Test};
use crate::run::Run;
use crate::{body, coverage, libtest, report};

/// What a pipe holds unless it is enlarged.
const PIPE_SIZE: usize = 64 << 10;
/// Enough reads to empty the largest pipe, and an end even if a survivor goes on writing.
const LAST_READS: usize = 32;

struct Keeper {
    run: &'static Run,
    runner: UnixStream,
    exits: Signals,
    mailbox: Mailbox,
    pinned: Option<Pinned>,
    exits_in_turn: bool,
    buffer: Vec<u8>,
}

pub(super) fn serve(
    run: &'static Run,
    number: usize,
    mut alone: Alone,
    runner: UnixStream,
    exits: Signals,
) -> io::Result<()> {
    fork::new_session()?;
    reaper::set_subreaper(true)?;
    let (mailbox, pinned) = (Mailbox::new()?, pin(run, number));
    let (exits_in_turn, buffer) = (coverage::needs_turns(), vec![0; PIPE_SIZE]);
    let mut keeper = Keeper { run, runner, exits, mailbox, pinned, exits_in_turn, buffer };
    while let Some(index) = wire::read_order(&keeper.runner) {
        let test = run.schedule.tests[index];
        // The fork is made on a thread that bears the test's name, so the test gets libtest's
        // thread name and stack and its own hash seeds, and is still its process's only thread.
        alone.on_thread(test.name().into(), |alone| keeper.keep(alone, test))?;
    }
    Ok(())
}

/// Where there is a keeper for each processor, each stays on its own. A thread and a fork then
/// start where their memory is cached, and no other processor has mappings of theirs to flush.
fn pin(run: &Run, number: usize) -> Option<Pinned> {
    let cpus = inherit::cpus().ok()?;
    let fills_them = (2..=run.arguments.jobs().min(run.runnable())).contains(&cpus.len());
    fills_them.then(|| Pinned::to(cpus[number % cpus.len()]).ok())?
}

impl Keeper {
    fn keep(&mut self, alone: &mut Alone, test: &'static Test) {
        let outcome = self.start(alone, test).map(|watch| watch.outcome(test));
        let _ =
            Reply::Done(outcome.unwrap_or_else(|error| cannot_start(&error))).send(&self.runner);
    }

    fn start(&mut self, alone: &mut Alone, test: &'static Test) -> io::Result<Watch<'_>> {
        if matches!(test.body, Body::Libtest) {
            return self.start_libtest(alone, test);
        }
        let start = Instant::now();
        let pipe = (!self.run.arguments.no_capture).then(io::pipe).transpose()?;
        let (reader, writer) = pipe.as_ref().map(|ends| (ends.0.as_fd(), ends.1.as_fd())).unzip();
        let hidden = [reader, Some(self.runner.as_fd()), Some(self.exits.as_fd())];
        let Self { run, mailbox, pinned, exits_in_turn, .. } = *self;
        let pid = alone.start(writer, hidden, move || {
            if let Some(pinned) = &pinned {
                pinned.release();
            }
            let me = std::process::id();
            let verdict = body::run(run.target, test);
            // A fork that the test made may return here too, and has no say.
            match verdict {
                _ if std::process::id() != me => {}
                Verdict::Passed => mailbox.put(Verdict::PASSED),
                other => mailbox.put(&other.encode()),
            }
            if exits_in_turn {
                coverage::take_turn();
            }
        })?;
        Ok(Watch::new(self, pid, start, pipe))
    }

    /// The fork becomes this binary again, with libtest in charge.
    fn start_libtest(&mut self, alone: &mut Alone, test: &'static Test) -> io::Result<Watch<'_>> {
        let start = Instant::now();
        let child = libtest::Child::new(self.run, test);
        #[cfg(feature = "server")]
        let host = crate::shared::way_to_the_host();
        #[cfg(not(feature = "server"))]
        let host = None::<&UnixStream>;
        let (mut command, (reader, writer)) =
            (child.command(host.map(AsRawFd::as_raw_fd))?, io::pipe()?);
        command.stdout(writer.try_clone()?);
        if !self.run.arguments.no_capture {
            command.stderr(writer.try_clone()?);
        }
        let pinned = self.pinned;
        let pid = alone.start(None, [None; 3], move || {
            pinned.inspect(Pinned::release);
            let error =
                host.map_or(Ok(()), fork::bequeath).map_or_else(|it| it, |()| command.exec());
            report::aside(&format!("error: cannot start the test binary again: {error}"));
            fork::vanish(1)
        })?;
        Ok(Watch { libtest: Some(child), ..Watch::new(self, pid, start, Some((reader, writer))) })
    }
}

/// One test, from its fork until its tree is empty.
struct Watch<'a> {
    keeper: &'a mut Keeper,
    pid: u32,
    start: Instant,
    /// The writing end stays open here, which saves waking up for the pipe's end.
    pipe: Option<(PipeReader, PipeWriter)>,
    output: Capture,
    status: Option<ExitStatus>,
    /// Set if it is libtest that runs the test.
    libtest: Option<libtest::Child>,
}

/// What a keeper knows after waking up.
#[derive(PartialEq)]
enum Tree {
    Alive,
    Empty,
    /// The runner has gone, or wants the test ended.
    Unwanted,
}

impl<'a> Watch<'a> {
    fn new(
        keeper: &'a mut Keeper,
        pid: u32,
        start: Instant,
        pipe: Option<(PipeReader, PipeWriter)>,
    ) -> Self {
        Self { keeper, pid, start, pipe, output: Capture::default(), status: None, libtest: None }
    }

    fn outcome(mut self, test: &Test) -> Outcome {
        let run = self.keeper.run;
        let ended = self.until_exit(run.timeout(test));
        let time = self.start.elapsed();
        let is_empty = ended == Ok(Tree::Empty);
        let leaks = if ended == Ok(Tree::Alive) { self.leaks() } else { None };
        let survivors = if is_empty { 0 } else { self.end_tree() };
        self.drain();

        let left = self.keeper.mailbox.take();
        let ended = ended.map(|_| self.status.unwrap_or_default());
        let mut verdict = match (self.libtest.take(), ended) {
            (Some(child), ended) => child.judge(ended, &mut self.output),
            // Rust's own message for this comes from a handler that `main` installs.
            (None, Ok(status)) if run.target.has_libtest && status.signal() == Some(SIGSEGV) => {
                Verdict::of_process(&left, status)
                    .and_failed("a stack overflow ends this way too".into())
            }
            (None, Ok(status)) => Verdict::of_process(&left, status),
            (None, Err(why)) => Verdict::Failed(why),
        };
        let mut warning = String::new();
        match leaks {
            Some(leaks) if test.options.allow_leaks || run.arguments.allow_leaks => warning = leaks,
            Some(leaks) => {
                let fix = "Wait for it or end it before the test returns, or allow it with \
                           `#[steadfast::test(allow_leaks)]`.";
                verdict = verdict.and_failed(format!("{leaks}\n{fix}"));
            }
            None => {}
        }
        let outcome = Outcome { verdict, output: self.output.finish(), warning, time };
        if survivors > 0 {
            // They would be blamed on every later test of this keeper, so it retires.
            let verdict =
                outcome.verdict.and_failed(format!("even SIGKILL did not end:\n{}", here()));
            let _ = self.keeper.runner.shutdown(std::net::Shutdown::Read);
            return Outcome { verdict, ..outcome };
        }
        outcome
    }

    /// Waits for the test's own process. The error tells why it was not left to finish.
    fn until_exit(&mut self, limit: Option<Duration>) -> Result<Tree, String> {
        let mut slow_after = Some(self.keeper.run.arguments.slow_after());
        loop {
            let time = self.start.elapsed();
            let next = limit.into_iter().chain(slow_after).min();
            let tree = self.sleep(next.map(|next| next.saturating_sub(time)));
            if self.status.is_some() {
                return Ok(tree);
            }
            if tree == Tree::Unwanted {
                return Err(format!(
                    "the run was interrupted while the test was here:\n{}",
                    here()
                ));
            }
            // `time` is from before the last look, so a keeper that was itself held up blames nobody.
            if let Some(limit) = limit.filter(|&limit| time >= limit) {
                return Err(format!("timed out after {}, here:\n{}", spelt(limit), here()));
            }
            if slow_after.take_if(|after| time >= *after).is_some() {
                let _ = Reply::Slow(here()).send(&self.keeper.runner);
            }
        }
    }

    /// Describes what the test has left behind, once it is clear that it is not just exiting.
    fn leaks(&mut self) -> Option<String> {
        let mut settling = Settling::new(self.keeper.run, self.start);
        loop {
            match settling.look() {
                Err(leaks) => return Some(leaks),
                Ok(pause) if self.sleep(Some(pause)) != Tree::Alive => return None,
                Ok(_) => {}
            }
        }
    }

    /// Ends the tree, and tells how many processes would not end.
    fn end_tree(&mut self) -> u32 {
        let grace = self.keeper.run.scaled(GRACE);
        // A handler that prints must not block on a full pipe.
        let never_hurry = || {
            self.drain();
            false
        };
        reaper::end_descendants_unless(grace, KILL_BOUND, |_, _| {}, never_hurry).survivors
    }

    fn sleep(&mut self, limit: Option<Duration>) -> Tree {
        let (exits, runner) = (self.keeper.exits.as_fd(), self.keeper.runner.as_fd());
        let pipe = self.pipe.as_ref().map(|(reader, _)| reader.as_fd());
        let [exited, unwanted, printed] = poll::readable([Some(exits), Some(runner), pipe], limit);
        if printed {
            self.read();
        }
        if exited {
            self.keeper.exits.take();
            let any_left = reaper::reap(|pid, status| {
                if pid == self.pid {
                    self.status.get_or_insert(status);
                }
            });
            if !any_left {
                return Tree::Empty;
            }
        }
        if unwanted { Tree::Unwanted } else { Tree::Alive }
    }

    fn drain(&mut self) {
        for _ in 0..LAST_READS {
            let Some((reader, _)) = &self.pipe else { return };
            match poll::readable([Some(reader.as_fd())], Some(Duration::ZERO)) {
                [true] => self.read(),
                [false] => return,
            }
        }
    }

    fn read(&mut self) {
        if let Some((reader, _)) = &mut self.pipe
            && let Ok(length) = reader.read(&mut self.keeper.buffer)
        {
            let bytes = &self.keeper.buffer[..length];
            match &mut self.libtest {
                Some(child) => child.take(bytes, &mut self.output),
                None => self.output.push(bytes),
            }
        }
    }
}

/// The test's processes, with what each is blocked on.
fn here() -> String {
    let tree = picture::tree(std::process::id());
    tree.lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

//! Makes every random byte that the kernel gives to a process tree follow a seed.
//!
//! The real call is made, and its bytes are replaced as it returns, so errors stay as they are.

mod bytes;
mod server;
mod sources;

use super::Chosen;
use super::backtraces::Snapshot;
use crate::model::{Draw, Drawn, Draws, Forks, RandomSource, Randomness, Trace};
use crate::tracer::Plan;
use crate::tracer::interceptor::{Interceptor, Origin};
use crate::tracer::tree::{Live, Open, Tree};
use bytes::Stream;
use nix::libc;
use server::Server;
use std::collections::BTreeMap;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Instant;
use steadfast_sys::trace::{Filter, Invocation, Syscall, Tracee, When};

/// Bounds the trace, and the runs that it takes to find the draw that matters.
const MOST_LISTED: usize = 1024;

/// Bounds the time and memory spent on where tasks were started: 128 KiB of stack each.
const BIRTHPLACES: usize = 200;

struct Seeder<'a> {
    /// For the run proper.
    randomness: &'a Randomness,
    threads: BTreeMap<Tracee, Thread>,
    draws: Draws,
    /// The forks that are wanted, until it is too late to begin them.
    forks: Option<&'a Forks>,
    serving: Option<Serving<'a>>,
    /// The draw whose place in the code is wanted.
    wanted: Option<Draw>,
    birthplaces: usize,
    /// Where that draw was made, and where its thread's ancestors started it.
    places: Vec<Rc<Snapshot>>,
}

#[derive(Clone, Default)]
struct Thread {
    stream: Stream,
    /// It is the main thread of a program that has not drawn yet.
    is_new_program: bool,
    /// What the call that it is in draws from.
    drawing: Option<RandomSource>,
    /// Innermost first.
    birthplaces: Vec<Rc<Snapshot>>,
}

struct Serving<'a> {
    server: Server,
    forks: &'a Forks,
    began: Instant,
    /// The fork that is running, and its bytes.
    current: Option<(Tracee, &'a Randomness)>,
}

pub(super) fn for_plan(plan: &Plan) -> Chosen<'_> {
    Some(Box::new(Seeder {
        randomness: plan.randomness.as_ref()?,
        threads: BTreeMap::new(),
        draws: Draws::default(),
        forks: plan.forks.as_ref(),
        serving: None,
        wanted: plan.draw_to_locate,
        birthplaces: 0,
        places: Vec::new(),
    }))
}

impl Interceptor for Seeder<'_> {
    fn calls(&self) -> Filter {
        let starts: &[Syscall] =
            if self.forks.is_some() { &[Syscall::clone, Syscall::clone3] } else { &[] };
        sources::filter().with(When::Always, starts)
    }

    fn spawned(&mut self, _: &mut Tree, parent: Tracee, child: Tracee, _: Origin) {
        self.forks = None;
        let thread = self.threads.entry(parent).or_default();
        let mut birthplaces = thread.birthplaces.clone();
        if self.wanted.is_some() && self.birthplaces < BIRTHPLACES {
            self.birthplaces += 1;
            birthplaces.splice(..0, Snapshot::of(parent).map(Rc::new));
        }
        let stream = thread.stream.child();
        self.threads.insert(child, Thread { stream, birthplaces, ..Thread::default() });
    }

    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {
        if origin != Origin::Exec {
            return;
        }
        let thread = self.threads.entry(tracee).or_default();
        (thread.stream, thread.is_new_program) = (thread.stream.after_exec(), true);
        sources::hide_vdso_getrandom(tracee);
        let bytes = self.draw(tree, tracee, RandomSource::AtRandom, sources::AT_RANDOM_BYTES);
        sources::auxiliary(tracee, libc::AT_RANDOM).map(|address| tracee.write(address, &bytes));
    }

    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        if server::starts_a_thread(tracee, call) {
            if let Some(forks) = self.forks.take()
                && let Some(server) = Server::take_over(tracee, call)
            {
                tree.live.entry(tracee).and_modify(|live| live.held = true);
                self.serving =
                    Some(Serving { server, forks, began: Instant::now(), current: None });
                self.serve_next(tree);
            }
            return false;
        }
        let thread = self.threads.entry(tracee).or_default();
        thread.drawing = sources::of(tracee, call, thread.is_new_program);
        thread.is_new_program &= thread.drawing.is_none();
        thread.drawing.is_some()
    }

    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {
        let source = self.threads.get(&tracee).and_then(|thread| thread.drawing);
        if let (Some(source), Ok(length @ 1..)) = (source, u32::try_from(*result)) {
            // Forks would all share these bytes. Hash keys on this thread are libtest's own.
            if !matches!(source, RandomSource::Malloc | RandomSource::HashKeys) {
                self.forks = None;
            }
            sources::replace(tracee, &open.call, &self.draw(tree, tracee, source, length));
        }
    }

    fn ended(&mut self, tree: &mut Tree, tracee: Tracee, status: Option<ExitStatus>) {
        let Some(status) = status else { return };
        self.threads.remove(&tracee);
        let current = self.serving.as_mut().map(|serving| &mut serving.current);
        if current.and_then(|it| it.take_if(|(fork, _)| *fork == tracee)).is_some() {
            self.draws.forks_failed.push(!status.success());
            self.serve_next(tree);
        }
    }

    fn finish(&mut self, trace: &mut Trace) {
        // A fork that is still running has hung.
        self.draws.forks_failed.extend(self.current_fork().map(|_| true));
        if !self.places.is_empty() {
            self.draws.stack = Some(Snapshot::stack(self.places.iter().map(Rc::as_ref)));
        }
        trace.draws = std::mem::take(&mut self.draws);
    }
}

impl<'a> Seeder<'a> {
    fn current_fork(&self) -> Option<&'a Randomness> {
        Some(self.serving.as_ref()?.current?.1)
    }

    /// The bytes for the thread's next draw.
    fn draw(&mut self, tree: &Tree, tracee: Tracee, source: RandomSource, length: u32) -> Vec<u8> {
        let thread = self.threads.entry(tracee).or_default();
        let draw = thread.stream.next(length);
        let drawn = Drawn { draw, source, by_leader: tracee == tree.leader };
        if self.wanted.take_if(|wanted| *wanted == draw).is_some() {
            let own = Snapshot::of(tracee).map(Rc::new);
            self.places = own.into_iter().chain(thread.birthplaces.iter().cloned()).collect();
        }
        let fork = self.current_fork();
        if fork.is_none() && self.draws.made.len() < MOST_LISTED {
            self.draws.made.push(drawn);
        }
        bytes::of(fork.unwrap_or(self.randomness), &drawn)
    }

    /// Starts the next fork, or else lets the server run the test itself.
    fn serve_next(&mut self, tree: &mut Tree) {
        let Some(mut serving) = self.serving.take() else { return };
        let next = serving.forks.runs.get(self.draws.forks_failed.len());
        // What a fork has left running would meet the next one.
        let may_go_on = tree.live.len() == 1 && serving.began.elapsed() < serving.forks.within;
        serving.current =
            next.filter(|_| may_go_on).and_then(|it| Some((serving.server.fork()?, it)));
        let Some((fork, _)) = serving.current else {
            serving.server.hand_back();
            return tree.release(tree.leader);
        };
        let thread = self.threads.get(&tree.leader).cloned().unwrap_or_default();
        self.threads.insert(fork, thread);
        tree.live.insert(fork, Live { quiet: true, ..Live::default() });
        tree.resume(fork, 0);
        self.serving = Some(serving);
    }
}

//! What the tracer asks of each thing that watches, holds or alters a run.

use super::journal::Entry;
use super::tree::{Open, Tree};
use crate::model::{Act, Side, Trace};
use std::process::ExitStatus;
use std::time::Duration;
use steadfast_sys::trace::{Filter, Invocation, Tracee};

/// Which calls must be named as steps. Naming a call costs more than stopping at it.
#[derive(Clone, Copy)]
pub(super) enum Steps<'a> {
    None,
    /// Those with these acts, and all of the acts that are rare.
    Of(&'a [Act]),
    All,
}

/// How a task came to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Thread,
    Fork,
    Exec,
}

/// In every method that is given a tracee, except `ended`, that task is stopped.
#[expect(unused_variables, reason = "the defaults do nothing")]
pub(super) trait Interceptor {
    /// The calls that `entering` and `returning` are to get.
    fn calls(&self) -> Filter {
        Filter::default()
    }

    /// The steps that `arrived` is to get. In the course of a run the answer may only shrink.
    fn steps(&self) -> Steps<'_> {
        Steps::None
    }

    /// `parent` has started `child`, which has not run yet.
    fn spawned(&mut self, tree: &mut Tree, parent: Tracee, child: Tracee, origin: Origin) {}

    /// The task is about to run its first instruction.
    fn began(&mut self, tree: &mut Tree, tracee: Tracee, origin: Origin) {}

    /// The task is about to make a call. True asks for `returning`, which costs a second stop.
    fn entering(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) -> bool {
        false
    }

    /// The task is about to make a call again that a signal has interrupted.
    fn resuming(&mut self, tree: &mut Tree, tracee: Tracee, call: &Invocation) {}

    /// The task is leaving a call, for which this or another interceptor or a step has asked. One
    /// that alters the task's registers sets `result` to match.
    fn returning(&mut self, tree: &mut Tree, tracee: Tracee, open: &mut Open, result: &mut i64) {}

    /// The task is just before or after a step. True holds it until [`Tree::release`].
    fn arrived(&mut self, tree: &mut Tree, tracee: Tracee, side: Side, entry: &Entry) -> bool {
        false
    }

    /// The task has got SIGTRAP. An interceptor whose breakpoint that is gives the step that the task
    /// is at, and later ones do not hear of it.
    fn trapped(&mut self, tree: &mut Tree, tracee: Tracee) -> Option<(Side, Entry)> {
        None
    }

    /// The task is about to get a signal. True keeps the signal from it.
    fn signalled(&mut self, tree: &mut Tree, tracee: Tracee, signal: i32) -> bool {
        false
    }

    /// Job control is stopping the task.
    fn suspended(&mut self, tree: &mut Tree, tracee: Tracee) {}

    /// The task is gone. It has no status if an exec has replaced it.
    fn ended(&mut self, tree: &mut Tree, tracee: Tracee, status: Option<ExitStatus>) {}

    /// Called before each wait for the next stop, and gives the longest that the wait may take.
    /// `calm` says that the last wait ended with no stop.
    fn tick(&mut self, tree: &mut Tree, calm: bool) -> Option<Duration> {
        None
    }

    /// Adds what it has learned, once the run is over.
    fn finish(&mut self, trace: &mut Trace) {}
}

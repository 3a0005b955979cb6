//! Tells which object each access was to, from the parameters of its call.

use crate::model::{Access, Object, ObjectKind, Recording};
use crate::tracer::points::Receiver;
use std::collections::HashMap;
use std::ops::Range;
use steadfast_sys::trace::Tracee;

/// Nothing is mapped below this, so a smaller parameter is a number.
const LOWEST_ADDRESS: u64 = 0x10000;

/// The objects that stand for all of their kind.
const CHANNEL: &str = "<channel>";
const WAKER: &str = "<waker>";
const ASYNC_LOCK: &str = "<async lock>";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Guess {
    /// By its address in the program's file, which is the same in every run.
    Static(u64),
    Address(u64),
    Named(&'static str),
}

#[derive(Default)]
pub(super) struct Objects {
    /// For each step, what its object may be, the likeliest first.
    guesses: Vec<(usize, Vec<Guess>)>,
    /// The guesses for the locks that each thread holds, the latest last.
    locks: HashMap<Tracee, Vec<Vec<Guess>>>,
}

/// A thread that is about to make an access.
pub(super) struct Caller<'a> {
    pub tracee: Tracee,
    pub parameters: [u64; 2],
    pub bias: u64,
    pub statics: &'a Range<u64>,
}

impl Objects {
    pub(super) fn note(&mut self, step: usize, (access, receiver): (Access, Receiver), by: Caller) {
        let [first, second] = by.parameters;
        let at = |addresses: &[u64]| {
            let guess = |&address: &u64| match address.wrapping_sub(by.bias) {
                in_file if by.statics.contains(&in_file) => Guess::Static(in_file),
                _ => Guess::Address(address),
            };
            addresses.iter().filter(|&&address| address >= LOWEST_ADDRESS).map(guess).collect()
        };
        let locks = self.locks.entry(by.tracee).or_default();
        let guesses: Vec<Guess> = match receiver {
            Receiver::First => at(&[first]),
            Receiver::FirstOrSecond => at(&[first, second]),
            // A handle that is passed by value is the pointer itself.
            Receiver::Pointee => at(&[by.tracee.peek(first).unwrap_or(0), first, second]),
            Receiver::LastLock => locks.pop().unwrap_or_default(),
            Receiver::Channel => vec![Guess::Named(CHANNEL)],
            Receiver::Signal => vec![Guess::Named(WAKER)],
            Receiver::AsyncLock => vec![Guess::Named(ASYNC_LOCK)],
            Receiver::Unknown => Vec::new(),
        };
        if access == Access::Lock {
            locks.push(guesses.clone());
        }
        self.guesses.push((step, guesses));
    }

    /// Gives each step the first of its guesses that is a static or that another user has too.
    pub(super) fn settle(&self, recording: &mut Recording) {
        let mut polls = vec![0; recording.tasks.len()];
        for step in &mut recording.steps {
            polls[step.task] += u32::from(step.access() == Some(Access::Poll));
            step.polls = polls[step.task];
        }
        let mut only_user = HashMap::new();
        for (step, guesses) in &self.guesses {
            let user = recording.steps[*step].user();
            for &guess in guesses {
                only_user.entry(guess).or_insert(Some(user)).take_if(|only| *only != user);
            }
        }
        let is_shared =
            |guess: &&Guess| matches!(guess, Guess::Static(_)) || only_user[*guess].is_none();
        for (step, guesses) in &self.guesses {
            recording.steps[*step].object = guesses.iter().find(is_shared).map(|guess| {
                let (kind, id) = match *guess {
                    Guess::Static(address) => (ObjectKind::Static, address.to_string()),
                    Guess::Address(address) => (ObjectKind::Memory, format!("{address:x}")),
                    Guess::Named(name) => (ObjectKind::Memory, name.to_owned()),
                };
                Object { kind, id }
            });
        }
    }
}

//! The [`Executor`] that runs real processes: a thread for each slot.

use super::slot::Slot;
use super::stop::is_interrupted;
use super::{Executor, Scratch, Shared, Stop, Ticket};
use crate::conditions::Choice;
use crate::frameworks::{Suite, Target};
use crate::model::{Outcome, Protection, Trial};
use anyhow::{Result, anyhow};
use std::collections::HashMap;
use std::io::PipeWriter;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub(crate) struct Pool {
    shared: Arc<Shared>,
    cancel: Option<PipeWriter>,
    workers: Vec<(Sender<Order>, JoinHandle<()>)>,
    idle: Vec<usize>,
    /// The worker that each trial in progress is on.
    busy: HashMap<Ticket, usize>,
    results: (Sender<Done>, Receiver<Done>),
    tickets: Ticket,
    began: Instant,
}

type Order = (Ticket, Arc<Target>, Trial);
type Done = (Ticket, Result<Outcome, Stop>);

const DEAD_THREAD: &str = "a thread of the hunt has died";

impl Pool {
    /// For a hunt that `began` with this `budget`. Also rules out of `chosen` what this machine cannot
    /// provide, or cannot provide safely.
    pub(crate) fn new(
        suite: &Suite,
        scratch: Scratch,
        chosen: Choice,
        began: Instant,
        budget: Option<Duration>,
    ) -> Result<Pool> {
        let deadline = budget.and_then(|budget| began.checked_add(budget));
        let (mut shared, cancel) = Shared::new(suite, scratch, chosen, deadline)?;
        if let Some(why) = shared.why_unprotected() {
            let reason = format!("it can do harm, and nothing here can protect your files: {why}");
            shared.chosen.rule_out_harm(&reason);
        }
        Ok(Pool {
            shared: Arc::new(shared),
            cancel: Some(cancel),
            workers: Vec::new(),
            idle: Vec::new(),
            busy: HashMap::new(),
            results: mpsc::channel(),
            tickets: 0,
            began,
        })
    }

    pub(crate) fn chosen(&self) -> &Choice {
        &self.shared.chosen
    }

    /// Those that work here, strongest first. The last is [`Protection::None`].
    pub(crate) fn protections(&self) -> &[Protection] {
        self.shared.protections()
    }

    /// Lets `work` put questions to test binaries, such as `--list`, and get their output.
    pub(crate) fn asking<T>(
        &self,
        work: impl FnOnce(&mut dyn FnMut(&Target, &[String]) -> Result<Option<String>>) -> T,
    ) -> T {
        let mut slot = Slot::new(&self.shared, 0);
        work(&mut |target, arguments| slot.ask(target, arguments).map_err(Stop::into_error))
    }

    fn add_worker(&mut self) -> usize {
        let index = self.workers.len();
        let (shared, results) = (self.shared.clone(), self.results.0.clone());
        let (orders, inbox) = mpsc::channel::<Order>();
        let thread = thread::spawn(move || {
            let mut slot = Slot::new(&shared, index);
            for (ticket, target, trial) in inbox {
                let _ = results.send((ticket, slot.run(&target, &trial)));
            }
        });
        self.workers.push((orders, thread));
        index
    }
}

impl Executor for Pool {
    fn start(&mut self, target: &Arc<Target>, trial: Trial) -> Result<Ticket, Stop> {
        if is_interrupted() {
            return Err(Stop::Interrupted);
        }
        let worker = self.idle.pop().unwrap_or_else(|| self.add_worker());
        self.tickets += 1;
        self.busy.insert(self.tickets, worker);
        let sent = self.workers[worker].0.send((self.tickets, target.clone(), trial));
        sent.map_err(|_| anyhow!(DEAD_THREAD))?;
        Ok(self.tickets)
    }

    fn wait(&mut self, at_most: Duration) -> Result<Option<(Ticket, Outcome)>, Stop> {
        match self.results.1.recv_timeout(at_most) {
            Ok((ticket, outcome)) => {
                self.idle.extend(self.busy.remove(&ticket));
                Ok(Some((ticket, outcome?)))
            }
            Err(_) if is_interrupted() => Err(Stop::Interrupted),
            Err(_) if self.workers.iter().any(|(_, thread)| thread.is_finished()) => {
                Err(anyhow!(DEAD_THREAD).into())
            }
            Err(_) => Ok(None),
        }
    }

    fn is_asleep(&self, ticket: Ticket) -> bool {
        self.busy.get(&ticket).is_some_and(|&worker| self.shared.is_asleep(worker))
    }

    fn now(&self) -> Duration {
        self.began.elapsed()
    }

    fn set_clock_back(&mut self, by: Duration) {
        self.began += by;
    }
}

impl Drop for Pool {
    /// Ends whatever still runs, then removes the scratch files.
    fn drop(&mut self) {
        self.cancel = None;
        let threads: Vec<_> = self.workers.drain(..).map(|(_, thread)| thread).collect();
        for thread in threads {
            let _ = thread.join();
        }
    }
}

//! The threads that trials run on, one for each slot.

use super::slot::Slot;
use super::stop::is_interrupted;
use super::{Scratch, Shared, Stop};
use crate::conditions::Menu;
use crate::frameworks::{Suite, Target};
use crate::model::{Outcome, Protection, Trial};
use anyhow::{Result, anyhow};
use std::collections::{HashMap, VecDeque};
use std::io::PipeWriter;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How soon an interrupt is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Tells the trials in progress apart.
pub(crate) type Ticket = u64;

pub(crate) struct Lab {
    shared: Arc<Shared>,
    cancel: Option<PipeWriter>,
    workers: Vec<(Sender<Order>, JoinHandle<()>)>,
    idle: Vec<usize>,
    /// The worker that each trial in progress is on.
    busy: HashMap<Ticket, usize>,
    results: (Sender<Done>, Receiver<Done>),
    /// Trials that ended while another waited to run alone.
    ended: VecDeque<(Ticket, Trial, Outcome)>,
    tickets: Ticket,
    deadline: Option<Instant>,
}

type Order = (Ticket, Arc<Target>, Trial);
type Done = (usize, Ticket, Trial, Result<Outcome, Stop>);

impl Lab {
    /// Also rules out of `menu` what this machine cannot provide.
    pub(crate) fn new(
        suite: &Suite,
        scratch: Scratch,
        menu: Menu,
        deadline: Option<Instant>,
    ) -> Result<Lab> {
        let (shared, cancel) = Shared::new(suite, scratch, menu, deadline)?;
        Ok(Lab {
            shared: Arc::new(shared),
            cancel: Some(cancel),
            workers: Vec::new(),
            idle: Vec::new(),
            busy: HashMap::new(),
            results: mpsc::channel(),
            ended: VecDeque::new(),
            tickets: 0,
            deadline: None,
        })
    }

    pub(crate) fn menu(&self) -> &Menu {
        &self.shared.menu
    }

    /// Those that work here, strongest first. The last is [`Protection::None`].
    pub(crate) fn protections(&self) -> &[Protection] {
        self.shared.protections()
    }

    /// Why no protection works here, if none does.
    pub(crate) fn why_unprotected(&self) -> Option<&str> {
        self.shared.why_unprotected()
    }

    /// Whether the trial is in progress, and none of its threads wants a processor right now.
    pub(crate) fn is_asleep(&self, ticket: Ticket) -> bool {
        self.busy.get(&ticket).is_some_and(|&worker| self.shared.is_asleep(worker))
    }

    pub(crate) fn end_at(&mut self, deadline: Option<Instant>) {
        self.deadline = deadline;
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Lets `work` put questions to test binaries, such as `--list`, and get their output.
    pub(crate) fn asking<T>(
        &self,
        work: impl FnOnce(&mut dyn FnMut(&Target, &[String]) -> Result<Option<String>>) -> T,
    ) -> T {
        let mut slot = Slot::new(&self.shared, 0);
        work(&mut |target, arguments| slot.ask(target, arguments).map_err(Stop::into_error))
    }

    /// How many trials have been started and not yet handed back by [`Lab::next`].
    pub(crate) fn in_progress(&self) -> usize {
        self.running() + self.ended.len()
    }

    pub(crate) fn start(&mut self, target: &Arc<Target>, trial: Trial) -> Result<Ticket, Stop> {
        self.check()?;
        let worker = self.idle.pop().unwrap_or_else(|| self.hire());
        self.tickets += 1;
        self.busy.insert(self.tickets, worker);
        let sent = self.workers[worker].0.send((self.tickets, target.clone(), trial));
        sent.map_err(|_| anyhow!("a thread of the hunt has died"))?;
        Ok(self.tickets)
    }

    /// The next trial to end. One must be in progress.
    pub(crate) fn next(&mut self) -> Result<(Ticket, Trial, Outcome), Stop> {
        self.ended.pop_front().map_or_else(|| self.receive(), Ok)
    }

    /// Runs `trial` with no other run active.
    pub(crate) fn alone(&mut self, target: &Arc<Target>, trial: Trial) -> Result<Outcome, Stop> {
        while self.running() > 0 {
            let done = self.receive()?;
            self.ended.push_back(done);
        }
        self.start(target, trial)?;
        Ok(self.receive()?.2)
    }

    fn running(&self) -> usize {
        self.workers.len() - self.idle.len()
    }

    fn check(&self) -> Result<(), Stop> {
        match self.time_left() {
            _ if is_interrupted() => Err(Stop::Interrupted),
            Some(Duration::ZERO) => Err(Stop::BudgetSpent),
            _ => Ok(()),
        }
    }

    fn receive(&mut self) -> Result<(Ticket, Trial, Outcome), Stop> {
        loop {
            match self.results.1.recv_timeout(LOOK_EVERY) {
                Ok((worker, ticket, trial, outcome)) => {
                    self.idle.push(worker);
                    self.busy.remove(&ticket);
                    return Ok((ticket, trial, outcome?));
                }
                Err(RecvTimeoutError::Timeout) if !self.has_dead_worker() => self.check()?,
                Err(_) => return Err(anyhow!("a thread of the hunt has died").into()),
            }
        }
    }

    fn has_dead_worker(&self) -> bool {
        self.workers.iter().any(|(_, thread)| thread.is_finished())
    }

    fn hire(&mut self) -> usize {
        let index = self.workers.len();
        let (shared, results) = (self.shared.clone(), self.results.0.clone());
        let (orders, inbox) = mpsc::channel::<Order>();
        let thread = thread::spawn(move || {
            let mut slot = Slot::new(&shared, index);
            for (ticket, target, trial) in inbox {
                let outcome = slot.run(&target, &trial);
                let _ = results.send((index, ticket, trial, outcome));
            }
        });
        self.workers.push((orders, thread));
        index
    }
}

impl Drop for Lab {
    /// Ends whatever still runs, then removes the scratch files.
    fn drop(&mut self) {
        self.cancel = None;
        let threads: Vec<_> = self.workers.drain(..).map(|(_, thread)| thread).collect();
        for thread in threads {
            let _ = thread.join();
        }
    }
}

//! What all slots use, and what is learnt about the machine before the first run.

use super::keeper::{Keeper, is_busy};
use super::pins::Pins;
use super::protection::{Confinement, Folders};
use super::{Scratch, obstacles, proxy};
use crate::conditions::Choice;
use crate::frameworks::Suite;
use crate::model::Protection;
use crate::tracer::points::Points;
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::io::{self, PipeReader, PipeWriter};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

pub(super) struct Shared {
    pub root: PathBuf,
    pub chosen: Choice,
    pub scratch: Scratch,
    /// On another file system.
    pub elsewhere: Option<Scratch>,
    pub folders: Folders,
    pub pins: Pins,
    pub proxy: String,
    pub cpus: Vec<usize>,
    /// Readable once the runs in progress should be given up.
    pub cancel: PipeReader,
    /// The shuffle seed that puts a test last in a set, or that there is none.
    pub seeds: Mutex<HashMap<String, Option<u64>>>,
    /// The points of each test program, from when a run first needs them.
    pub points: Mutex<HashMap<PathBuf, Arc<OnceLock<Arc<Points>>>>>,
    /// For each slot that has a run in progress, the process that all of the run lies below.
    pub running: Mutex<HashMap<usize, u32>>,
    names: AtomicU64,
    protections: Vec<Protection>,
    why_unprotected: Option<String>,
}

impl Shared {
    /// Also rules out of `chosen` what this machine cannot provide, and is done with that well before
    /// `deadline`. Dropping the pipe gives up the runs in progress, except the unprotected.
    pub(super) fn new(
        suite: &Suite,
        scratch: Scratch,
        chosen: Choice,
        deadline: Option<Instant>,
    ) -> Result<(Shared, PipeWriter)> {
        let elsewhere = Scratch::elsewhere(&[scratch.path(), &suite.root]);
        let own = elsewhere.iter().chain([&scratch]).map(|folder| folder.path().to_owned());
        let pins = Pins::new(&suite.targets, scratch.path());
        let (cancelled, cancel) = io::pipe()?;
        let mut shared = Shared {
            root: suite.root.clone(),
            chosen,
            folders: Folders::of(suite, own.collect(), pins.layer()),
            pins,
            scratch,
            elsewhere,
            proxy: proxy::start().context("cannot listen on a loopback port")?,
            cpus: steadfast_sys::inherit::cpus()?,
            cancel: cancelled,
            seeds: Mutex::default(),
            points: Mutex::default(),
            running: Mutex::default(),
            names: 0.into(),
            protections: Vec::new(),
            why_unprotected: None,
        };
        shared.try_protections();
        let found = obstacles::find(&shared, deadline);
        shared.chosen.rule_out(|effect| {
            found.iter().find(|(barred, _)| barred == effect).map(|(_, reason)| reason.clone())
        });
        Ok((shared, cancel))
    }

    /// Those that work here, strongest first. The last is [`Protection::None`].
    pub(super) fn protections(&self) -> &[Protection] {
        &self.protections
    }

    /// Why no protection works here, if none does.
    pub(super) fn why_unprotected(&self) -> Option<&str> {
        self.why_unprotected.as_deref()
    }

    /// Whether `slot` has a run in progress of which no thread wants a processor right now.
    pub(super) fn is_asleep(&self, slot: usize) -> bool {
        let top = lock(&self.running).get(&slot).copied();
        top.is_some_and(|top| !is_busy(top))
    }

    /// A short name that nothing in the scratch folders has yet.
    pub(super) fn new_name(&self) -> String {
        format!("{:x}", self.names.fetch_add(1, Ordering::Relaxed))
    }

    pub(super) fn start_keeper(&self, protection: Protection, subreaper: bool) -> Result<Keeper> {
        let layers = self.scratch.path().join(self.new_name());
        let confinement = Confinement { protection, folders: self.folders.clone(), layers };
        let no_copying = self.pins.hold_still();
        let keeper = Keeper::start(subreaper, confinement)?;
        drop(no_copying);
        keeper.confined()
    }

    fn try_protections(&mut self) {
        use Protection::{Landlock, LandlockWithBuilds, Overlay};
        let mut reasons = Vec::new();
        for kinds in [&[Overlay][..], &[Landlock, LandlockWithBuilds]] {
            match self.start_keeper(kinds[0], false) {
                Ok(_) => self.protections.extend(kinds),
                Err(error) => reasons.push(format!("{error:#}")),
            }
        }
        self.why_unprotected = self.protections.is_empty().then(|| reasons.join("; "));
        self.protections.push(Protection::None);
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Runs trials, several at once or alone, until the budget ends or the user interrupts.

mod decoy;
mod home;
pub(crate) mod keeper;
mod pool;
mod proxy;
mod scratch;
mod setup;
mod slot;
mod stop;

pub(crate) use pool::Lab;
pub(crate) use scratch::Scratch;
pub(crate) use stop::{Stop, catch_interrupts};

use crate::conditions::Menu;
use std::collections::HashMap;
use std::io::PipeReader;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What all slots use.
struct Shared {
    root: PathBuf,
    menu: Menu,
    scratch: Scratch,
    elsewhere: Option<Scratch>,
    proxy: String,
    cpus: Vec<usize>,
    /// Readable once the runs in progress should be given up.
    cancel: PipeReader,
    runs: AtomicU64,
    /// The shuffle seed that puts a test last in a set, or that there is none.
    seeds: Mutex<HashMap<String, Option<u64>>>,
}

impl Shared {
    fn seeds(&self) -> MutexGuard<'_, HashMap<String, Option<u64>>> {
        self.seeds.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

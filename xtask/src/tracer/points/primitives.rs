//! The functions by which threads work on shared memory, and what each does.

use super::names;
use crate::model::Access::{self, *};
use serde::{Deserialize, Serialize};

/// The crates that provide them. Their own code is trusted, unless it is the project's.
const PROVIDERS: &str = "alloc arc_swap async_channel async_lock atomic_waker concurrent_queue core \
    crossbeam_channel crossbeam_deque crossbeam_queue crossbeam_utils dashmap event_listener flume \
    futures futures_channel futures_core futures_util lock_api once_cell parking parking_lot \
    portable_atomic spin std tokio";

/// More crates whose insides are no place to hold a thread: what the providers stand on, executors,
/// and the test harness.
const MACHINERY: &str = "async_executor async_task crossbeam_epoch futures_executor futures_task \
    libtest_mimic mio parking_lot_core rayon_core steadfast steadfast_fixtures steadfast_sys test";

/// How to tell, at a call, which object it works on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Receiver {
    /// It is the first parameter.
    First,
    /// It is the first, or the second where the first is the room for a large result.
    FirstOrSecond,
    /// The first parameter is a handle that points to it.
    Pointee,
    /// It is the lock that the thread took last.
    LastLock,
    /// The two ends of a channel have nothing in common that can be seen, so all count as one.
    Channel,
    /// Nor do a waker and what it wakes.
    Signal,
    /// The lock is somewhere inside the future that is polled.
    AsyncLock,
    Unknown,
}

/// The names of types, the names of their methods, and what those do. A `*` at either end of a name
/// stands for any text. For a free function its module stands in for the type. The first match counts.
#[rustfmt::skip]
const CATALOGUE: &[(&str, &str, Access, Receiver)] = {
    use Receiver::*;
    &[
        ("*Waker Notify Event Task Thread Unparker", "wake* notify* unpark", Notify, Signal),
        ("AtomicWaker Notify Notified Event EventListener Parker", "register* notified listen poll wait* park*", Wait, Signal),
        ("thread functions task_impl", "park park_timeout current", Wait, Signal),
        ("Atomic* ArcSwap*", "load*", Load, First),
        ("Atomic* ArcSwap*", "store", Store, First),
        ("Atomic* ArcSwap*", "swap fetch_* compare_* *update take rcu", Update, First),
        ("*Mutex RwLock Semaphore", "*lock lock_* try_lock* *read read_* *write write_* *acquire*", Lock, FirstOrSecond),
        ("*Guard *Permit", "drop", Unlock, LastLock),
        ("Condvar Barrier WaitGroup", "wait*", Wait, FirstOrSecond),
        ("Condvar", "notify_*", Notify, First),
        ("*Sender *Receiver *Queue", "is_* len capacity has_changed", Load, Channel),
        ("*Sender *Queue Injector", "*send send_* *push close drop", Send, Channel),
        ("*Receiver", "close drop", Send, Channel),
        ("*Receiver *Queue Injector Stealer", "*recv recv_* poll* changed borrow* try_next pop steal*", Receive, Channel),
        ("Once* Lazy*", "get is_completed", Load, First),
        ("Once*", "set", Store, FirstOrSecond),
        ("Once* Lazy*", "get_or_* call_once* force deref", Update, FirstOrSecond),
        ("DashMap DashSet", "get contains* len is_empty", Load, FirstOrSecond),
        ("DashMap DashSet", "insert remove* entry get_mut clear", Update, FirstOrSecond),
        ("Arc Weak", "*_count try_unwrap into_inner get_mut upgrade", Load, Pointee),
        ("Arc", "drop", Drop, Pointee),
        ("*JoinHandle", "is_finished", Load, Unknown),
        ("*JoinHandle", "join poll", Join, Unknown),
        ("thread functions scoped Scope Builder spawn blocking Runtime Handle JoinSet", "spawn spawn_scoped spawn_blocking", Spawn, Unknown),
        ("env", "set_var remove_var", SetVariable, Unknown),
        ("env", "var var_os vars vars_os", GetVariable, Unknown),
    ]
};

fn lists(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| {
        match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(_), Some(_)) => name.contains(pattern.trim_matches('*')),
            (Some(end), None) => name.ends_with(end),
            (None, Some(start)) => name.starts_with(start),
            (None, None) => name == pattern,
        }
    })
}

/// What a call of the function with this plain name does, if it is a primitive.
pub(super) fn classify(plain: &str) -> Option<(Access, Receiver)> {
    let mut parts = plain.rsplit("::");
    let (method, owner) = (parts.next()?, parts.next()?);
    // These have the names of primitives, and belong to one thread or are no lock's guard.
    let is_private = plain.split("::").any(|part| matches!(part, "cell" | "unsync" | "rc"))
        || (owner.ends_with("Guard") && !owner.contains("Mutex") && !owner.contains("RwLock"))
        || (method == "current" && owner != "task_impl");
    if is_private || !lists(PROVIDERS, names::crate_of(plain)) {
        return None;
    }
    let row = CATALOGUE.iter().find(|row| lists(row.0, owner) && lists(row.1, method))?;
    Some((row.2, row.3))
}

/// Whether a dependency of this name is left alone.
pub(super) fn is_trusted(name: &str) -> bool {
    lists(PROVIDERS, name) || lists(MACHINERY, name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn primitives_are_known_by_their_type_and_method() {
        let cases = [
            ("core::sync::atomic::AtomicBool::load", Some(Load)),
            ("core::sync::atomic::Atomic::fetch_add", Some(Update)),
            ("std::sync::poison::mutex::Mutex::lock", Some(Lock)),
            ("lock_api::rwlock::RwLockReadGuard::drop", Some(Unlock)),
            ("parking_lot::condvar::Condvar::wait_for", Some(Wait)),
            ("crossbeam_channel::channel::Sender::try_send", Some(Send)),
            ("tokio::sync::mpsc::bounded::Receiver::recv", Some(Receive)),
            ("tokio::task::spawn::spawn", Some(Spawn)),
            ("core::task::wake::Waker::wake_by_ref", Some(Notify)),
            ("std::sync::once_lock::OnceLock::get_or_init", Some(Update)),
            ("alloc::sync::Arc::strong_count", Some(Load)),
            ("core::sync::atomic::AtomicBool::new", None),
            ("core::cell::once::OnceCell::get", None),
            ("alloc::rc::Weak::upgrade", None),
            ("tokio::runtime::handle::EnterGuard::drop", None),
            ("mail::Sender::send", None),
        ];
        for (name, expected) in cases {
            assert_eq!(classify(name).map(|(access, _)| access), expected, "{name}");
        }
    }
}

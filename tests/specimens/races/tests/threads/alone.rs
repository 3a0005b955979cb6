//! Races between the threads of one test.

use crate::{DEADLINE, nap, until};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

mod publish {
    use super::*;

    fn announce(done: &AtomicBool, rows: &AtomicU32) {
        done.store(true, SeqCst);
        rows.store(3, SeqCst);
    }

    fn conclude(done: &AtomicBool, rows: &AtomicU32) {
        rows.store(3, SeqCst);
        done.store(true, SeqCst);
    }

    pub(super) fn check(finish: fn(&AtomicBool, &AtomicU32)) {
        let (done, rows) = (AtomicBool::new(false), AtomicU32::new(0));
        thread::scope(|scope| {
            scope.spawn(|| finish(&done, &rows));
            until(|| done.load(SeqCst));
            assert_eq!(rows.load(SeqCst), 3);
        });
    }

    #[test]
    fn racy() {
        check(announce);
    }

    #[test]
    fn sound() {
        check(conclude);
    }
}

/// The same race, in a window that a third of all runs fall into.
mod often {
    use super::*;

    #[test]
    fn racy() {
        publish::check(|done, rows| {
            done.store(true, SeqCst);
            let began = std::time::Instant::now();
            let micros = std::time::UNIX_EPOCH.elapsed().unwrap().subsec_micros();
            while micros % 3 == 0 && began.elapsed() < Duration::from_millis(40) {}
            rows.store(3, SeqCst);
        });
    }
}

mod update {
    use super::*;

    fn check(add: fn(&Mutex<u32>)) {
        let total = &Mutex::new(0);
        thread::scope(|scope| {
            for delay in [0, 20] {
                scope.spawn(move || {
                    nap(delay);
                    add(total);
                });
            }
        });
        assert_eq!(*total.lock().unwrap(), 2);
    }

    #[test]
    fn racy() {
        check(|total| {
            let seen = *total.lock().unwrap();
            *total.lock().unwrap() = seen + 1;
        });
    }

    #[test]
    fn sound() {
        check(|total| *total.lock().unwrap() += 1);
    }
}

/// The waiter usually finds the flag set, so no plain recording has its wait.
mod wake_up {
    use super::*;

    fn check(takes_the_lock: bool) {
        let (ready, gate, changed) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
        let patience = if takes_the_lock { DEADLINE } else { Duration::from_millis(600) };
        thread::scope(|scope| {
            scope.spawn(|| {
                ready.store(true, SeqCst);
                let _gate = takes_the_lock.then(|| gate.lock().unwrap());
                changed.notify_all();
            });
            nap(20);
            let gate = gate.lock().unwrap();
            if !ready.load(SeqCst) {
                assert!(!changed.wait_timeout(gate, patience).unwrap().1.timed_out());
            }
        });
    }

    #[test]
    fn racy() {
        check(false);
    }

    #[test]
    fn sound() {
        check(true);
    }
}

mod task {
    use super::*;
    use std::pin::Pin;
    use std::task::{Context, Waker};

    fn spawn(mut task: Pin<Box<dyn Future<Output = ()> + Send>>) -> thread::JoinHandle<()> {
        thread::spawn(move || {
            while task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
        })
    }

    async fn refresh_cache() {}

    #[test]
    fn racy() {
        let task = spawn(Box::pin(refresh_cache()));
        nap(100);
        assert!(task.is_finished());
    }

    #[test]
    fn sound() {
        spawn(Box::pin(refresh_cache())).join().unwrap();
    }
}

/// What breakpoints must leave as it is: a panic through a call that a pause waits for, a fork that
/// copies them, and a loop that would be slow if it stopped every time.
mod awkward {
    use super::*;
    use std::os::unix::process::CommandExt;
    use std::sync::OnceLock;

    #[test]
    fn sound() {
        let (cell, count) = (Arc::new(OnceLock::<u32>::new()), Arc::new(AtomicU32::new(0)));
        let (own_cell, own_count) = (cell.clone(), count.clone());
        let panics = thread::spawn(move || {
            own_count.fetch_add(1, SeqCst);
            own_cell.get_or_init(|| std::panic::resume_unwind(Box::new(())));
        });
        for _ in 0..300_000 {
            count.fetch_add(1, SeqCst);
        }
        assert!(panics.join().is_err());
        assert_eq!((count.load(SeqCst), cell.get_or_init(|| 7)), (300_001, &7));

        let mut child = std::process::Command::new("true");
        let in_child = move || Ok(_ = count.fetch_add(1, SeqCst));
        // SAFETY: the hook only adds to an atomic.
        assert!(unsafe { child.pre_exec(in_child) }.status().unwrap().success());
    }
}

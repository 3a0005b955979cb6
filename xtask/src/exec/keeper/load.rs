//! Keeping processors busy.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

/// What a CI machine has when it runs a few jobs for each core.
const SPINNERS_PER_CPU: usize = 3;

/// Threads that spin until this is dropped.
pub(super) struct Load {
    done: Arc<AtomicBool>,
    spinners: Vec<JoinHandle<()>>,
}

impl Load {
    pub(super) fn on(cpus: &[usize]) -> Load {
        let done = Arc::new(AtomicBool::new(false));
        let spin = |&cpu: &usize| {
            let done = done.clone();
            thread::spawn(move || {
                let _ = steadfast_sys::inherit::pin_thread(&[cpu]);
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            })
        };
        let spinners = cpus.repeat(SPINNERS_PER_CPU).iter().map(spin).collect();
        Load { done, spinners }
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.done.store(true, Ordering::Relaxed);
        for spinner in self.spinners.drain(..) {
            let _ = spinner.join();
        }
    }
}

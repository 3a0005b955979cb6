//! One module for each family of races. `racy` has the bug, and `sound` is its twin without it.

mod clocks;
mod company;
mod dates;
mod early;
mod streams;

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, process, thread};

fn nap(millis: u64) {
    thread::sleep(Duration::from_millis(millis));
}

/// Sleeps before it first looks, as hand-written polls do, which is what hides their races.
fn until(mut is_done: impl FnMut() -> bool) {
    loop {
        nap(40);
        if is_done() {
            return;
        }
    }
}

struct Folder(PathBuf);

impl Folder {
    fn new() -> Folder {
        let test = thread::current().name().unwrap().replace(':', "_");
        let path = env::temp_dir().join(format!("{test}-{}", process::id()));
        fs::create_dir_all(&path).unwrap();
        Folder(path)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap_or_default()
    }

    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn start(&self, shell: &str, arguments: &[&str]) -> Running {
        let mut command = Command::new(shell);
        command.args(arguments).current_dir(&self.0).stdin(Stdio::piped()).stdout(Stdio::piped());
        Running(command.spawn().unwrap())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Ends when its input does.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

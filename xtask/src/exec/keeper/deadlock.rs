//! Telling that a run can never go on, so that it need not be waited for.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};
use steadfast_sys::proc::{self, Stat};
use steadfast_sys::waiting::{self, Waiting};

/// Runs that are shorter than this, as most are, are never looked at.
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(250);

/// One look is no snapshot. Two between which no thread ran are one; the rest is a margin for what
/// the kernel still has to deliver.
const SAME_LOOKS: u32 = 3;

/// libtest's main thread wakes this long after a test's start, only to print that it is slow.
const LIBTEST_WARNING: Duration = Duration::from_secs(60);

/// A file's device and inode.
pub(super) type FileId = (u64, u64);

pub(super) struct Deadlock {
    start: Instant,
    /// Each thread at the last look, and how often it had run.
    last: Vec<(u32, String)>,
    same_looks: u32,
}

impl Deadlock {
    pub(super) fn new(start: Instant) -> Deadlock {
        Deadlock { start, last: Vec::new(), same_looks: 0 }
    }

    /// Takes another look at `tree`, and tells whether it is certain now. Nothing will ever come
    /// from the files in `silent`.
    pub(super) fn look(&mut self, tree: &[Stat], silent: &[FileId]) -> bool {
        let now = self.stuck_threads(tree, silent).unwrap_or_default();
        self.same_looks = if !now.is_empty() && now == self.last { self.same_looks + 1 } else { 1 };
        self.last = now;
        self.same_looks >= SAME_LOOKS
    }

    /// Every thread, if each waits for nothing but the others.
    fn stuck_threads(&self, tree: &[Stat], silent: &[FileId]) -> Option<Vec<(u32, String)>> {
        let mut threads = Vec::new();
        for process in tree {
            let pid = process.pid;
            for thread in proc::threads(pid).iter().filter(|thread| thread.state != 'Z') {
                let is_stuck = thread.state == 'S'
                    && match waiting::of(pid, thread.pid)? {
                        Waiting::Child | Waiting::Thread(None) => true,
                        Waiting::Thread(Some(left)) => self.is_libtest(process, thread, left),
                        Waiting::Files(fds) => {
                            !fds.is_empty() && fds.iter().all(|&fd| is_inner(tree, silent, pid, fd))
                        }
                    };
                is_stuck.then_some(())?;
                let status = fs::read_to_string(format!("/proc/{pid}/task/{}/status", thread.pid));
                let status = status.ok()?;
                let switches = status.lines().filter(|line| line.contains("ctxt_switches"));
                threads.push((thread.pid, switches.collect()));
            }
            (!waiting::may_have_alarm(pid)).then_some(())?;
        }
        Some(threads)
    }

    fn is_libtest(&self, process: &Stat, thread: &Stat, left: Duration) -> bool {
        let earliest = LIBTEST_WARNING.saturating_sub(self.start.elapsed() + LOOK_EVERY);
        let program = fs::read_link(format!("/proc/{}/exe", process.pid)).unwrap_or_default();
        thread.pid == process.pid
            && process.threads > 1
            && (earliest..=LIBTEST_WARNING).contains(&left)
            && program.iter().any(|folder| folder == "deps")
    }
}

/// Whether only `tree` can make descriptor `fd` of process `pid` ready.
fn is_inner(tree: &[Stat], silent: &[FileId], pid: u32, fd: i32) -> bool {
    let path = format!("/proc/{pid}/fd/{fd}");
    let (Ok(name), Ok(file)) = (fs::read_link(&path), fs::metadata(&path)) else { return false };
    if silent.contains(&(file.dev(), file.ino())) || name.as_os_str() == "anon_inode:[eventfd]" {
        return true;
    }
    // A pipe with both of its ends here. The mode of a descriptor's link tells which end it is.
    let fds = tree.iter().flat_map(|it| fs::read_dir(format!("/proc/{}/fd", it.pid))).flatten();
    let same = fds.flatten().filter(|fd| fs::read_link(fd.path()).is_ok_and(|it| it == name));
    let ends = same.flat_map(|fd| fd.metadata()).map(|link| link.mode());
    name.to_string_lossy().starts_with("pipe:") && ends.collect::<HashSet<_>>().len() > 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};
    use steadfast_fixtures::wait_for;
    use steadfast_sys::pidfd::Pidfd;

    /// Whether `script` counts as deadlocked once all of its `processes` sleep. Its stdin stays open.
    fn is_deadlock(script: &str, processes: usize, stdin_is_silent: bool) -> bool {
        let mut shell = Command::new("sh");
        let shell = shell.args(["-c", script]).stdin(Stdio::piped()).process_group(0);
        let mut shell = shell.spawn().unwrap();
        let stdin = nix::sys::stat::fstat(shell.stdin.as_ref().unwrap()).unwrap();
        let silent = Vec::from_iter(stdin_is_silent.then_some((stdin.st_dev, stdin.st_ino)));
        let tree = wait_for("all of them asleep", || {
            let mut tree = proc::descendants(shell.id());
            let has_started = tree.len() + 1 == processes && tree.iter().all(Stat::has_execed);
            tree.extend(proc::stat(shell.id()));
            (has_started && tree.iter().all(|process| process.state == 'S')).then_some(tree)
        });
        let mut deadlock = Deadlock::new(Instant::now());
        let found = (0..2 * SAME_LOOKS).any(|_| deadlock.look(&tree, &silent));
        tree.iter().flat_map(Pidfd::of).for_each(|process| _ = process.signal(nix::libc::SIGKILL));
        shell.wait().unwrap();
        found
    }

    #[test]
    fn a_tree_that_waits_only_for_itself_is_a_deadlock() {
        assert!(is_deadlock("cat | cat", 3, true));
    }

    #[test]
    fn a_tree_that_waits_for_a_time_or_for_someone_else_is_none() {
        assert!(!is_deadlock("cat | cat", 3, false));
        assert!(!is_deadlock("sleep 600 | cat", 3, true));
        assert!(!is_deadlock("trap exit ALRM; cat | cat", 3, true));
    }
}

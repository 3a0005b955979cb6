//! What each system call uses.

use crate::model::Uses;
use crate::tracer::objects::descriptor_link;
use nix::libc;
use std::fs;
use std::path::{Path, PathBuf};
use steadfast_sys::trace::Syscall::{self, *};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// No condition changes what these do.
#[rustfmt::skip]
const HARMLESS: &[Syscall] = &[
    brk, munmap, mremap, mprotect, madvise, membarrier, set_robust_list, rseq,
    arch_prctl, sigaltstack, rt_sigreturn, getpid, gettid, getuid, geteuid, getgid, getegid, uname,
    clock_getres,
];

const HERE: u64 = libc::AT_FDCWD as u64;

/// Every call that can be a use.
pub(super) fn filter() -> Filter {
    let is_plain = |call: &Syscall| {
        !HARMLESS.contains(call) && !matches!(call, mmap | rt_sigprocmask | rt_sigaction)
    };
    let plain: Vec<Syscall> = Syscall::ALL.iter().copied().filter(is_plain).collect();
    // `posix_spawn` asks what each of 64 signals does, and conditions ignore only these.
    let ignored = [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT];
    let asks = |filter: Filter, signal| filter.with(When::Equals(0, signal), &[rt_sigaction]);
    (ignored.into_iter().fold(Filter::default(), asks))
        .with(When::Given(1), &[rt_sigaction])
        .with(When::Always, &plain)
        // Any other descriptor is counted when it is opened.
        .with(When::Equals(4, 0), &[mmap])
        // To set the mask without asking for the old one matters only once a signal comes.
        .with(When::Given(2), &[rt_sigprocmask])
}

pub(super) fn count(uses: &mut Uses, tracee: Tracee, call: &Invocation) {
    let a = &call.arguments;
    let creates = |flags: u64| {
        flags as i32 & libc::O_CREAT != 0 || flags as i32 & libc::O_TMPFILE == libc::O_TMPFILE
    };
    let mut path = |from, address| count_path(uses, tracee, from, address);
    match call.syscall {
        open | creat | mkdir | mknod | stat | lstat | access | readlink | unlink | rmdir
        | chmod | chdir => path(HERE, a[0]),
        openat | openat2 | mkdirat | mknodat | statx | newfstatat | faccessat | faccessat2
        | readlinkat | unlinkat | fchmodat | utimensat => path(a[0], a[1]),
        inotify_add_watch => path(HERE, a[1]),
        link | linkat | symlink | symlinkat | rename | renameat | renameat2 | fchdir | getcwd => {
            uses.files = true;
        }

        // The test's output, which is a pipe under every condition.
        write | writev if matches!(a[0] as i32, 1 | 2) => {}
        read | readv | pread64 | write | writev | pwrite64 | getdents64 | lseek | fstat | ioctl
        | fcntl | flock | fchmod | ftruncate | fsync | fdatasync | close | dup => {
            count_descriptor(uses, a[0]);
        }
        dup2 | dup3 | sendfile => [a[0], a[1]].iter().for_each(|&fd| count_descriptor(uses, fd)),
        copy_file_range | splice => [a[0], a[2]].iter().for_each(|&fd| count_descriptor(uses, fd)),
        epoll_ctl => count_descriptor(uses, a[2]),
        mmap if a[3] as i32 & libc::MAP_ANONYMOUS != 0 => {}
        mmap | close_range | select | pselect6 => count_descriptor(uses, 0),
        poll | ppoll => {
            // Above the kernel's default bound on open files, the call fails.
            let polled = tracee.read_words(a[0], a[1].min(1 << 20) as usize);
            polled.into_iter().for_each(|pollfd| count_descriptor(uses, pollfd));
        }
        pipe2 | eventfd2 | epoll_create1 | timerfd_create | epoll_wait | epoll_pwait
        | epoll_pwait2 => uses.descriptors = true,
        prlimit64 if a[1] == libc::RLIMIT_NOFILE as u64 => uses.descriptors = true,

        socket | socketpair => (uses.sockets, uses.descriptors) = (true, true),
        bind | connect | listen | accept | accept4 | getsockname | getpeername | getsockopt
        | setsockopt | shutdown | sendto | sendmsg | sendmmsg | recvfrom | recvmsg | recvmmsg => {
            uses.sockets = true;
            count_descriptor(uses, a[0]);
        }

        rt_sigaction | rt_sigprocmask | rt_sigsuspend | rt_sigtimedwait | pause | kill | tgkill
        | pidfd_send_signal | wait4 | waitid | alarm | setitimer => uses.signals = true,
        sched_getaffinity => uses.cpus = true,
        getrandom => uses.random = true,
        umask => uses.creates_files = true,
        prctl if matches!(a[0] as i32, libc::PR_SET_NAME | libc::PR_GET_NAME) => {}
        // A new task counts when it begins, and timers count below.
        clone | clone3 | exit | exit_group | sched_yield | futex | restart_syscall | nanosleep
        | clock_nanosleep | clock_gettime | gettimeofday | time | timerfd_settime => {}
        _ => *uses = Uses::ANYTHING,
    }

    // What a call uses besides.
    let is_unix_socket = || tracee.read(a[1], 2) == (libc::AF_UNIX as u16).to_ne_bytes();
    match call.syscall {
        open | openat | openat2 | creat => {
            uses.descriptors = true;
            uses.creates_files |= match call.syscall {
                open => creates(a[1]),
                openat => creates(a[2]),
                _ => true,
            };
        }
        mkdir | mkdirat | mknod | mknodat | link | linkat | symlink | symlinkat => {
            uses.creates_files = true;
        }
        bind if is_unix_socket() => (uses.files, uses.creates_files) = (true, true),
        connect if is_unix_socket() => uses.files = true,
        sendto if a[4] != 0 => uses.files = true,
        // A message can carry a descriptor, and go to a path.
        sendmsg | sendmmsg => (uses.stdin, uses.files) = (true, true),
        _ => uses.clocks |= is_timed(call),
    }
}

fn is_timed(&Invocation { syscall, arguments: a }: &Invocation) -> bool {
    match syscall {
        nanosleep | clock_nanosleep | clock_gettime | gettimeofday | time | alarm | setitimer
        | timerfd_settime => true,
        poll => a[2] as i32 >= 0,
        epoll_wait | epoll_pwait => a[3] as i32 >= 0,
        ppoll | rt_sigtimedwait => a[2] != 0,
        epoll_pwait2 => a[3] != 0,
        select | pselect6 | recvmmsg => a[4] != 0,
        futex => {
            let wakes = [libc::FUTEX_WAKE, libc::FUTEX_WAKE_BITSET];
            !wakes.contains(&(a[1] as i32 & libc::FUTEX_CMD_MASK)) && a[3] != 0
        }
        setsockopt => matches!(a[2] as i32, libc::SO_RCVTIMEO | libc::SO_SNDTIMEO),
        _ => false,
    }
}

fn count_descriptor(uses: &mut Uses, fd: u64) {
    uses.descriptors = true;
    uses.stdin |= fd as i32 == 0;
}

/// Counts the path at `address`, which starts from the directory `from`.
fn count_path(uses: &mut Uses, tracee: Tracee, from: u64, address: u64) {
    let given = match tracee.read_string(address) {
        Some(given) if !given.is_empty() => given,
        // std calls `statx` with no path and no buffer, to see whether the kernel has the call.
        None if from == 0 && address == 0 => return,
        None if address != 0 => return *uses = Uses::ANYTHING,
        _ => return count_descriptor(uses, from),
    };
    uses.files = true;
    let start = match from as i32 {
        _ if given.starts_with('/') => None,
        libc::AT_FDCWD => fs::read_link(format!("/proc/{}/cwd", tracee.0)).ok(),
        _ => descriptor_link(tracee, from).map(PathBuf::from),
    };
    let path = start.unwrap_or_default().join(given);
    let is_among = |paths: &[&str]| paths.iter().any(|known| path.starts_with(known));
    let is_kernels = |path: &Path| {
        ["/proc", "/sys", "/dev"].iter().any(|top| path.starts_with(top))
            && !path.starts_with("/dev/shm")
    };
    if is_among(&["/dev/urandom", "/dev/random"]) {
        uses.random = true;
    } else if is_among(&["/dev/null", "/dev/zero", "/proc/self/exe"]) {
        // These tell nothing of what the process has inherited.
    } else if is_among(&["/sys", "/proc/cpuinfo", "/proc/self/cgroup", "/proc/self/mountinfo"]) {
        uses.cpus = true;
    } else if is_kernels(&path) || path.canonicalize().is_ok_and(|real| is_kernels(&real)) {
        // Such as /dev/stdin, /proc/self/environ, /proc/self/status and /proc/uptime.
        let Uses { processes, threads, sockets, .. } = *uses;
        *uses = Uses { processes, threads, sockets, ..Uses::ANYTHING };
    }
}

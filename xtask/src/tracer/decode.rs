//! What a system call does, and to what.

use super::objects::{Objects, Operand, SOCKET, descriptor_link};
use crate::model::{Act, Object, ObjectKind};
use nix::libc;
use steadfast_sys::trace::{Filter, Invocation, Syscall, Tracee, When};

/// Targets of [`Act::Spawn`] and [`Act::Exit`].
pub(crate) const THREAD: &str = "<thread>";
pub(crate) const PROCESS: &str = "<process>";
/// Targets of [`Act::Clock`].
pub(crate) const WALL_CLOCK: &str = "<wall clock>";
const STEADY_CLOCK: &str = "<monotonic clock>";
/// The target of `getcwd`.
pub(crate) const DIRECTORY: &str = "<working directory>";

const HERE: u64 = libc::AT_FDCWD as u64;

/// The calls whose first argument is a descriptor. `statx` is how std asks about an open file.
#[rustfmt::skip]
const ON_DESCRIPTORS: &[Syscall] = {
    use Syscall::*;
    &[
        close, read, readv, pread64, preadv, write, writev, pwrite64, pwritev, lseek, getdents64,
        fstat, statx, newfstatat, fstatfs, fchmod, fchown, fchdir, ftruncate, fallocate, fsync,
        fdatasync, fgetxattr, fsetxattr, fcntl, flock, ioctl, dup, dup2, dup3, epoll_ctl,
        timerfd_settime, bind, listen, connect, accept, accept4, shutdown, getsockname,
        getpeername, getsockopt, setsockopt, sendto, sendmsg, recvfrom, recvmsg,
    ]
};

const LOCKS: [i32; 4] = [libc::F_SETLK, libc::F_SETLKW, libc::F_OFD_SETLK, libc::F_OFD_SETLKW];

pub(super) fn signal(number: i32) -> Option<Operand> {
    let name = steadfast_sys::signal::name(number)?;
    Some(Operand::new(ObjectKind::Signal, name, name))
}

/// The calls that [`entering`] and [`returning`] are for. `needs` is asked about each act that
/// programs do by the hundred, and with `None` about all the rest.
#[rustfmt::skip]
pub(super) fn filter(needs: impl Fn(Option<Act>) -> bool) -> Filter {
    use Syscall::*;
    use When::{Always, Equals, Given};
    let rows: &[(Option<Act>, When, &[Syscall])] = &[
        (Some(Act::Open), Always, &[open, openat, openat2]),
        (Some(Act::Create), Always, &[open, openat, openat2]),
        (Some(Act::Look), Always, &[stat, lstat, access, readlink, statx, newfstatat, faccessat,
            faccessat2, readlinkat, getcwd]),
        (Some(Act::Read), Always, &[read, readv, pread64, getdents64, recvfrom, recvmsg, recvmmsg]),
        (Some(Act::Write), Always, &[write, writev, pwrite64, sendto, sendmsg, sendmmsg,
            copy_file_range, splice]),
        (Some(Act::Close), Always, &[close]),
        (Some(Act::UseClosed), Always, ON_DESCRIPTORS),
        (Some(Act::Trap), Given(1), &[rt_sigaction]),
        (Some(Act::Wait), Always, &[futex]),
        (Some(Act::Wake), Always, &[futex]),
        (Some(Act::Clock), Always, &[gettimeofday, time, clock_gettime]),
        (Some(Act::Sleep), Always, &[sched_yield]),
        (None, Always, &[
            creat, mkdir, mknod, mkdirat, mknodat, link, symlink, symlinkat, linkat,
            inotify_add_watch, rename, renameat, renameat2, unlink, rmdir, unlinkat, chmod,
            fchmodat, utimensat, chdir, fchdir, fchmod, ftruncate, fsync, fdatasync,
            shutdown, close_range, dup2, dup3, flock,
            bind, connect, listen, accept, accept4, getsockname, socketpair,
            nanosleep, clock_nanosleep, select, pselect6, poll, ppoll, epoll_wait, epoll_pwait,
            epoll_pwait2, pause, rt_sigsuspend, rt_sigtimedwait,
            fork, vfork, clone, clone3, execve, execveat, exit, exit_group, wait4, waitid, kill,
            pidfd_send_signal, tgkill, setsid, setpgid, umask,
        ]),
        (None, Equals(1, libc::F_SETLK), &[fcntl]),
        (None, Equals(1, libc::F_SETLKW), &[fcntl]),
        (None, Equals(1, libc::F_OFD_SETLK), &[fcntl]),
        (None, Equals(1, libc::F_OFD_SETLKW), &[fcntl]),
        (None, Equals(0, libc::PR_SET_PDEATHSIG), &[prctl]),
        (None, Given(2), &[prlimit64]),
    ];
    let needed = rows.iter().filter(|(act, ..)| needs(*act));
    needed.fold(Filter::default(), |filter, &(_, when, calls)| filter.with(when, calls))
}

/// For a call of the first process: the step that it is if its descriptor has been closed.
pub(super) fn on_closed_descriptor(
    objects: &mut Objects,
    tracee: Tracee,
    &Invocation { syscall: call, arguments: a }: &Invocation,
) -> Option<(Act, Operand)> {
    let fd = ON_DESCRIPTORS.contains(&call).then_some(a[0] as i32)?;
    let is_closed = objects.closed.remove(&fd) && descriptor_link(tracee, a[0]).is_none();
    if is_closed || call == Syscall::close && fd >= 0 {
        objects.closed.insert(fd);
    }
    is_closed.then(|| (Act::UseClosed, Operand::new(ObjectKind::Other, fd.to_string(), "")))
}

/// `None` for a call that is no step.
pub(super) fn entering(
    objects: &mut Objects,
    tracee: Tracee,
    &Invocation { syscall: call, arguments: a }: &Invocation,
) -> Option<(Act, Operand)> {
    use Syscall::*;
    let word = |act, word: &str| Some((act, Operand::word(word)));
    let on_fd = |objects: &Objects, act, fd| Some((act, objects.descriptor(tracee, fd)?));
    let mut on_path = |act, from, path| Some((act, objects.path(tracee, from, path)?));
    let opening = |flags: u64| match flags as i32 & (libc::O_ACCMODE | libc::O_CREAT) {
        libc::O_RDONLY => Act::Open,
        _ => Act::Create,
    };
    let spawning =
        |flags: u64| if flags as i32 & libc::CLONE_THREAD != 0 { THREAD } else { PROCESS };
    let killing = |number: u64| match number {
        0 => word(Act::Look, PROCESS),
        _ => Some((Act::Kill, signal(number as i32)?)),
    };
    match call {
        open => on_path(opening(a[1]), HERE, a[0]),
        openat => on_path(opening(a[2]), a[0], a[1]),
        openat2 => on_path(opening(*tracee.read_words(a[2], 1).first()?), a[0], a[1]),
        creat | mkdir | mknod => on_path(Act::Create, HERE, a[0]),
        mkdirat | mknodat => on_path(Act::Create, a[0], a[1]),
        link | symlink => on_path(Act::Create, HERE, a[1]),
        symlinkat => on_path(Act::Create, a[1], a[2]),
        linkat => on_path(Act::Create, a[2], a[3]),
        stat | lstat | access | readlink => on_path(Act::Look, HERE, a[0]),
        statx | newfstatat | faccessat | faccessat2 | readlinkat => on_path(Act::Look, a[0], a[1]),
        inotify_add_watch => on_path(Act::Look, HERE, a[1]),
        rename => on_path(Act::Rename, HERE, a[1]),
        renameat | renameat2 => on_path(Act::Rename, a[2], a[3]),
        unlink | rmdir => on_path(Act::Remove, HERE, a[0]),
        unlinkat => on_path(Act::Remove, a[0], a[1]),
        chmod => on_path(Act::Alter, HERE, a[0]),
        fchmodat | utimensat => on_path(Act::Alter, a[0], a[1]),
        chdir => on_path(Act::Chdir, HERE, a[0]).or_else(|| word(Act::Chdir, DIRECTORY)),
        fchdir => word(Act::Chdir, DIRECTORY),
        getcwd => Some((Act::Look, Operand { relative: true, ..Operand::word(DIRECTORY) })),

        read | readv | pread64 | getdents64 | recvfrom | recvmsg | recvmmsg => {
            on_fd(objects, Act::Read, a[0])
        }
        sendto if a[4] != 0 => {
            let operand = objects.address(tracee, a[4], a[5])?;
            Some((Act::Write, Operand { target: SOCKET.into(), ..operand }))
        }
        write | writev | pwrite64 | sendto | sendmsg | sendmmsg => on_fd(objects, Act::Write, a[0]),
        copy_file_range | splice => on_fd(objects, Act::Write, a[2]),
        fchmod | ftruncate | fsync | fdatasync => on_fd(objects, Act::Alter, a[0]),
        close | shutdown => on_fd(objects, Act::Close, a[0]),
        close_range => word(Act::Close, "<descriptors>"),
        dup2 | dup3 => on_fd(objects, Act::Dup, a[0]),
        fcntl if !LOCKS.contains(&(a[1] as i32)) => None,
        flock | fcntl => on_fd(objects, Act::Lock, a[0]),

        bind => Some((Act::Bind, objects.address(tracee, a[1], a[2])?)),
        connect => Some((Act::Connect, objects.address(tracee, a[1], a[2])?)),
        listen => on_fd(objects, Act::Listen, a[0]),
        accept | accept4 => on_fd(objects, Act::Accept, a[0]),

        nanosleep | clock_nanosleep | sched_yield => word(Act::Sleep, ""),
        // With no descriptors, these are how some languages sleep.
        select | pselect6 if a[0] as i32 == 0 => word(Act::Sleep, ""),
        poll | ppoll if a[1] == 0 => word(Act::Sleep, ""),
        poll | ppoll | select | pselect6 | epoll_wait | epoll_pwait | epoll_pwait2 | pause
        | rt_sigsuspend | rt_sigtimedwait => word(Act::Poll, ""),
        futex => match a[1] as i32 & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET => word(Act::Wait, ""),
            libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => word(Act::Wake, ""),
            _ => None,
        },
        gettimeofday | time => word(Act::Clock, WALL_CLOCK),
        clock_gettime => match a[0] as i32 {
            libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => word(Act::Clock, WALL_CLOCK),
            libc::CLOCK_PROCESS_CPUTIME_ID | libc::CLOCK_THREAD_CPUTIME_ID => None,
            _ => word(Act::Clock, STEADY_CLOCK),
        },

        fork | vfork => word(Act::Spawn, PROCESS),
        clone => word(Act::Spawn, spawning(a[0])),
        clone3 => word(Act::Spawn, spawning(*tracee.read_words(a[0], 1).first()?)),
        execve => Some((Act::Exec, objects.program(tracee, HERE, a[0])?)),
        execveat => Some((Act::Exec, objects.program(tracee, a[0], a[1])?)),
        exit => word(Act::Exit, THREAD),
        exit_group => word(Act::Exit, PROCESS),
        wait4 | waitid => word(Act::Reap, ""),
        kill | pidfd_send_signal => killing(a[1]),
        tgkill => killing(a[2]),
        // Every Rust program catches these two as it starts.
        rt_sigaction if matches!(a[0] as i32, libc::SIGSEGV | libc::SIGBUS) => None,
        rt_sigaction => Some((Act::Trap, signal(a[0] as i32)?)),
        setsid | setpgid => word(Act::Detach, ""),
        umask => word(Act::Configure, "<umask>"),
        prlimit64 => word(Act::Configure, "<resource limits>"),
        prctl => word(Act::Configure, "<parent-death signal>"),
        _ => None,
    }
}

/// Learns from a finished call what its socket stands for, and returns that if it is news.
pub(super) fn returning(
    objects: &mut Objects,
    tracee: Tracee,
    &Invocation { syscall: call, arguments: a }: &Invocation,
    result: i64,
) -> Option<Object> {
    use Syscall::*;
    if result < 0 && result != -i64::from(libc::EINPROGRESS) {
        return None;
    }
    let (fd, operand) = match call {
        bind | connect => (a[0], objects.address(tracee, a[1], a[2])?),
        accept | accept4 => (result as u64, objects.descriptor(tracee, a[0])?),
        // The port that the kernel picked. A connected socket already stands for its peer.
        getsockname if objects.descriptor(tracee, a[0])?.object?.kind == ObjectKind::Socket => {
            (a[0], objects.address(tracee, a[1], size_of::<libc::sockaddr_in6>() as u64)?)
        }
        socketpair => {
            let ends = *tracee.read_words(a[3], 1).first()?;
            let id = descriptor_link(tracee, ends >> 32)?;
            (ends, Operand::new(ObjectKind::Socket, id, SOCKET))
        }
        _ => return None,
    };
    if call != connect {
        objects.ports.extend(operand.address.map(|address| address.port()));
    }
    objects.name_socket(tracee, fd, operand.object.clone()?);
    operand.object
}

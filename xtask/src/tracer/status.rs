//! What `/proc` tells of a task's signals and descriptors.

use nix::libc;
use std::fs;
use steadfast_sys::trace::Tracee;

fn read(tracee: Tracee, file: &str) -> String {
    let bytes = fs::read(format!("/proc/{}/{file}", tracee.0)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn field(text: &str, name: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(text.lines().find_map(|line| line.strip_prefix(name))?.trim(), radix).ok()
}

/// Whether a signal that the task does not block waits for it.
pub(super) fn has_a_signal_pending(tracee: Tracee) -> bool {
    let status = read(tracee, "status");
    let set = |name| field(&status, name, 16).unwrap_or(0);
    (set("SigPnd:") | set("ShdPnd:")) & !set("SigBlk:") != 0
}

pub(super) fn has_a_handler(tracee: Tracee, signal: i32) -> bool {
    field(&read(tracee, "status"), "SigCgt:", 16).is_some_and(|set| set >> (signal - 1) & 1 == 1)
}

pub(super) fn blocks(tracee: Tracee, signal: i32) -> bool {
    field(&read(tracee, "status"), "SigBlk:", 16).is_some_and(|set| set >> (signal - 1) & 1 == 1)
}

pub(super) fn is_main_thread(tracee: Tracee) -> bool {
    field(&read(tracee, "status"), "Tgid:", 10) == Some(tracee.0.into())
}

pub(super) fn is_blocking(tracee: Tracee, fd: i32) -> bool {
    let flags = field(&read(tracee, &format!("fdinfo/{fd}")), "flags:", 8);
    flags.is_some_and(|flags| flags as i32 & libc::O_NONBLOCK == 0)
}

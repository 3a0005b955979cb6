//! The ways in which a program gets random bytes from the kernel.

use crate::model::RandomSource;
use nix::libc;
use nix::sys::stat::makedev;
use std::fs;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use steadfast_sys::trace::Syscall::{getrandom, pread64, read, readv};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

pub(super) const AT_RANDOM_BYTES: u32 = 16;

pub(super) fn filter() -> Filter {
    Filter::default().with(When::Always, &[getrandom, read, readv, pread64])
}

/// What `call` draws from, if anything. `is_first` says that the program has not drawn before.
pub(super) fn of(tracee: Tracee, call: &Invocation, is_first: bool) -> Option<RandomSource> {
    let a = &call.arguments;
    match call.syscall {
        getrandom => Some(match (a[1], a[2] as u32) {
            (16, libc::GRND_INSECURE) => RandomSource::HashKeys,
            (8, libc::GRND_NONBLOCK) if is_first => RandomSource::Malloc,
            _ => RandomSource::Getrandom,
        }),
        read | readv | pread64 => {
            // By the device's number, since the file may be inherited or have another name.
            let file = fs::metadata(format!("/proc/{}/fd/{}", tracee.0, a[0] as i32)).ok()?;
            let devices = [(8, RandomSource::DevRandom), (9, RandomSource::DevUrandom)];
            let is_it =
                |minor| file.file_type().is_char_device() && file.rdev() == makedev(1, minor);
            devices.into_iter().find_map(|(minor, source)| is_it(minor).then_some(source))
        }
        _ => None,
    }
}

/// Puts `bytes` in place of those that the kernel has just given to `call`.
pub(super) fn replace(tracee: Tracee, call: &Invocation, mut bytes: &[u8]) {
    let a = &call.arguments;
    let buffers = match call.syscall {
        getrandom => vec![a[0], a[1]],
        readv => tracee.read_words(a[1], 2 * a[2] as usize),
        _ => vec![a[1], a[2]],
    };
    for &[address, length] in buffers.as_chunks().0 {
        let part;
        (part, bytes) = bytes.split_at(bytes.len().min(length as usize));
        tracee.write(address, part);
    }
}

/// The value of `key` in the auxiliary vector that the process started with.
pub(super) fn auxiliary(tracee: Tracee, key: u64) -> Option<u64> {
    let vector = fs::read(format!("/proc/{}/auxv", tracee.0)).ok()?;
    let mut words = vector.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
    std::iter::from_fn(|| words.next().zip(words.next())).find(|it| it.0 == key).map(|it| it.1)
}

/// Since Linux 6.11 the vDSO has a `getrandom` that needs no system call. With its name spoilt in
/// a new program's own copy, the C library makes the call instead, and clock reads stay fast.
pub(super) fn hide_vdso_getrandom(tracee: Tracee) -> Option<()> {
    /// The names of the symbols come early in the image.
    const HEAD: usize = 4096;
    let start = auxiliary(tracee, libc::AT_SYSINFO_EHDR)?;
    let head = tracee.read(start, HEAD);
    // Only this way can code be written to.
    let memory = fs::File::options().write(true).open(format!("/proc/{}/mem", tracee.0)).ok()?;
    memchr::memmem::find_iter(&head, b"getrandom\0")
        .try_for_each(|at| memory.write_all_at(b"-", start + at as u64).ok())
}

//! Sees which environment variables a thread reads, with two hardware breakpoints.
//!
//! One is at the start of `getenv`, where the name is. The other is on the pointer `environ`, which
//! is the way to all variables: code outside `getenv` that touches it may read any.

use crate::tracer::image::images;
use std::ops::Range;
use steadfast_sys::trace::Tracee;

pub(super) struct Breakpoints {
    getenv: Range<u64>,
    environ: u64,
    libc: Range<u64>,
}

pub(super) enum Hit {
    /// `getenv` is asked for this one.
    Variable(String),
    /// `getenv` looks for the one that it was asked for.
    Search,
    /// Other code has the whole environment.
    Whole { by_libc: bool },
}

impl Breakpoints {
    /// `None` for a static program, which exports no symbols.
    pub(super) fn find(tracee: Tracee) -> Option<Breakpoints> {
        let images = images(tracee);
        let is_libc = |path: &str| path.contains("/libc.so") || path.contains("/libc-2.");
        let libc = images.iter().find(|image| is_libc(&image.path))?;
        // A program that is not position-independent has the pointer in its own data.
        let environ = images.first()?.symbol("__environ").or_else(|| libc.symbol("__environ"))?;
        let getenv = libc.symbol("getenv")?;
        Some(Breakpoints { getenv, environ: environ.start, libc: libc.range.clone() })
    }

    /// False if the machine has no hardware breakpoints to give.
    pub(super) fn set(&self, tracee: Tracee) -> bool {
        tracee.set_breakpoints(self.getenv.start, self.environ)
    }

    pub(super) fn hit(&self, tracee: Tracee) -> Hit {
        const UNKNOWN: Hit = Hit::Whole { by_libc: false };
        match tracee.registers() {
            Some(at) if at.pc == self.getenv.start => {
                tracee.read_string(at.parameter).map_or(UNKNOWN, Hit::Variable)
            }
            Some(at) if self.getenv.contains(&at.pc) => Hit::Search,
            Some(at) => Hit::Whole { by_libc: self.libc.contains(&at.pc) },
            None => UNKNOWN,
        }
    }
}

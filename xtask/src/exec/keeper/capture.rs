//! Keeping the two ends of any amount of output.

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};

pub(super) struct Capture {
    pipe: Option<PipeReader>,
    kept: Ends,
}

impl Capture {
    pub(super) fn new(keep: usize) -> io::Result<(Capture, PipeWriter)> {
        let (pipe, writer) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok((Capture { pipe: Some(pipe), kept: Ends { keep, bytes: Vec::new(), cut: 0 } }, writer))
    }

    pub(super) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    /// Reads once, so that endless output cannot keep the caller from its deadline.
    pub(super) fn pump(&mut self) -> bool {
        let mut buffer = [0; 1 << 16];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(0)) => self.pipe = None,
            Some(Ok(length)) => {
                self.kept.push(&buffer[..length]);
                return true;
            }
            _ => {}
        }
        false
    }

    pub(super) fn finish(mut self) -> String {
        /// A pipe holds at most 1 MiB; more than that comes from a process that escaped.
        const MOST_READS: usize = 256;
        (0..MOST_READS).take_while(|_| self.pump()).for_each(drop);
        self.kept.into_text()
    }
}

struct Ends {
    keep: usize,
    bytes: Vec<u8>,
    cut: usize,
}

impl Ends {
    fn push(&mut self, more: &[u8]) {
        self.bytes.extend_from_slice(more);
        if self.bytes.len() > 4 * self.keep {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let middle = self.keep.min(self.bytes.len())..self.bytes.len().saturating_sub(self.keep);
        if !middle.is_empty() {
            self.cut += self.bytes.drain(middle).len();
        }
    }

    fn into_text(mut self) -> String {
        self.trim();
        if self.cut > 0 {
            let note = format!("\n[{} bytes cut]\n", self.cut);
            self.bytes.splice(self.keep..self.keep, note.bytes());
        }
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

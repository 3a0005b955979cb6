//! Short reads and writes, on pipes and stream sockets. Files and datagrams never have them.

use crate::model::{Act, Call};
use crate::tracer::interceptors::transfers::flags;
use crate::tracer::objects::{PIPE, SOCKET};
use crate::tracer::status;
use crate::tracer::tree::Open;
use nix::libc;
use steadfast_sys::trace::Syscall::{
    epoll_ctl, read, readv, recvfrom, recvmsg, sendmsg, sendto, write, writev,
};
use steadfast_sys::trace::{Filter, Invocation, Tracee, When};

/// Where the transfers with one buffer have its length.
const LENGTH: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stream {
    Pipe,
    Unix,
    Tcp,
}

impl Stream {
    /// No stream has a smaller [`Stream::piece`].
    pub(super) const LEAST_PIECE: u64 = Stream::Tcp.piece();

    /// The most that always passes in one piece, however Linux is set up.
    pub(super) const fn piece(self) -> u64 {
        match self {
            // Also all that a new pipe may hold once its user is over `fs.pipe-user-pages-soft`.
            Stream::Pipe => libc::PIPE_BUF as u64,
            // Half of the smallest send buffer, less the kernel's 64 bytes.
            Stream::Unix => 2240,
            // The default segment of RFC 9293.
            Stream::Tcp => 536,
        }
    }
}

pub(super) fn filter() -> Filter {
    let calls = [read, readv, recvfrom, recvmsg, write, writev, sendto, sendmsg, epoll_ctl];
    Filter::default().with(When::Always, &calls)
}

#[derive(Default)]
pub(super) struct Streams {
    /// An event loop with such triggers takes a short write for a full buffer, and waits for an
    /// event that only a buffer that really was full would bring.
    has_edge_triggers: bool,
}

impl Streams {
    pub(super) fn note(&mut self, tracee: Tracee, call: &Invocation) {
        if call.syscall == epoll_ctl && !self.has_edge_triggers {
            let events = tracee.read_words(call.arguments[3], 1);
            self.has_edge_triggers = events.iter().any(|&it| it as i32 & libc::EPOLLET != 0);
        }
    }

    /// What the call moves bytes on, if it may move fewer than it could.
    pub(super) fn stream(&self, tracee: Tracee, call: &Invocation, step: &Call) -> Option<Stream> {
        let (fd, flags) = (call.arguments[0] as i32, flags(call));
        let is_whole = flags & (libc::MSG_WAITALL | libc::MSG_PEEK | libc::MSG_OOB) != 0;
        let is_small = matches!(call.syscall, read | recvfrom | write | sendto)
            && call.arguments[LENGTH] <= Stream::LEAST_PIECE;
        let stream = match step.target.as_str() {
            _ if is_whole || is_small => return None,
            PIPE => Stream::Pipe,
            SOCKET if tracee.has_tcp_socket(fd) => Stream::Tcp,
            SOCKET if tracee.has_stream_socket(fd) => Stream::Unix,
            _ => return None,
        };
        // A reader that does not block rightly takes a short read for an empty buffer.
        let needs_to_block = step.act == Act::Read || self.has_edge_triggers;
        let blocks = || flags & libc::MSG_DONTWAIT == 0 && status::is_blocking(tracee, fd);
        (!needs_to_block || blocks()).then_some(stream)
    }
}

/// A transfer that has been made to ask for less.
pub(super) struct Cut {
    pub piece: u64,
    pub asked: u64,
    /// The address of its list of buffers, if it has one, and what that held.
    vector: Option<(u64, Vec<u64>)>,
}

impl Cut {
    /// Lowers the length of the call that the task is about to make, if it is over one piece.
    pub(super) fn make(tracee: Tracee, open: &mut Open, stream: Stream) -> Option<Cut> {
        let (a, piece) = (open.call.arguments, stream.piece());
        let (address, count) = match open.call.syscall {
            readv | writev => (a[1], a[2]),
            recvmsg | sendmsg => {
                let [_, _, buffers, count] = *tracee.read_words(a[1], 4).first_chunk()?;
                (buffers, count)
            }
            read | recvfrom | write | sendto if a[LENGTH] > piece => {
                tracee.set_argument(LENGTH, piece);
                // So that nothing takes it for half a transfer, or its restart for another call.
                open.call.arguments[LENGTH] = piece;
                open.resumes_as = open.call;
                return Some(Cut { piece, asked: a[LENGTH], vector: None });
            }
            _ => return None,
        };
        let whole = tracee.read_words(address, 2 * count.min(libc::UIO_MAXIOV as u64) as usize);
        let (mut cut, mut asked) = (whole.clone(), 0_u64);
        for [_, length] in cut.as_chunks_mut().0 {
            let room = piece.saturating_sub(asked);
            asked = asked.saturating_add(*length);
            *length = room.min(*length);
        }
        let is_cut = asked > piece && write_words(tracee, address, &cut);
        is_cut.then_some(Cut { piece, asked, vector: Some((address, whole)) })
    }

    pub(super) fn undo(&self, tracee: Tracee) {
        match &self.vector {
            Some((address, whole)) => drop(write_words(tracee, *address, whole)),
            None => tracee.set_argument(LENGTH, self.asked),
        }
    }
}

fn write_words(tracee: Tracee, address: u64, words: &[u64]) -> bool {
    tracee.write(address, &words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>())
}

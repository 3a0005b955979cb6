//! The messages between the runner and its forks, which are all one build of one program.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::outcome::{Outcome, Verdict};

/// Asks a keeper to run the test at this place in the schedule.
pub(super) fn send_order(mut socket: &UnixStream, index: usize) -> io::Result<()> {
    socket.write_all(&index.to_ne_bytes())
}

pub(super) fn read_order(mut socket: &UnixStream) -> Option<usize> {
    let mut index = [0; size_of::<usize>()];
    socket.read_exact(&mut index).ok().map(|()| usize::from_ne_bytes(index))
}

pub(super) enum Reply {
    Slow(String),
    Done(Outcome),
}

impl Reply {
    pub(super) fn send(&self, socket: &UnixStream) -> io::Result<()> {
        match self {
            // No verdict is empty.
            Self::Slow(picture) => send(socket, [b"", b"", picture.as_bytes(), b""]),
            Self::Done(Outcome { verdict, output, warning, time }) => {
                let nanos = (time.as_nanos() as u64).to_ne_bytes();
                send(socket, [&verdict.encode(), output, warning.as_bytes(), &nanos])
            }
        }
    }

    pub(super) fn read(socket: &mut impl Read) -> io::Result<Self> {
        let [verdict, output, text, nanos] = read(socket)?;
        let text = String::from_utf8_lossy(&text).into_owned();
        let Some(verdict) = Verdict::decode(&verdict) else { return Ok(Self::Slow(text)) };
        let time = Duration::from_nanos(u64::from_ne_bytes(nanos.try_into().unwrap_or_default()));
        Ok(Self::Done(Outcome { verdict, output, warning: text, time }))
    }
}

/// Sends each field after its length, all in one write.
pub(crate) fn send<const N: usize>(mut socket: &UnixStream, fields: [&[u8]; N]) -> io::Result<()> {
    let mut message = Vec::with_capacity(64);
    for field in fields {
        message.extend_from_slice(&field.len().to_ne_bytes());
        message.extend_from_slice(field);
    }
    socket.write_all(&message)
}

pub(crate) fn read<const N: usize>(socket: &mut impl Read) -> io::Result<[Vec<u8>; N]> {
    let mut fields = [const { Vec::new() }; N];
    for field in &mut fields {
        let mut length = [0; size_of::<usize>()];
        socket.read_exact(&mut length)?;
        *field = vec![0; usize::from_ne_bytes(length)];
        socket.read_exact(field)?;
    }
    Ok(fields)
}

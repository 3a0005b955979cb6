//! A loopback port for the proxy variables to point at.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::thread;
use std::time::Duration;

/// What a company's proxy says when asked for a server on the client's own machine.
const REFUSAL: &[u8] =
    b"HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\nContent-Length: 19\r\n\r\n\
    flake-hunt's proxy\n";

/// How long a client gets to say its request.
const PATIENCE: Duration = Duration::from_millis(200);

/// Starts a proxy that forwards nothing and lasts as long as this process, and gives its URL.
pub(super) fn start() -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = client.set_read_timeout(Some(PATIENCE));
            let _ = client.read(&mut [0; 1 << 14]);
            let _ = client.write_all(REFUSAL);
        }
    });
    Ok(url)
}

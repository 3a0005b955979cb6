//! Start, ready and stop of a small server, against the loop that projects write by hand.

#[path = "../../fixtures/tests/it/server/toy/client.rs"]
mod toy;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;
use steadfast_fixtures::Launch;
use steadfast_tests::bench::{medians, row, time};

const TOY: &str = env!("CARGO_BIN_EXE_toy-server");

fn by_hand(pause: Duration) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new(TOY);
    command.env("TOY_LISTEN", address.to_string()).stdout(Stdio::null());
    let mut server = command.spawn().unwrap();
    while toy::get(&format!("http://{address}/")).is_err() {
        std::thread::sleep(pause);
    }
    kill(Pid::from_raw(server.id().cast_signed()), Signal::SIGTERM).unwrap();
    while server.try_wait().unwrap().is_none() {
        std::thread::sleep(pause);
    }
}

fn main() {
    steadfast_tests::bench::only_under_cargo_bench();
    let launch = Launch::new([TOY]).env("TOY_LISTEN", "127.0.0.1:$PORT");
    let [ours, polled, spun] = medians(
        41,
        [
            &mut || time(|| launch.start().stop().assert_ok()),
            &mut || time(|| by_hand(Duration::from_millis(50))),
            &mut || time(|| by_hand(Duration::ZERO)),
        ],
    );
    let work = "start, ready and stop of a small server";
    row(work, ours, "the same with 50 ms polling", polled);
    row(work, ours, "a busy loop, no checks (limit)", spun);
}

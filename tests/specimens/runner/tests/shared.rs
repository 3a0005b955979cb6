//! Tests of the server that `launch.json` describes. Each notes which process served it.
#[macro_use]
extern crate steadfast;
steadfast::main!();

use std::net::TcpStream;

use steadfast::{Launch, SharedServer};

fn server() -> SharedServer {
    SharedServer::of(&Launch::from_file("launch.json"))
}

#[rstest::rstest]
fn uses(#[values(1, 2, 3)] n: u32) {
    ask(n);
}

/// Only libtest can call this one, so its process is no fork.
#[tokio::test]
async fn uses_it_from_tokio() {
    ask(4);
}

fn ask(n: u32) {
    let server = server();
    assert_eq!(server.url("/x"), format!("http://127.0.0.1:{}/x", server.port()));
    assert!(server.log().contains("starting"));
    TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    std::fs::write(format!("served-{n}"), server.pid().to_string()).unwrap();
}

#[test]
fn needs_none() {}

#[test]
#[ignore]
fn kills_it() {
    let pid = server().pid();
    unsafe { libc::kill(pid as i32, libc::SIGKILL) };
    steadfast::wait_for("its death", || std::panic::catch_unwind(server).err());
}

#[test]
#[ignore]
fn hangs_with_it() {
    std::fs::write(std::env::var("READY").unwrap(), format!("{}\n", server().pid())).unwrap();
    std::thread::sleep(std::time::Duration::MAX);
}

#[rstest::rstest]
#[ignore]
fn from_a_sandbox(#[values(5, 6, 7)] n: u32) {
    let sandbox = steadfast::Sandbox::new();
    sandbox.script("serve", "echo up; exec sleep 1234");
    let server = SharedServer::of(&sandbox.launch(["./serve"]).ready_log("up"));
    drop(sandbox);
    let directory = std::fs::read_link(format!("/proc/{}/cwd", server.pid())).unwrap();
    assert!(directory == server.directory() && directory.join("serve").exists());
    std::fs::write(format!("served-{n}"), directory.to_str().unwrap()).unwrap();
}

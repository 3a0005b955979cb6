//! The terminal that closed.
//!
//! A program runs five children, each in a process group of its own. However it is ended, they
//! must end with it, and its teardown must be safe when it is called twice at once.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, Once};
use std::time::Duration;
use steadfast_fixtures::{
    Ending, Member, Process, Sandbox, Signal, Teardown, TeardownTable, assert_fails_with, together,
    wait_for,
};

const ROOM: &str = r#"#!/usr/bin/env bash
teardown() { trap '' INT TERM HUP; kill -KILL $(jobs -p); wait; exit 0; }
trap teardown INT TERM HUP
set -m
for seat in 1 2 3 4 5; do sleep 600 & done
set +m
wait
"#;
const HANDLERS: &str = "trap teardown INT TERM HUP";

fn seated(process: &Process) -> bool {
    process.descendants().iter().filter(|child| child.name() == "sleep").count() == 5
}

fn table(handlers: &str, endings: impl IntoIterator<Item = Ending>) -> TeardownTable {
    Teardown::of(|sandbox| {
        sandbox.command(sandbox.script("room", ROOM.replace(HANDLERS, handlers)))
    })
    .ready_when(seated)
    .linger(Duration::from_millis(50))
    .run(endings)
}

#[test]
fn the_naive_clean_up_by_process_group_leaves_all_five() {
    let sandbox = Sandbox::new();
    let room = sandbox.script("room", ROOM);
    let process = sandbox.spawn(sandbox.command(sandbox.ablate(room, HANDLERS, "")));
    wait_for("five children", || seated(&process).then_some(()));
    let children = process.descendants();
    process.signal_group(Signal::HUP);
    process.wait();
    let alive = || children.iter().filter(|child| child.is_alive()).count();
    assert_fails_with("5 still run", || assert!(alive() == 0, "{} still run", alive()));
    drop(process);
    assert_eq!(alive(), 0);
}

#[test]
fn handlers_close_every_ending_but_sigkill_and_the_fixture_closes_that() {
    let table = table(HANDLERS, Ending::all());
    table.assert_no_orphans_except([Signal::KILL]);
    let counts = table.rows().iter().map(|row| (row.reaped().len(), row.orphans().len()));
    let (clean, open) = ((5, 0), (0, 5));
    assert!(counts.eq([clean, clean, clean, clean, clean, clean, open, open, clean]), "{table}");
    assert!(!table.rows().iter().flat_map(|row| row.orphans()).any(Member::is_alive));
}

#[test]
fn the_table_names_the_ending_whose_handler_is_removed() {
    let table = table("trap teardown INT TERM", [Signal::TERM.into(), Ending::TerminalClosed]);
    let check = || table.assert_no_orphans_except([Signal::KILL]);
    let message = assert_fails_with("terminal closed left 5 orphans", check);
    assert!(message.contains("`sleep 600`") && !message.contains("SIGTERM"), "{message}");
}

/// The program's own teardown, with or without its guard.
struct Room {
    children: Mutex<Vec<std::sync::Arc<Process>>>,
    guard: Option<Once>,
    closed: AtomicBool,
    kills: AtomicUsize,
}

impl Room {
    fn open(sandbox: &Sandbox, guard: Option<Once>) -> Self {
        let children = (0..5).map(|_| sandbox.spawn(sandbox.command("sleep").arg("600")).into());
        Self {
            children: Mutex::new(children.collect()),
            guard,
            closed: false.into(),
            kills: 0.into(),
        }
    }

    fn close(&self) {
        let teardown = || {
            let children = self.children.lock().unwrap().clone();
            for child in children {
                self.kills.fetch_add(1, SeqCst);
                // Holds the window open, so that a second caller falls into it.
                std::thread::sleep(Duration::from_millis(20));
                child.signal(Signal::KILL);
                child.wait();
            }
            self.children.lock().unwrap().clear();
            self.closed.store(true, SeqCst);
        };
        match &self.guard {
            Some(once) => once.call_once(teardown),
            None => teardown(),
        }
    }
}

fn each_child_is_killed_once(room: &Room) {
    together(16, |_| room.close());
    let kills = room.kills.load(SeqCst);
    assert!(kills == 5, "5 children were killed {kills} times");
}

#[test]
fn a_flag_does_not_notice_that_the_guard_is_gone() {
    let room = Room::open(&Sandbox::new(), None);
    together(2, |_| room.close());
    assert!(room.closed.load(SeqCst));
}

#[test]
fn sixteen_callers_kill_each_child_once() {
    each_child_is_killed_once(&Room::open(&Sandbox::new(), Some(Once::new())));
}

#[test]
fn sixteen_callers_notice_that_the_guard_is_gone() {
    let room = Room::open(&Sandbox::new(), None);
    assert_fails_with("5 children were killed", || each_child_is_killed_once(&room));
}

//! Five real incidents. Each has three legs: the naive test fails under the trigger, the test
//! written with the fixtures passes under it, and still fails once the behaviour is removed.

mod closed_terminal;
mod early_pidfile;
mod outside;
mod self_reaping_child;
mod unstopped_server;
mod vanished_commit;

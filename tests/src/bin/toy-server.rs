//! The small HTTP server that the tests and the benchmark of servers start.

#[path = "../../../fixtures/tests/it/server/toy/server.rs"]
mod toy;

fn main() {
    toy::serve_if_asked();
}

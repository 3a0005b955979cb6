//! `cargo steadfast`.

fn main() -> std::process::ExitCode {
    cargo_steadfast::main()
}

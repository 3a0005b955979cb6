//! The command line under test, built the way another project's own xtask builds it.

fn main() -> std::process::ExitCode {
    cargo_steadfast::main()
}

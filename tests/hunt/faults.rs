//! Rare results of system calls reach a test only where Linux can give them, and the call is named.

use serde_json::Value;
use steadfast_tests::hunt::assert_has;
use steadfast_tests::hunter;

const SPECIMEN: &str = include_str!("../specimens/hunt/tests/faults.rs");

/// The number of the specimen's line that is marked with `name`.
fn marked(name: &str) -> usize {
    let mark = format!("// {}", name.trim_start_matches("fragile::"));
    SPECIMEN.lines().position(|line| line.ends_with(&mark)).unwrap() + 1
}

#[test]
fn each_fault_is_found_at_its_line_and_no_sound_test_is_blamed() {
    // While this holds the port on one address, the kernel gives it to nobody who asks for any.
    let reserved = std::net::TcpListener::bind("127.0.0.3:0").unwrap();
    let port = reserved.local_addr().unwrap().port();
    let hunter = hunter!();
    hunter.sandbox.set_env("FIXED_PORT", port.to_string());
    let words = "--test faults --only io,network --without proxy --without tmpdir-other-filesystem";
    let hunted = hunter.hunt(hunter.on_specimen("hunt", words));

    for (name, severity, trigger) in [
        ("fragile::short_reads", "error", "a short read: `read` on a pipe at tests/faults.rs:"),
        ("fragile::short_writes", "error", "a short write: `writev` on a pipe"),
        ("fragile::eintr", "note", "is interrupted (EINTR) by a stop"),
        ("handler::eintr", "error", "is interrupted (EINTR) by SIGWINCH"),
        ("fragile::directory_order", "error", "directory listing (`read_dir`)"),
        ("fragile::port_taken", "error", &format!("port {port} is already taken")),
    ] {
        let finding = hunted.finding(name);
        assert_has(&finding["trigger"], trigger);
        assert_eq!(finding["severity"], severity, "{name}");
        assert_eq!(finding["origin"]["source"]["line"], marked(name), "{name}");
        let (code, printed) = hunter.paste(&finding["replay"]);
        assert!(code == Some(1) && printed.contains("failed again"), "{printed}");
    }
    let at = &hunted.finding("short_reads")["recipe"]["with"][1]["fault"]["at"];
    assert_eq!((&at["first"]["occurrence"], &at["onwards"]), (&2.into(), &false.into()));

    let names = hunted.tests().iter().filter_map(|test| test["name"].as_str());
    names.filter(|name| name.starts_with("sound::")).for_each(|name| hunted.assert_sound(name));
    let ruled_out = &hunted.test("lists_only_to_remove")["ruled_out"];
    assert!(ruled_out.as_array().unwrap().contains(&Value::from("io")), "{ruled_out}");
}

#[test]
fn a_test_that_needs_an_order_that_this_file_system_lacks_is_not_called_broken() {
    // Neither the order of their making nor a hash gives these twenty names sorted.
    let script = r#"cd "$(mktemp -d)"; touch $(seq 20 29) $(seq 10 19); [ "$(ls -U)" = "$(ls)" ]"#;
    let hunter = hunter!();
    let hunted = hunter.hunt(hunter.on_command("--only io", &["sh", "-c", script]));
    hunted.assert_verdict("", "flaky");
    assert_has(&hunted.finding("")["trigger"], "this file system's order");
}

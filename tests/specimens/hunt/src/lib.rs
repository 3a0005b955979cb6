//! What the planted tests share.

use std::io::Read;
use std::process::{Command, Stdio};

/// What `script` prints, trimmed. `$T` is a new directory in `TMPDIR`.
pub fn sh(script: &str) -> String {
    let script = format!(r#"T=$(mktemp -d); ({script}); rm -rf "$T""#);
    let mut child =
        Command::new("sh").args(["-c", &script]).stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = String::new();
    child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    let _ = child.wait();
    printed.trim().to_owned()
}

/// One test for each row: its name, a script, and what that must print.
#[macro_export]
macro_rules! scripts {
    ($($name:ident: $script:expr => $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!($crate::sh(&$script), $expected);
        }
    )*};
}

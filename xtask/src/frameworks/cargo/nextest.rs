//! The variables that cargo-nextest gives a test, for the tests of an archive.

use super::strings;
use crate::frameworks::Target;
use crate::model::NotTried;
use std::ffi::OsString;
use std::path::Path;

/// What nextest says in the first attempt of a plain run that has one test at a time.
const PLAIN_RUN: [(&str, &str); 12] = [
    ("NEXTEST", "1"),
    ("NEXTEST_RUN_MODE", "test"),
    ("NEXTEST_EXECUTION_MODE", "process-per-test"),
    ("NEXTEST_TEST_PHASE", "run"),
    ("NEXTEST_ATTEMPT", "1"),
    ("NEXTEST_TOTAL_ATTEMPTS", "1"),
    ("NEXTEST_STRESS_CURRENT", "none"),
    ("NEXTEST_STRESS_TOTAL", "none"),
    ("NEXTEST_TEST_GROUP", "@global"),
    ("NEXTEST_TEST_GROUP_SLOT", "none"),
    ("NEXTEST_TEST_GLOBAL_SLOT", "0"),
    ("NEXTEST_TEST_THREADS", "1"),
];

/// A test that reads one of these counts on having its process to itself.
const OF_ONE_TEST: [&str; 5] = [
    "NEXTEST_EXECUTION_MODE",
    "NEXTEST_TEST_NAME",
    "NEXTEST_ATTEMPT_ID",
    "NEXTEST_TEST_GLOBAL_SLOT",
    "NEXTEST_TEST_GROUP_SLOT",
];

/// How nextest would know a binary of an archive.
#[derive(Clone, Debug)]
pub(in crate::frameworks) struct Nextest {
    run_id: String,
    binary_id: String,
    /// The variable by which the binary counts on a process for each test, if it does.
    relies_on: Option<&'static str>,
}

/// A random UUID.
pub(super) fn run_id() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

impl Nextest {
    pub(super) fn new(run_id: &str, binary_id: &str, program: &Path) -> Nextest {
        let relies_on = strings::first_mentioned(program, &OF_ONE_TEST);
        Nextest { run_id: run_id.to_owned(), binary_id: binary_id.to_owned(), relies_on }
    }

    /// What nextest gives every test of a binary to which cargo gives `from_cargo`.
    pub(super) fn env(
        &self,
        workspace: &Path,
        from_cargo: &[(OsString, OsString)],
    ) -> Vec<(OsString, OsString)> {
        let profile = std::env::var("NEXTEST_PROFILE").unwrap_or_else(|_| "default".to_owned());
        let own = [
            ("NEXTEST_PROFILE", &*profile),
            ("NEXTEST_RUN_ID", &self.run_id),
            ("NEXTEST_BINARY_ID", &self.binary_id),
        ];
        let texts = PLAIN_RUN.into_iter().chain(own);
        let mut env: Vec<_> = texts.map(|(name, value)| (name.into(), value.into())).collect();
        env.push(("NEXTEST_WORKSPACE_ROOT".into(), workspace.into()));
        for (name, value) in from_cargo {
            let name = name.to_string_lossy();
            let copies = match name.strip_prefix("CARGO_BIN_EXE_") {
                Some(program) => {
                    vec![
                        format!("BIN_EXE_{program}"),
                        format!("BIN_EXE_{}", program.replace('-', "_")),
                    ]
                }
                None if name.starts_with("LD_") => vec![name.into_owned()],
                None => continue,
            };
            env.extend(copies.iter().map(|copy| (format!("NEXTEST_{copy}").into(), value.clone())));
        }
        env
    }

    /// What it adds for one test.
    pub(in crate::frameworks) fn env_of(&self, test: &str) -> [(&'static str, String); 2] {
        let attempt = format!("{}:{}${test}", self.run_id, self.binary_id);
        [("NEXTEST_TEST_NAME", test.to_owned()), ("NEXTEST_ATTEMPT_ID", attempt)]
    }

    pub(in crate::frameworks) fn needs_process_per_test(&self) -> bool {
        self.relies_on.is_some()
    }
}

/// Says so if the tests of `target` are kept from sharing a process.
pub(super) fn not_tried(target: &Target) -> Option<NotTried> {
    let Nextest { binary_id, relies_on, .. } = target.nextest.as_ref()?;
    Some(NotTried {
        what: format!("several tests of `{binary_id}` in one process"),
        stage: None,
        reason: format!("it reads {}, so it counts on a process for each test", (*relies_on)?),
    })
}

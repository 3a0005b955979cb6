//! The JSON report, format 1.
//!
//! Users store these files, so every name here is a promise: add fields with a default, and never
//! rename or remove one.

use super::{Evidence, Excerpt, Log, Origin};
use super::{Family, InterruptSignal, Protection, Provocation};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

/// The version of the format that this release writes.
pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub format: u32,
    /// The release that wrote it.
    pub version: String,
    pub source: Source,
    /// What was checked out, where the project is in a git repository.
    pub commit: Option<String>,
    pub seed: u64,
    /// The part of the suite that was hunted, unless it was all of it.
    pub shard: Option<Shard>,
    /// Whether every test of the workspace was selected, before any sharding.
    #[serde(default)]
    pub whole_suite: bool,
    /// A digest of what was asked for, by which `--resume` finds the hunt to go on from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// What `--from` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Log>,
    pub ending: Ending,
    pub seconds: f64,
    /// About how long a hunt needs in order to take every test through the plan, where it has not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds_needed: Option<f64>,
    /// The strongest that the machine had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protection: Option<Protection>,
    /// What a test must have been through to be called steady.
    pub plan: Vec<StageId>,
    pub conditions: Vec<ConditionUse>,
    /// Whatever `cargo test` would have run, or this hunt would have tried, and was left out.
    pub not_tried: Vec<NotTried>,
    pub tests: Vec<Test>,
}

/// Where the tests come from, so that they can be built and run again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Source {
    Cargo {
        workspace: PathBuf,
        /// The flags of `cargo test` that chose packages, features and the profile. A manifest
        /// among them is relative to `workspace`.
        build_flags: Vec<String>,
        /// Where cargo was started, which chooses its config: relative to `workspace` if it is
        /// inside, so that it is empty for the root.
        #[serde(default, skip_serializing_if = "is_root")]
        started_in: PathBuf,
    },
    Command {
        directory: PathBuf,
        command: Vec<String>,
    },
}

fn is_root(inside: &std::path::Path) -> bool {
    inside.as_os_str().is_empty()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// From 1.
    pub index: u32,
    pub of: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    /// Progress that was saved on the way: the hunt still runs, or was killed.
    Running,
    Interrupted,
    BudgetSpent,
    PlanDone,
    /// Each failure of the log has its cause.
    LogMatched,
}

/// One step of the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StageId {
    /// The test alone, as things are.
    Baseline,
    /// Every condition at least once.
    Conditions,
    /// With the other tests of its binary, and with a copy of itself.
    Company,
    Leaks,
    /// Plain reruns, for failures by chance.
    Reruns,
    /// Seeds and edge values in place of random bytes.
    Random,
    /// Other dates and times, and a wall clock that is coarse or steps back.
    Clock,
    /// Pauses at system calls.
    Timing,
    /// Pauses at accesses to memory.
    Memory,
    /// Every two conditions together, and each without each other. It comes after the plan, which
    /// has it only in older reports.
    Pairs,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ConditionUse {
    pub name: String,
    pub family: Family,
    pub trigger: String,
    /// Why it was left out. Otherwise every test that got through `conditions` has met it.
    pub not_tried: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NotTried {
    pub what: String,
    /// The stage that it belongs to, if it belongs to one.
    pub stage: Option<StageId>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TargetKind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
    /// The doctests of a library.
    Doc,
    Command,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Test {
    /// Like a finding's id. It is how a broken test is accepted.
    pub id: String,
    pub package: String,
    pub target_kind: TargetKind,
    pub target: String,
    pub name: String,
    /// A digest of the programs that it ran. `--resume` keeps its results only while that holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// Under `--since`, it was neither added nor edited, so the hunt is whole without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    pub verdict: Verdict,
    pub runs: u64,
    /// How long a passing run takes.
    pub baseline_ms: Option<f64>,
    pub tried: BTreeSet<StageId>,
    /// The stages that have gone beyond the plan with it, and tried all that they know.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub thorough: BTreeSet<StageId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_tried: Vec<NotTried>,
    /// The conditions, or whole families of them, that a recorded run shows it cannot depend on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ruled_out: Vec<String>,
    /// What every run of it needs in order to pass at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<Provocation>,
    /// The protection that it ran under, where it fails under the machine's strongest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protection: Option<Protection>,
    /// Each distinct way in which it failed, whether or not that was confirmed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<DistinctFailure>,
    /// The project's reason for living with it, when it is broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// It always fails.
    Broken,
    /// It has a finding that is an error.
    Flaky,
    /// The hunt ended before the test had been through the plan.
    Incomplete,
    Steady,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// The panic's message, or else how the run ended.
    pub message: String,
    pub location: Option<Location>,
    /// The line of the test's own function that led there, when `location` is somewhere else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_line: Option<Location>,
    /// Under `--from`, whether this is the failure that the log shows for the test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matches_log: Option<bool>,
    /// What the run printed, verbatim, with the middle cut out of anything over 16 KiB.
    pub output: String,
    /// The source around each of its places that is in the project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excerpts: Vec<Excerpt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Location {
    /// As the compiler wrote it: relative to the workspace for the project's own files.
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DistinctFailure {
    #[serde(flatten)]
    pub failure: Failure,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// Made from the test's name and the cause, so it is the same in every hunt.
    pub id: String,
    pub kind: Kind,
    pub severity: Severity,
    pub trigger: String,
    #[serde(flatten)]
    pub failure: Failure,
    pub first_failed_run: u64,
    pub with_trigger: Counts,
    pub without_trigger: Counts,
    /// For a failure by chance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// For a race.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub race: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    pub fix: String,
    /// A command for a POSIX shell. It names the report, so it is made anew whenever that is saved.
    pub replay: String,
    /// A line that shows the failure without flake-hunt, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    pub recipe: Recipe,
    /// The project's reason for living with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Environment,
    Order,
    Concurrency,
    Timing,
    Leak,
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Severity {
    Error,
    Note,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub failed: u64,
    pub runs: u64,
}

/// A share of runs, with its 95% Wilson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rate {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

/// The two kinds of run that a finding compares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub with: Vec<Provocation>,
    pub without: Vec<Provocation>,
    /// After how long a run with the trigger was taken for a hang.
    pub limit_ms: u64,
}

impl Report {
    /// Every finding, with its test.
    pub(crate) fn findings(&self) -> impl Iterator<Item = (&Test, &Finding)> {
        self.tests.iter().flat_map(|test| test.findings.iter().map(move |finding| (test, finding)))
    }

    /// Whether the exit status is 1.
    pub(crate) fn needs_fixing(&self) -> bool {
        self.tests.iter().any(Test::needs_fixing)
    }
}

impl Test {
    pub(crate) fn needs_fixing(&self) -> bool {
        (self.verdict == Verdict::Broken && self.accepted.is_none())
            || self.findings.iter().any(Finding::needs_fixing)
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let says_where = matches!(self.target_kind, TargetKind::Command | TargetKind::Doc);
        if says_where || self.name == self.target {
            f.write_str(&self.name)
        } else {
            write!(f, "{} {}", self.target, self.name)
        }
    }
}

impl Failure {
    /// The lines that a reader is pointed to.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Location> {
        self.test_line.iter().chain(&self.location)
    }
}

impl Finding {
    /// For a race, the pause that matters.
    pub(crate) fn pause(&self) -> Option<&super::Pause> {
        self.recipe.with.iter().find_map(|provocation| match provocation {
            Provocation::Pause(pause) => Some(&**pause),
            _ => None,
        })
    }

    /// Whether the time makes the difference.
    pub(crate) fn has_clock(&self) -> bool {
        self.recipe.with.iter().any(|it| it.clock().is_some() && !self.recipe.without.contains(it))
    }

    pub(crate) fn needs_fixing(&self) -> bool {
        self.severity == Severity::Error && self.accepted.is_none()
    }
}

impl Counts {
    pub(crate) fn add(&mut self, failed: bool) {
        self.runs += 1;
        self.failed += u64::from(failed);
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.failed, self.runs)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// People read the same word as the JSON has.
macro_rules! display_as_stored {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_stored!(Family, InterruptSignal, Kind, Severity, StageId, TargetKind, Verdict);

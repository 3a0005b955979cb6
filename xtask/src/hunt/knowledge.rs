//! All that a hunt has learned. The stages read and add to it; the report is a snapshot of it.

use super::sources::Sources;
use super::test::TestState;
use super::{Cost, Health, Options, TestId, Tier};
use crate::conditions::Choice;
use crate::frameworks::{Suite, Target};
use crate::model::{NotTried, Protection, Provocation, Report, StageId, TestIndex};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// One failure that comes only when runs overlap can be bad luck. After this many, the test most
/// likely relies on `#[serial]`, a mutex or a fixed port.
const VANISHED_UNTIL_ALONE: u32 = 2;

/// With this many such tests, it is something that they share, such as a `Once` that builds helpers.
const TESTS_UNTIL_ALL_ALONE: u32 = 3;

pub(crate) struct Knowledge {
    pub options: Options,
    pub chosen: Choice,
    /// Those that work on this machine, strongest first.
    pub protections: Vec<Protection>,
    /// Every test of every binary, hunted or not.
    pub tests: Vec<TestState>,
    pub binaries: Vec<Binary>,
    /// What has explained a failure, the most recent first.
    pub causes: Vec<Cause>,
    /// The report without its tests.
    pub head: Report,
    pub sources: Sources,
    /// Whether a test that has never passed gets the whole timeout, whatever the budget.
    pub(super) is_patient: bool,
    /// The stored ids of a test and of its finding, or of a broken test, that have yet to be shown.
    pub(super) news: Vec<(String, Option<String>)>,
    pub(super) shown_triggers: HashSet<String>,
    /// The failures of the log, under `--from`.
    pub(super) wanted: Vec<super::from::Wanted>,
}

pub(crate) struct Binary {
    pub target: Arc<Target>,
    pub tests: Range<TestId>,
    /// A digest of its programs.
    pub build: Option<String>,
    /// How long all of it takes on one thread.
    pub took: Option<Duration>,
    /// The processor time of the runs that held many of its tests, for each test.
    pub cpu_in_company: Option<Duration>,
    /// How many of its tests have had a failure that could not be had again alone.
    pub collisions: u32,
    /// The user's files that its tests change under `cargo test` too.
    pub rewrites: BTreeSet<String>,
}

/// Provocations that have been confirmed to fail some test.
pub(crate) struct Cause {
    pub culprits: Vec<Provocation>,
    pub tests: BTreeSet<TestId>,
}

impl Knowledge {
    /// Nothing yet, about a hunt of the tests in `hunted` through the stages of `plan`.
    pub(crate) fn new(
        suite: Suite,
        hunted: &[(TestIndex, Tier)],
        plan: Vec<StageId>,
        chosen: Choice,
        protections: &[Protection],
        options: Options,
    ) -> Knowledge {
        let head = super::snapshot::head(&suite, plan, &chosen, protections[0], options.seed);
        let (mut tests, mut binaries) = (Vec::new(), Vec::new());
        for (at, target) in suite.targets.into_iter().enumerate() {
            let first = tests.len();
            tests.extend(target.tests.iter().enumerate().map(|(index, name)| TestState {
                index: (at, index),
                name: name.clone(),
                ..TestState::default()
            }));
            binaries.push(Binary {
                target: Arc::new(target),
                tests: first..tests.len(),
                build: None,
                took: None,
                cpu_in_company: None,
                collisions: 0,
                rewrites: BTreeSet::new(),
            });
        }
        for &((binary, index), tier) in hunted {
            tests[binaries[binary].tests.start + index].tier = Some(tier);
        }
        Knowledge {
            options,
            chosen,
            protections: protections.to_vec(),
            tests,
            binaries,
            causes: Vec::new(),
            head,
            sources: Sources::new(&suite.root),
            is_patient: false,
            news: Vec::new(),
            shown_triggers: HashSet::new(),
            wanted: Vec::new(),
        }
    }

    pub(crate) fn id(&self, (binary, index): TestIndex) -> TestId {
        self.binaries[binary].tests.start + index
    }

    /// The test with this name in the binary of `sibling`.
    pub(crate) fn named(&self, sibling: TestId, name: &str) -> Option<TestId> {
        let binary = self.binary(sibling);
        let index = binary.target.tests.binary_search_by(|test| test.as_str().cmp(name));
        Some(binary.tests.start + index.ok()?)
    }

    pub(crate) fn binary(&self, test: TestId) -> &Binary {
        &self.binaries[self.tests[test].index.0]
    }

    pub(crate) fn binary_mut(&mut self, test: TestId) -> &mut Binary {
        &mut self.binaries[self.tests[test].index.0]
    }

    pub(crate) fn hunted(&self) -> impl Iterator<Item = TestId> {
        (0..self.tests.len()).filter(|&test| self.tests[test].tier.is_some())
    }

    pub(crate) fn set_passes(&mut self, test: TestId, usual: Cost) {
        let state = &mut self.tests[test];
        (state.health, state.usual, state.is_disruptive) = (Health::Passes, Some(usual), false);
    }

    pub(crate) fn set_broken(&mut self, test: TestId) {
        self.tests[test].health = Health::Broken;
        self.news.push((self.stored_id(test, ""), None));
    }

    /// Says that something could not be tried on any test. An entry that names a stage excuses
    /// them all from that.
    pub(crate) fn skip_for_all(&mut self, what: &str, stage: Option<StageId>, reason: &str) {
        let entry = NotTried { what: what.to_owned(), stage, reason: reason.to_owned() };
        if !self.head.not_tried.contains(&entry) {
            self.head.not_tried.push(entry);
        }
    }

    pub(crate) fn is_excused(&self, test: TestId, stage: StageId) -> bool {
        let mut entries = self.tests[test].not_tried.iter().chain(&self.head.not_tried);
        entries.any(|entry| entry.stage == Some(stage))
    }

    /// Whether the test has been through every stage of the plan that it is not excused from.
    pub(super) fn is_covered(&self, test: TestId) -> bool {
        let state = &self.tests[test];
        let is_through =
            |stage: &StageId| state.tried.contains(stage) || self.is_excused(test, *stage);
        state.is_live() && self.head.plan.iter().all(is_through)
    }

    /// Whether a run of it can change the user's files.
    pub(crate) fn is_unprotected(&self, test: TestId) -> bool {
        self.tests[test].protection.unwrap_or(self.protections[0]) == Protection::None
    }

    /// Whether it may be made to overlap other tests more than under `cargo test`. Unprotected, two
    /// that back up and restore one file could lose it.
    pub(crate) fn may_force_overlap(&self, test: TestId) -> bool {
        !self.is_unprotected(test) && !self.binary(test).target.is_single_threaded()
    }

    /// Counts a failure that could not be had again alone.
    pub(crate) fn note_vanished(&mut self, test: TestId) {
        self.tests[test].vanished += 1;
        self.binary_mut(test).collisions += u32::from(self.tests[test].vanished == 1);
    }

    /// Whether it has proved to fail for merely overlapping other runs, as `cargo test` never has it.
    pub(crate) fn collides(&self, test: TestId) -> bool {
        let (state, binary) = (&self.tests[test], self.binary(test));
        // Among thousands of tests, a few lose a race to the load of the hunt itself.
        let many = TESTS_UNTIL_ALL_ALONE.max(binary.tests.len() as u32 / 20);
        (state.vanished >= VANISHED_UNTIL_ALONE && state.by_chance.is_none())
            || binary.collisions >= many
    }

    /// Whether its runs must have the machine to themselves. Two unprotected runs can undo each
    /// other's backup of a file.
    pub(super) fn runs_alone(&self, test: TestId) -> bool {
        self.options.jobs == 1 || self.is_unprotected(test) || self.collides(test)
    }
}

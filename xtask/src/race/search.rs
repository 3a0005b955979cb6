//! The stage of the hunt that pauses: makes the runs, and takes up each failure once.

use super::investigate::{Inquiry, Race, Verdict};
use super::queue::{self, Job, Key, WHOLE_SHAPE};
use super::rig::{Patience, Rig};
use super::setup::Setup;
use super::source::Sources;
use super::{Nature, advice, record};
use crate::hunt::{CaseId, Confirmed, Draft, Hunt};
use crate::lab::{Outcome, Stop};
use crate::report::{Failure, Finding, Kind, Recipe, Severity, Stage};
use crate::trace::Recording;
use std::collections::{BTreeMap, HashMap, HashSet};

/// How many sites with one failure are taken up before that failure is left alone.
const SITES_PER_ROOT: usize = 3;
/// After this many failures that could not be had again, a test's runs no longer overlap others.
const VANISHED_UNTIL_ALONE: u32 = 2;

/// What lasts from one round to the next.
#[derive(Default)]
pub(crate) struct Search {
    tried: HashSet<Key>,
    paused_runs: HashMap<CaseId, u64>,
    vanished: HashMap<CaseId, u32>,
    sources: Sources,
}

/// A paused run that failed.
struct Suspect {
    setup: Setup,
    promise: u32,
    failure: Failure,
    hung: bool,
    /// It has also failed with a pause no longer than the tolerance.
    fails_when_short: bool,
    /// Which of the test's paused runs it was.
    number: u64,
}

/// Failures with one root come from one line, whatever values they print.
fn same_root(one: &Failure, other: &Failure) -> bool {
    (one.location.is_some() && one.location == other.location) || one.is_like(other)
}

fn race_for<'h>(hunt: &'h mut Hunt, suspect: &Suspect) -> Option<&'h mut Finding> {
    let mut findings = hunt.report.tests[suspect.setup.case].findings.iter_mut();
    findings.find(|finding| {
        finding.kind == Kind::Timing && same_root(&finding.failure, &suspect.failure)
    })
}

fn by_root(suspects: Vec<Suspect>) -> Vec<Vec<Suspect>> {
    let mut groups: Vec<Vec<Suspect>> = Vec::new();
    for suspect in suspects {
        let shares = |first: &Suspect| {
            first.setup.case == suspect.setup.case && same_root(&first.failure, &suspect.failure)
        };
        match groups.iter_mut().find(|group| shares(&group[0])) {
            Some(group) => group.push(suspect),
            None => groups.push(vec![suspect]),
        }
    }
    groups
}

impl Search {
    /// Records each test afresh, since a recording is one schedule of many, and makes the best of
    /// the paused runs that no earlier round has made.
    pub(crate) fn round(&mut self, hunt: &mut Hunt, cases: &[CaseId]) -> Result<(), Stop> {
        let rig = &mut Rig { hunt, costs: HashMap::new() };
        let recordings = record::record(rig, cases)?;
        let jobs = queue::jobs(rig.hunt, &recordings, &mut self.tried);

        // A test is through once the last run that it is in has been looked at.
        let mut last_batch: HashMap<CaseId, usize> = HashMap::new();
        for (index, job) in jobs.iter().enumerate() {
            last_batch.extend(
                job.setup.others().chain([job.setup.case]).map(|case| (case, index / rig.batch())),
            );
        }
        for &case in recordings.keys().filter(|case| !last_batch.contains_key(case)) {
            rig.hunt.mark(case, Stage::Timing);
        }
        let mut later: Vec<Suspect> = Vec::new();
        for (index, batch) in jobs.chunks(rig.batch()).enumerate() {
            for mut group in by_root(self.provoke(rig, batch)?) {
                // A long pause with no known shape is most likely a note, and slow to confirm.
                if self.put_short_pauses_first(rig, &mut group)? || group[0].promise >= WHOLE_SHAPE
                {
                    self.take_up(rig, &recordings, group)?;
                } else {
                    later.extend(group);
                }
            }
            for (&case, _) in last_batch.iter().filter(|(_, last)| **last == index) {
                if later.iter().all(|suspect| suspect.setup.case != case) {
                    rig.hunt.mark(case, Stage::Timing);
                }
            }
        }
        for group in by_root(later) {
            self.take_up(rig, &recordings, group)?;
        }
        recordings.keys().for_each(|&case| rig.hunt.mark(case, Stage::Timing));
        Ok(())
    }

    fn run_all(&self, rig: &mut Rig, setups: &[&Setup]) -> Result<Vec<Outcome>, Stop> {
        let is_solitary = |setup: &Setup| {
            let mut cases = setup.others().chain([setup.case]);
            cases.any(|case| {
                self.vanished.get(&case).is_some_and(|&count| count >= VANISHED_UNTIL_ALONE)
            })
        };
        let sociable: Vec<&Setup> =
            setups.iter().copied().filter(|setup| !is_solitary(setup)).collect();
        let mut outcomes = rig.together(&sociable)?.into_iter();
        let outcome = |setup: &&Setup| match is_solitary(setup) {
            true => rig.alone(setup, Patience::Short, false),
            false => Ok(outcomes.next().unwrap_or_default()),
        };
        setups.iter().map(outcome).collect()
    }

    fn provoke(&mut self, rig: &mut Rig, batch: &[Job]) -> Result<Vec<Suspect>, Stop> {
        let outcomes =
            self.run_all(rig, &batch.iter().map(|job| &job.setup).collect::<Vec<_>>())?;
        let mut suspects = Vec::new();
        for (job, outcome) in batch.iter().zip(outcomes) {
            let target = rig.hunt.place(job.setup.case).0;
            let others = outcome
                .others
                .iter()
                .filter_map(|(test, status)| Some((rig.hunt.case_of(target, test)?, status)));
            let results: Vec<_> =
                others.filter(|(case, _)| job.setup.company.contains(case)).collect();
            for (case, status) in results.into_iter().chain([(job.setup.case, &outcome.status)]) {
                let number = self.paused_runs.entry(case).or_default();
                *number += 1;
                let Some(failure) = status.failure().cloned() else { continue };
                let setup = Setup { case, ..job.setup.clone() };
                let suspect = Suspect {
                    setup,
                    promise: job.promise,
                    failure,
                    hung: outcome.hung,
                    fails_when_short: false,
                    number: *number,
                };
                suspects.extend(self.narrow(rig, job, suspect)?);
            }
        }
        Ok(suspects)
    }

    /// Cuts a scene down to two tests. `None` if no two suffice, or if their order is known to be
    /// the cause.
    fn narrow(
        &self,
        rig: &mut Rig,
        job: &Job,
        mut suspect: Suspect,
    ) -> Result<Option<Suspect>, Stop> {
        let Some((scene, cases)) = &job.scene else { return Ok(Some(suspect)) };
        let case = suspect.setup.case;
        let is_order = |finding: &Finding| {
            finding.kind == Kind::Order && same_root(&finding.failure, &suspect.failure)
        };
        if rig.hunt.test(case).findings.iter().any(is_order) {
            return Ok(None);
        }
        if race_for(rig.hunt, &suspect).is_some() {
            return Ok((suspect.setup.company.len() == 2).then_some(suspect));
        }
        let guests =
            scene.guests.iter().filter(|&&guest| case == cases[scene.host] || case == cases[guest]);
        let mut pairs: Vec<Setup> =
            guests.map(|&guest| Setup::of_scene(&scene.with_only(guest), cases, case)).collect();
        let failing = match pairs.len() {
            1 => Some(0),
            _ => self
                .run_all(rig, &pairs.iter().collect::<Vec<_>>())?
                .iter()
                .position(Outcome::failed),
        };
        Ok(failing.map(|index| {
            suspect.setup = pairs.swap_remove(index);
            suspect
        }))
    }

    /// Says whether some site fails with a pause within the tolerance, and moves it to the front.
    fn put_short_pauses_first(&self, rig: &mut Rig, group: &mut [Suspect]) -> Result<bool, Stop> {
        let tolerance = rig.tolerance_millis();
        let is_error =
            race_for(rig.hunt, &group[0]).is_some_and(|race| race.severity == Severity::Error);
        if is_error || group[0].setup.millis() <= tolerance || !group[0].setup.company.is_empty() {
            return Ok(true);
        }
        let shorter =
            |suspect: &Suspect| suspect.setup.with_millis(tolerance.min(suspect.setup.millis()));
        let shorter: Vec<Setup> = group.iter().take(2 * SITES_PER_ROOT).map(shorter).collect();
        let outcomes = self.run_all(rig, &shorter.iter().collect::<Vec<_>>())?;
        let Some(index) = outcomes.iter().position(Outcome::failed) else { return Ok(false) };
        group[..=index].rotate_right(1);
        group[0].fails_when_short = true;
        Ok(true)
    }

    /// Makes one finding of failures with one root.
    fn take_up(
        &mut self,
        rig: &mut Rig,
        recordings: &BTreeMap<CaseId, Recording>,
        group: Vec<Suspect>,
    ) -> Result<(), Stop> {
        let case = group[0].setup.case;
        let mut first_failed_run = group.iter().map(|suspect| suspect.number).min().unwrap_or(1);
        let mut other_sites = group.len() - 1;
        if let Some(known) = race_for(rig.hunt, &group[0]) {
            if let Some(evidence) = &mut known.race {
                evidence.other_sites += group.len();
                other_sites = evidence.other_sites;
            }
            first_failed_run = known.first_failed_run;
            if known.severity == Severity::Error || !group[0].fails_when_short {
                return Ok(());
            }
        }
        let mut inquiry = Inquiry { rig, sources: &mut self.sources, passed: &recordings[&case] };
        let (mut race, mut unsteady) = (None, None);
        for suspect in group.iter().take(SITES_PER_ROOT) {
            match inquiry.examine(suspect.setup.clone(), suspect.hung)? {
                Verdict::Race(found) => {
                    race = Some(found);
                    break;
                }
                Verdict::Unsteady => unsteady = unsteady.or(Some(suspect)),
                Verdict::Vanished => {
                    *self.vanished.entry(case).or_default() += u32::from(!suspect.hung)
                }
                Verdict::Innocent => break,
            }
        }
        if let (None, Some(suspect)) = (&race, unsteady) {
            race = inquiry.examine_by_counting(suspect.setup.clone())?;
        }
        let Some(mut race) = race else { return Ok(()) };
        race.evidence.other_sites = other_sites;
        enter(rig, *race, first_failed_run)
    }
}

fn enter(rig: &mut Rig, race: Race, first_failed_run: u64) -> Result<(), Stop> {
    let Race { setup, sample, comparison, evidence } = race;
    let (case, failure) = (setup.case, sample.failure().cloned().unwrap_or_default());
    let is_note = evidence.nature == Nature::TimeBudget
        && evidence.smallest_pause_ms > rig.tolerance_millis();
    let races =
        || rig.hunt.test(case).findings.iter().filter(|finding| finding.kind == Kind::Timing);
    let known = races().find(|finding| same_root(&finding.failure, &failure));
    if known.is_some_and(|known| is_note || known.severity == Severity::Error) {
        return Ok(());
    }
    // Which site is found first is chance, so the id comes from the failure, and from its line
    // only where two would otherwise be one.
    let words = failure.message.lines().next().unwrap_or_default().split_whitespace();
    let words = words.filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()));
    let mut cause = format!("timing: {}", words.collect::<Vec<_>>().join(" "));
    let id = rig.hunt.target(case).id(rig.name(case), &cause);
    if races().any(|other| other.id == id && !same_root(&other.failure, &failure)) {
        cause += &failure
            .location
            .as_ref()
            .map_or_else(|| setup.pauses[0].moment.clone(), ToString::to_string);
    }

    let with = rig.trial(&setup, Patience::Full);
    let recipe = Recipe {
        limit_ms: with.limit.as_millis() as u64,
        with: with.provocations,
        without: rig.trial(&setup.control(), Patience::Full).provocations,
    };
    let draft = Draft {
        cause,
        kind: Kind::Timing,
        severity: if is_note { Severity::Note } else { Severity::Error },
        trigger: trigger(rig, &setup),
        fix: advice::fix(&setup.pauses, evidence.nature, !setup.company.is_empty()).into(),
        first_failed_run,
        race: Some(evidence),
    };
    rig.hunt.record(case, draft, Confirmed { comparison, recipe, sample })
}

fn trigger(rig: &Rig, setup: &Setup) -> String {
    let mut trigger = setup.pauses[0].to_string();
    if let ([_, second], []) = (&setup.pauses[..], &setup.company[..]) {
        trigger += &format!(", once {} has waited for that {}", second.who, second.moment);
    }
    for &test in &setup.company {
        let name = format!("`{}`", rig.name(test));
        if !trigger.contains(&name) {
            trigger += &format!(", while {name} runs in the same process");
        }
    }
    trigger
}

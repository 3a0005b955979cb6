//! One place in which trials run, one after another.

use super::setup::Setup;
use super::{Shared, Stop};
use crate::conditions::Effect;
use crate::exec::keeper::{Job, Keeper, Lost, Ran, Tracing};
use crate::frameworks::{CommandLine, End, Selection, Target, plain_failure};
use crate::model::{Outcome, Provocation, Status, Trace, Trial};
use crate::tracer::Plan;
use anyhow::{Context, anyhow};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// How much of each end of the output is read: room for a backtrace, and for each test's line.
const KEEP: usize = 256 * 1024;
const KEEP_PER_TEST: usize = 1024;

/// Listing runs no test, so only a binary that ignores the flag takes this long.
const LISTING_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Slot<'a> {
    shared: &'a Shared,
    index: usize,
    /// Without a subreaper, and with one.
    keepers: [Option<Keeper>; 2],
}

impl<'a> Slot<'a> {
    pub(super) fn new(shared: &'a Shared, index: usize) -> Slot<'a> {
        Slot { shared, index, keepers: [None, None] }
    }

    pub(super) fn run(&mut self, target: &Target, trial: &Trial) -> Result<Outcome, Stop> {
        let menu = &self.shared.menu;
        let stack =
            menu.among(&trial.provocations).flat_map(|one| one.effects).find_map(|effect| {
                match effect {
                    Effect::StackKib(most) => Some(most * 1024),
                    _ => None,
                }
            });
        let selection = Selection::of(trial, target);
        target.run_in_parts(selection, stack, |part| self.run_part(target, trial, part))
    }

    fn run_part(
        &mut self,
        target: &Target,
        trial: &Trial,
        mut selection: Selection,
    ) -> Result<Outcome, Stop> {
        if selection.needs_seed {
            let Some(seed) = self.seed_for(target, &selection)? else {
                return Ok(Outcome::default());
            };
            selection.shuffle = Some(seed);
        }
        let effects: Vec<Effect> = self
            .shared
            .menu
            .among(&trial.provocations)
            .flat_map(|one| one.effects)
            .copied()
            .collect();
        let private_tmpdir = !trial.has(&Provocation::SharedTmpdir);
        let (setup, mut job) = self.prepare(target, &effects, private_tmpdir)?;
        let line = target.command_line(&selection);
        select(&mut job, &selection, &line);
        let arguments = line.arguments;
        (job.limit, job.overtime) = (trial.limit, trial.overtime);
        job.twin = trial.has(&Provocation::Twin);
        job.linger = trial.has(&Provocation::Leftovers).then_some(trial.linger);
        job.interrupt = trial.find(|provocation| match provocation {
            Provocation::Interrupt(interrupt) => Some(*interrupt),
            _ => None,
        });
        if let Some(plan) = plan(trial) {
            job.tracing = Some(Tracing::new(setup.folder(), &plan).context(SCRATCH)?);
        }

        let ran = self.execute(&job, !trial.has(&Provocation::NoSubreaper))?;
        let Some(ran) = ran else {
            let lost = End::KilledKeeper.outcome("");
            return Ok(Outcome { arguments, cut_short: true, ..lost });
        };
        let (traced_status, trace) = job.tracing.as_ref().and_then(Tracing::result).unzip();
        if trace.as_ref().is_some_and(|trace: &Trace| trace.error.is_some()) {
            return Ok(Outcome { trace, ..Outcome::default() });
        }

        let hang = format!("it hung: no end after {:.1} s", trial.limit.as_secs_f64());
        let copies = ran.copies.iter().map(|(status, output)| {
            let status = status.map(ExitStatus::from_raw);
            let status = if job.tracing.is_some() { traced_status.flatten() } else { status };
            let end = match (&ran.hang, status) {
                (Some(picture), _) => End::Hung(&hang, picture),
                (None, Some(status)) => End::Exited(status),
                (None, None) => End::KilledKeeper,
            };
            target.read(&selection, &end, output)
        });
        let mut outcome = copies.max_by_key(Outcome::failed).unwrap_or_default();
        let output = ran.copies.first().map_or("", |(_, output)| output);
        if job.linger.is_some() {
            outcome.status = leak_status(&ran, outcome.passed() || job.interrupt.is_some());
        } else if outcome.passed()
            && let Some(damage) = setup.decoy.as_ref().and_then(|decoy| decoy.damage())
        {
            let message = format!("it passed, but wrote into the other repository: {damage}");
            outcome.status = Status::Failed(plain_failure(&message, output));
        }
        let Ran { took, cpu, leftovers, census, hang, .. } = ran;
        Ok(Outcome {
            arguments,
            took,
            cpu,
            hung: hang.is_some(),
            leftovers,
            census,
            trace,
            ..outcome
        })
    }

    /// What `target` prints for `arguments`, if it succeeds.
    pub(super) fn ask(
        &mut self,
        target: &Target,
        arguments: &[String],
    ) -> Result<Option<String>, Stop> {
        let (_setup, mut job) = self.prepare(target, &[], true)?;
        job.launch.words.extend(arguments.iter().map(Into::into));
        job.keep = usize::MAX / 4;
        self.output_of(job)
    }

    fn output_of(&mut self, job: Job) -> Result<Option<String>, Stop> {
        let ran = self.execute(&Job { limit: LISTING_LIMIT, ..job }, true)?;
        let copy = ran.and_then(|mut ran| ran.copies.pop());
        Ok(copy.filter(|(status, _)| *status == Some(0)).map(|(_, output)| output))
    }

    /// A seed with which the subject runs last.
    fn seed_for(&mut self, target: &Target, selection: &Selection) -> Result<Option<u64>, Stop> {
        let key = format!("{:?} {} {:?}", target.program, selection.subject, selection.tests);
        if let Some(&seed) = self.shared.seeds().get(&key) {
            return Ok(seed);
        }
        let mut stop = None;
        let found = target.seed_for_last(selection, &mut |line| {
            let output = self.probe(target, selection, line);
            output.map_err(|reason| stop = Some(reason)).ok().flatten()
        });
        stop.map_or(Ok(()), Err)?;
        self.shared.seeds().insert(key, found);
        Ok(found)
    }

    fn probe(
        &mut self,
        target: &Target,
        selection: &Selection,
        line: &CommandLine,
    ) -> Result<Option<String>, Stop> {
        let (_setup, mut job) = self.prepare(target, &[], true)?;
        select(&mut job, selection, line);
        self.output_of(job)
    }

    fn prepare(
        &self,
        target: &Target,
        effects: &[Effect],
        private_tmpdir: bool,
    ) -> anyhow::Result<(Setup, Job)> {
        let number = self.shared.runs.fetch_add(1, Ordering::Relaxed);
        let mut setup = Setup::new(self.shared, number).context(SCRATCH)?;
        let job = setup.job(self.shared, self.index, target, effects, private_tmpdir);
        Ok((setup, Job { keep: KEEP, ..job.context(SCRATCH)? }))
    }

    /// `None` if the test killed its keeper.
    fn execute(&mut self, job: &Job, subreaper: bool) -> Result<Option<Ran>, Stop> {
        let place = &mut self.keepers[usize::from(subreaper)];
        let keeper = match place.take() {
            Some(keeper) => keeper,
            None => Keeper::start(subreaper).context("cannot start a process to run tests in")?,
        };
        match keeper.run(job, self.shared.cancel.as_fd()) {
            Ok(ran) => {
                *place = Some(keeper);
                Ok(Some(ran))
            }
            Err(Lost::Killed) => Ok(None),
            Err(Lost::Cancelled) => Err(Stop::Interrupted),
            Err(Lost::CannotStart(error)) => {
                Err(anyhow!("cannot start {}: {error}", job.launch.words[0].display()).into())
            }
        }
    }
}

const SCRATCH: &str = "cannot write in the scratch folder; make room there, or set TMPDIR";

/// Adds the command line of `selection` to the job.
fn select(job: &mut Job, selection: &Selection, line: &CommandLine) {
    job.launch.words.extend(line.arguments.iter().map(Into::into));
    line.env.iter().for_each(|(name, value)| job.launch.set(name, value));
    job.keep += selection.tests.iter().map(|test| KEEP_PER_TEST + test.len()).sum::<usize>();
}

fn plan(trial: &Trial) -> Option<Plan> {
    let mut plan = Plan { record: trial.record, clocks: trial.clocks, ..Plan::default() };
    let mut traced = false;
    for provocation in &trial.provocations {
        match provocation {
            Provocation::Pause(pause) => plan.pauses.push((**pause).clone()),
            Provocation::Traced | Provocation::NoSubreaper => {}
            _ => continue,
        }
        traced = true;
    }
    traced.then_some(plan)
}

/// What a failed test leaves behind is the failure's doing, and says nothing.
fn leak_status(ran: &Ran, counts: bool) -> Status {
    let lines: Vec<&str> = ran.leftovers.iter().map(|left| left.description.as_str()).collect();
    match lines.first() {
        _ if !counts || ran.hang.is_some() => Status::Unknown,
        None => Status::Passed,
        Some(first) => {
            Status::Failed(plain_failure(&format!("left running: {first}"), &lines.join("\n")))
        }
    }
}

//! One place in which trials run, one after another.

mod asking;
mod points;
mod rebuilt;

use super::protection::looks_refused;
use super::setup::Setup;
use super::shared::lock;
use super::spare::Spares;
use super::{Shared, Stop, decoy};
use crate::conditions::{Effect, Tmpdir};
use crate::exec::keeper::{Job, Keeper, Lost, Ran, Tracing};
use crate::frameworks::{CommandLine, End, Selection, Target, plain_failure};
use crate::model::{Outcome, Protection, Provocation, Status, TargetKind, Trace, Trial};
use crate::tracer::Plan;
use anyhow::{Context, anyhow};
use std::collections::HashMap;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

/// How much of each end of the output is read: room for a backtrace, and for each test's line.
const KEEP: usize = 256 * 1024;
const KEEP_PER_TEST: usize = 1024;

pub(super) struct Slot<'a> {
    shared: &'a Shared,
    index: usize,
    /// By their protection, and whether they are subreapers.
    keepers: HashMap<(Protection, bool), Keeper>,
    spares: Spares,
}

impl<'a> Slot<'a> {
    pub(super) fn new(shared: &'a Shared, index: usize) -> Slot<'a> {
        Slot { shared, index, keepers: HashMap::new(), spares: Spares::default() }
    }

    pub(super) fn run(&mut self, target: &Target, trial: &Trial) -> Result<Outcome, Stop> {
        self.run_pinned(target, trial, trial.protection.unwrap_or(self.strongest()))
    }

    fn attempt(
        &mut self,
        target: &Target,
        trial: &Trial,
        protection: Protection,
        was_rebuilt: bool,
    ) -> Result<Outcome, Stop> {
        let conditions = self.shared.chosen.among(&trial.provocations);
        let effects: Vec<Effect> = conditions.flat_map(|one| one.effects).copied().collect();
        let stack = effects.iter().find_map(|effect| match effect {
            Effect::StackKib(most) => Some(most * 1024),
            _ => None,
        });
        target.run_in_parts(Selection::of(trial, target), stack, |part| {
            self.run_part(target, trial, part, &effects, protection, was_rebuilt)
        })
    }

    fn run_part(
        &mut self,
        target: &Target,
        trial: &Trial,
        mut selection: Selection,
        effects: &[Effect],
        protection: Protection,
        was_rebuilt: bool,
    ) -> Result<Outcome, Stop> {
        if selection.needs_seed {
            let Some(seed) = self.seed_for(target, &selection)? else {
                return Ok(Outcome::default());
            };
            selection.shuffle = Some(seed);
        }
        let private_tmpdir = !trial.has(&Provocation::SharedTmpdir);
        let (mut setup, mut job) = self.prepare(target, effects, private_tmpdir, protection)?;
        job.view.keeps_builds = trial.keeps_builds;
        let program = self.add_program(&mut job, target, protection, was_rebuilt)?;
        let line = target.command_line(&selection);
        select(&mut job, &selection, &line);
        let arguments = line.arguments;
        (job.limit, job.overtime) = (trial.limit, trial.overtime);
        let asks_for_them = effects.iter().any(|it| matches!(it, Effect::Set("RUST_BACKTRACE", _)));
        if !trial.backtraces && !asks_for_them && std::env::var_os("RUST_BACKTRACE").is_some() {
            job.launch.set("RUST_BACKTRACE", "0");
        }
        if trial.forces_backtrace {
            job.launch.set("RUST_BACKTRACE", "1");
            // Errors that capture one would have it in their messages.
            job.launch.set("RUST_LIB_BACKTRACE", "0");
        }
        job.twin = trial.has(&Provocation::Twin);
        job.linger = trial.has(&Provocation::Leftovers).then_some(trial.linger);
        job.interrupt = trial.find(|provocation| match provocation {
            Provocation::Interrupt(interrupt) => Some(*interrupt),
            _ => None,
        });
        // A runner or a wrapper may start the test where the tracer cannot follow.
        let is_indirect = target.kind != TargetKind::Command && job.launch.words[0] != program;
        let mut plan = plan(trial, is_indirect.then_some(&program));
        let points = plan.as_mut().and_then(|plan| {
            let pinned = was_rebuilt.then(|| self.shared.pins.stand_in(&target.program)).flatten();
            self.add_breakpoints(plan, trial, target, pinned)
        });
        if let Some(plan) = &plan {
            job.tracing =
                Some(setup.folder().and_then(|it| Tracing::new(it, plan)).context(SCRATCH)?);
        }

        let ran = self.execute(&job, protection, !trial.has(&Provocation::NoSubreaper))?;
        let Some(ran) = ran else {
            let lost = End::KilledKeeper.outcome("");
            return Ok(Outcome { arguments, cut_short: true, ..lost });
        };
        let (traced_status, mut trace) = job.tracing.as_ref().and_then(Tracing::result).unzip();
        if trace.is_none() && ran.hang.is_none() {
            trace = plan.map(|plan| plan.failed(tracer_lost(&ran)));
        }
        if let Some((points, trace)) = points.zip(trace.as_mut()) {
            points.describe(trace);
        }
        if trace.as_ref().is_some_and(|trace: &Trace| trace.error.is_some()) {
            return Ok(Outcome { trace, ..Outcome::default() });
        }

        let hang = if ran.deadlocked {
            "it hung: every thread is blocked, and none has a timer".to_owned()
        } else {
            format!("it hung: no end after {:.1} s", trial.limit.as_secs_f64())
        };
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
        setup.ended_well = !has_failure(&outcome) && !outcome.cut_short && job.interrupt.is_none();
        let crosses_anyway = effects.contains(&Effect::Tmpdir(Tmpdir::OtherFileSystem));
        let refused = has_failure(&outcome)
            && ran
                .copies
                .iter()
                .any(|(_, output)| looks_refused(protection, output, crosses_anyway));
        if job.linger.is_some() {
            outcome.status = leak_status(&ran, outcome.passed() || job.interrupt.is_some());
        } else if outcome.passed()
            && setup.decoy.is_some()
            && let Some(damage) = decoy::damage(&self.spares)
        {
            let message = format!("it passed, but wrote into the other repository: {damage}");
            outcome.status = Status::Failed(plain_failure(&message, output));
        }
        let Ran { took, cpu, leftovers, census, hang, deadlocked, destroyed, .. } = ran;
        Ok(Outcome {
            arguments,
            took,
            cpu,
            hung: hang.is_some(),
            deadlocked,
            destroyed,
            refused,
            leftovers,
            census,
            trace,
            ..outcome
        })
    }

    fn strongest(&self) -> Protection {
        self.shared.protections()[0]
    }

    fn prepare(
        &mut self,
        target: &Target,
        effects: &[Effect],
        private_tmpdir: bool,
        protection: Protection,
    ) -> anyhow::Result<(Setup, Job)> {
        let mut setup = Setup::new(self.shared, protection);
        let job =
            setup.job(self.shared, &mut self.spares, self.index, target, effects, private_tmpdir);
        Ok((setup, Job { keep: KEEP, ..job.context(SCRATCH)? }))
    }

    /// `None` if the test killed its keeper.
    fn execute(
        &mut self,
        job: &Job,
        protection: Protection,
        subreaper: bool,
    ) -> Result<Option<Ran>, Stop> {
        let keeper = match self.keepers.remove(&(protection, subreaper)) {
            Some(keeper) => keeper,
            None => (self.shared.start_keeper(protection, subreaper))
                .context("cannot start a process to run tests in")?,
        };
        lock(&self.shared.running).insert(self.index, keeper.pid());
        let ran = keeper.run(job, self.shared.cancel.as_fd());
        lock(&self.shared.running).remove(&self.index);
        match ran {
            Ok(ran) => {
                self.keepers.insert((protection, subreaper), keeper);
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

fn has_failure(outcome: &Outcome) -> bool {
    outcome.failed() || outcome.others.iter().any(|(_, status)| status.failure().is_some())
}

fn tracer_lost(ran: &Ran) -> String {
    let status = ran.copies.first().and_then(|(status, _)| *status);
    let status = ExitStatus::from_raw(status.unwrap_or_default());
    format!("the tracer ended before the test did ({status}); a test must not signal its parent")
}

fn plan(trial: &Trial, program: Option<&PathBuf>) -> Option<Plan> {
    let program = program.map(|path| path.to_string_lossy().into_owned());
    let mut plan = Plan { record: trial.record, clocks: trial.clocks, program, ..Plan::default() };
    let mut traced = false;
    for provocation in &trial.provocations {
        match provocation {
            Provocation::Pause(pause) => plan.pauses.push((**pause).clone()),
            Provocation::Fault(fault) => plan.faults.push((**fault).clone()),
            Provocation::Random(randomness) => {
                plan.randomness = Some(randomness.clone());
                (plan.forks, plan.draw_to_locate) = (trial.forks.clone(), trial.draw_to_locate);
            }
            Provocation::Clock(clock) => plan.clock = Some(*clock),
            Provocation::VirtualTime => plan.virtual_time = true,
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

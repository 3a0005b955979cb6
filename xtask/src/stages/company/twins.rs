//! Two copies of a test at once, in one `TMPDIR`. One `cargo test` never does this, so it gives
//! notes, and comes after the plan.

use crate::exec::Stop;
use crate::hunt::{Agenda, Draft, Hunt, Knowledge, Pass, Stage, TestId};
use crate::model::{Failure, Kind, Outcome, Provocation::Twin, Severity, StageId, Trial};
use crate::stages::{chance, investigate};

const CAUSE: &str = "twin";
const TRIGGER: &str = "two copies of it run at once, in one TMPDIR";
const FIXED_PORT: &str = "Bind port 0, and ask the socket which port it got (`local_addr`).";
const FIXED_NAME: &str = "Two runs use the same file, name or port. Make a new directory for each \
    run, as `tempfile::tempdir` does, and bind port 0.";

/// Two copies do not always meet, so a small group gets several tries.
const TRIES: usize = 3;
const GROUP: usize = 64;

pub(crate) struct Twins;

impl Stage for Twins {
    type Experiment = TestId;
    type Lead = (TestId, Failure, u64);
    const ID: StageId = StageId::Company;
    const SHARE: u32 = 1;
    const RUNS: u32 = 2;

    fn group_size(&self, pass: Pass) -> Option<usize> {
        (pass != Pass::Plan).then_some(GROUP)
    }

    fn plan(&mut self, known: &mut Knowledge, group: &[TestId], agenda: &mut Agenda<Self>) {
        for test in group.repeat(if group.len() < GROUP { TRIES } else { 1 }) {
            if known.is_unprotected(test) {
                let reason = "with its writes unprotected, one copy can undo the other's backup";
                known.tests[test].skip("two copies at once", None, reason);
            } else {
                agenda.run(test, test, known.cost(&[test, test]));
            }
        }
    }

    fn start(
        &mut self,
        known: &Knowledge,
        &mut test: &mut TestId,
        _: &mut Agenda<Self>,
    ) -> Option<Trial> {
        (!known.has_finding(test, CAUSE)).then(|| known.trial(test, [Twin]))
    }

    fn learn(
        &mut self,
        known: &mut Knowledge,
        test: TestId,
        ran: Outcome,
        agenda: &mut Agenda<Self>,
    ) {
        let Some(failure) = ran.failure() else { return };
        let lead = (test, failure.clone(), known.tests[test].runs_in(Self::ID));
        agenda.lead(test, lead, investigate::cost(known, test, &ran));
    }

    fn follow_up(
        &mut self,
        hunt: &mut Hunt,
        lead: Self::Lead,
        _: &mut Agenda<Self>,
    ) -> Result<(), Stop> {
        let (test, failure, number) = lead;
        if hunt.known.has_finding(test, CAUSE) {
            return Ok(());
        }
        let Some(found) = investigate::investigate(hunt, test, &[], &[Twin])? else {
            // Unless it is chance, the copies met too rarely to show it. That is less than a note.
            return chance::rerun_alone(hunt, test).map(drop);
        };
        let is_port = ["AddrInUse", "already in use"].iter().any(|it| failure.message.contains(it));
        let fix = if is_port { FIXED_PORT } else { FIXED_NAME };
        let draft = Draft::error(Kind::Concurrency, CAUSE, TRIGGER, fix, number);
        hunt.known.record(test, Draft { severity: Severity::Note, ..draft }, found);
        Ok(())
    }
}

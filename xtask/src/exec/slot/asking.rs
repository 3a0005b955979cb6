//! Runs that are no trials: listings, and checks of what the machine can do.

use super::{KEEP, Slot, select};
use crate::exec::Stop;
use crate::exec::keeper::{Job, Launch};
use crate::exec::protection::looks_refused;
use crate::exec::shared::lock;
use crate::frameworks::{Selection, Target};
use std::ffi::OsString;
use std::time::Duration;

/// Listing runs no test, so only a binary that ignores the flag takes this long.
const LISTING_LIMIT: Duration = Duration::from_secs(30);

impl Slot<'_> {
    /// What `target` prints for `arguments`, if it succeeds.
    pub(in crate::exec) fn ask(
        &mut self,
        target: &Target,
        arguments: &[String],
    ) -> Result<Option<String>, Stop> {
        self.output_of(target, |job| {
            job.launch.words.extend(arguments.iter().map(Into::into));
            job.keep = usize::MAX / 4;
        })
    }

    /// Runs a command in the project's root, and gives its wait status, unless it had to be ended,
    /// and its output.
    pub(in crate::exec) fn run_words(
        &mut self,
        words: Vec<OsString>,
        limit: Duration,
    ) -> Result<(Option<i32>, String), Stop> {
        let launch =
            Launch { words, directory: self.shared.root.clone().into(), ..Launch::default() };
        let job = Job { launch, limit, keep: KEEP, ..Job::default() };
        let ran = self.execute(&job, self.strongest(), true)?;
        Ok(ran.and_then(|mut ran| ran.copies.pop()).unwrap_or_default())
    }

    /// What `target` prints for a command line that runs no test, if it succeeds. A binary that
    /// writes files even then gets as little protection as it needs.
    fn output_of(
        &mut self,
        target: &Target,
        add_arguments: impl Fn(&mut Job),
    ) -> Result<Option<String>, Stop> {
        for &protection in self.shared.protections() {
            let (mut setup, mut job) = self.prepare(target, &[], true, protection)?;
            job.view.keeps_builds = true;
            let was_rebuilt = !self.shared.pins.replaced(target).is_empty();
            self.add_program(&mut job, target, protection, was_rebuilt)?;
            add_arguments(&mut job);
            let ran = self.execute(&Job { limit: LISTING_LIMIT, ..job }, protection, true)?;
            let (status, output) = ran.and_then(|mut ran| ran.copies.pop()).unwrap_or_default();
            setup.ended_well = status == Some(0);
            if setup.ended_well || !looks_refused(protection, &output, false) {
                return Ok(setup.ended_well.then_some(output));
            }
        }
        Ok(None)
    }

    /// A seed with which the subject runs last.
    pub(super) fn seed_for(
        &mut self,
        target: &Target,
        selection: &Selection,
    ) -> Result<Option<u64>, Stop> {
        let key = format!("{:?} {} {:?}", target.program, selection.subject, selection.tests);
        if let Some(&seed) = lock(&self.shared.seeds).get(&key) {
            return Ok(seed);
        }
        let mut stop = None;
        let found = target.seed_for_last(selection, &mut |line| {
            let output = self.output_of(target, |job| select(job, selection, line));
            output.map_err(|reason| stop = Some(reason)).ok().flatten()
        });
        stop.map_or(Ok(()), Err)?;
        lock(&self.shared.seeds).insert(key, found);
        Ok(found)
    }
}

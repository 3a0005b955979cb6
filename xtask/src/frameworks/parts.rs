//! Running a selection in several processes, when its names are too long for one command line.

use super::{Selection, Target};
use crate::model::{Outcome, Status};
use nix::sys::resource::{Resource, getrlimit};
use std::ffi::OsStr;

/// Linux gives arguments and environment a quarter of the stack's limit, within these bounds
/// (execve(2), "Limits on size of arguments and environment").
const LEAST: u64 = 128 * 1024;
const MOST: u64 = 6 * 1024 * 1024;

/// Left for what conditions and wrappers add. A quarter of `LEAST` is many times what they need.
const MARGIN: usize = 32 * 1024;

/// What `words` take of that room: each has a terminator and a pointer too.
pub(super) fn size(words: impl IntoIterator<Item: AsRef<OsStr>>) -> usize {
    words.into_iter().map(|word| word.as_ref().len() + 1 + size_of::<usize>()).sum()
}

impl Target {
    /// Calls `run` on `selection`, or on each part of it if it is too large for one command line.
    /// `stack` is the run's limit on the stack, if that is not this process's.
    pub(crate) fn run_in_parts<'a, E>(
        &self,
        selection: Selection<'a>,
        stack: Option<u64>,
        mut run: impl FnMut(Selection<'a>) -> Result<Outcome, E>,
    ) -> Result<Outcome, E> {
        if selection.tests.len() == 1 {
            return run(selection);
        }
        let room = self.room(stack);
        let fits = |part: &Selection| size(self.command_line(part).arguments) <= room;
        let mut parts = split(selection, &fits).into_iter();
        let mut whole = parts.next().map_or(Ok(Outcome::default()), &mut run)?;
        for part in parts {
            // Each further hang would cost the whole time limit again.
            if whole.hung {
                whole.others.extend(part.tests.iter().map(|&it| (it.to_owned(), Status::Unknown)));
                continue;
            }
            let subject = part.subject.to_owned();
            let outcome = run(part)?;
            whole.others.push((subject, outcome.status));
            whole.others.extend(outcome.others);
            whole.order.extend(outcome.order);
            whole.leftovers.extend(outcome.leftovers);
            whole.destroyed.extend(outcome.destroyed);
            whole.took += outcome.took;
            whole.cpu += outcome.cpu;
            whole.hung |= outcome.hung;
            whole.deadlocked |= outcome.deadlocked;
            whole.refused |= outcome.refused;
            whole.cut_short |= outcome.cut_short;
        }
        Ok(whole)
    }

    /// The bytes that are left for a selection's arguments.
    fn room(&self, stack: Option<u64>) -> usize {
        let stack = stack.or_else(|| Some(getrlimit(Resource::RLIMIT_STACK).ok()?.0));
        let limit = (stack.unwrap_or_default() / 4).clamp(LEAST, MOST) as usize;
        let variables = std::env::vars_os().chain(self.env.iter().cloned());
        let used = size(variables.flat_map(<[_; 2]>::from).chain(self.words()));
        limit.saturating_sub(used + MARGIN)
    }
}

/// Halves `selection` until each part fits or is one test. The subject's part comes first.
fn split<'a>(selection: Selection<'a>, fits: &impl Fn(&Selection) -> bool) -> Vec<Selection<'a>> {
    if selection.tests.len() == 1 || fits(&selection) {
        return vec![selection];
    }
    let (low, high) = selection.tests.split_at(selection.tests.len() / 2);
    let (own, other) = if selection.subject < high[0] { (low, high) } else { (high, low) };
    let part = |subject, tests: &[&'a str], needs_seed| Selection {
        subject,
        tests: tests.to_vec(),
        needs_seed,
        ..selection
    };
    let mut parts = split(part(selection.subject, own, selection.needs_seed), fits);
    parts.extend(split(part(other[0], other, false), fits));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Provocation, Trial};
    use std::process::Command;

    /// Starts a real process, with a small stack, for each part of two in three of `count` tests.
    fn parts_of(count: usize, one_filter: bool) -> usize {
        let names = (0..count).map(|at| format!("{at:05}{}", "n".repeat(995)));
        let mut target = Target::simulated("long", names);
        target.dialect.one_filter = one_filter;
        let mut trial = Trial::new((0, count / 2), vec![Provocation::WholeBinary], <_>::default());
        trial.skip = target.tests.iter().skip(2).step_by(3).cloned().collect();
        let selection = Selection::of(&trial, &target);
        let mut parts = 0;
        let whole = target.run_in_parts(selection.clone(), Some(512 * 1024), |part| {
            parts += 1;
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"ulimit -s 512 && exec env true "$@""#, "sh"]);
            assert!(shell.args(target.command_line(&part).arguments).status()?.success());
            let others = part.tests.iter().filter(|&&test| test != part.subject);
            let others = others.map(|&test| (test.to_owned(), Status::Passed)).collect();
            let status = Status::Failed(super::super::plain_failure(part.subject, ""));
            std::io::Result::Ok(Outcome { status, others, ..Outcome::default() })
        });
        let whole = whole.unwrap();
        assert_eq!(whole.failure().unwrap().message, selection.subject);
        let mut reported: Vec<&str> = whole.others.iter().map(|(test, _)| &**test).collect();
        reported.push(selection.subject);
        reported.sort_unstable();
        assert!(reported == selection.tests);
        parts
    }

    #[test]
    fn a_selection_of_any_size_can_be_started_and_reports_on_each_test_once() {
        assert_eq!(parts_of(60, false), 1);
        assert!((4..=16).contains(&parts_of(600, false)));
        assert_eq!(parts_of(60, true), 1);
        assert!(parts_of(150, true) <= 100 && parts_of(330, true) > 100);
    }
}

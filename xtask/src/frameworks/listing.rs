//! Asking each binary for its tests, and choosing among them as libtest does.

use super::{Protocol, Suite, Target};
use crate::model::{NotTried, TargetKind};
use anyhow::Result;
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Choosing tests, as for `cargo test`")]
pub(crate) struct Filter {
    /// Only tests whose name contains one of these
    #[arg(value_name = "FILTER")]
    pub names: Vec<String>,
    /// Match whole names
    #[arg(long)]
    exact: bool,
    /// Not tests whose name contains this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Only the ignored tests
    #[arg(long)]
    ignored: bool,
    /// The ignored tests too
    #[arg(long, conflicts_with = "ignored")]
    include_ignored: bool,
}

/// Gives what a test binary prints for some arguments, if it succeeds.
type Ask<'a> = &'a mut dyn FnMut(&Target, &[String]) -> Result<Option<String>>;

impl Filter {
    pub(crate) fn with_ignored(include_ignored: bool) -> Filter {
        Filter { include_ignored, ..Filter::default() }
    }

    fn admits(&self, test: &str) -> bool {
        let matches =
            |filter: &String| if self.exact { test == filter } else { test.contains(filter) };
        (self.names.is_empty() || self.names.iter().any(matches)) && !self.skip.iter().any(matches)
    }

    /// Fills in the tests of every target.
    pub(crate) fn list(&self, suite: &mut Suite, ask: Ask) -> Result<()> {
        let mut passed_over = 0;
        for target in suite.targets.iter_mut().filter(|target| target.kind != TargetKind::Command) {
            let Some((all, ignored)) = listed(target, ask)? else {
                target.tests.extend(self.admits(&target.name).then(|| target.name.clone()));
                continue;
            };
            let runs =
                |test: &&String| self.include_ignored || ignored.contains(*test) == self.ignored;
            target.tests =
                all.iter().filter(runs).filter(|test| self.admits(test)).cloned().collect();
            let all_selected = target.tests.len() == all.iter().filter(runs).count();
            target.protocol = Protocol::Libtest { all_selected };
            target.args.extend(self.ignored.then(|| "--ignored".into()));
            target.args.extend(self.include_ignored.then(|| "--include-ignored".into()));
            passed_over += ignored.iter().filter(|test| !runs(test) && self.admits(test)).count();
        }
        if passed_over > 0 {
            suite.not_tried.push(NotTried {
                what: crate::model::count(passed_over, "ignored test"),
                stage: None,
                reason: "pass --include-ignored to hunt them".to_owned(),
            });
        }
        suite.whole &= self.names.is_empty() && self.skip.is_empty() && !self.ignored;
        Ok(())
    }
}

type Names = BTreeSet<String>;

/// All tests and the ignored ones, or `None` for a harness that cannot list.
fn listed(target: &Target, ask: Ask) -> Result<Option<(Names, Names)>> {
    let mut list = |more: &[&str]| {
        let arguments: Vec<String> =
            ["--list"].iter().chain(more).map(|&word| word.into()).collect();
        ask(target, &arguments).map(Option::unwrap_or_default)
    };
    let all = names(&list(&["--format", "terse"])?);
    if !all.is_empty() {
        return Ok(Some((all, names(&list(&["--format", "terse", "--ignored"])?))));
    }
    // A `main` that ignores its arguments prints no names either, but only libtest counts them.
    Ok(list(&[])?.contains("0 tests, 0 benchmarks").then(Default::default))
}

fn names(listing: &str) -> Names {
    let name = |line: &str| {
        let (name, kind) = line.rsplit_once(": ")?;
        ["test", "bench", "benchmark"].contains(&kind).then(|| name.to_owned())
    };
    listing.lines().filter_map(name).collect()
}

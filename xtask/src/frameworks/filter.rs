//! Choosing among the tests as libtest does.

use super::{Ask, Suite};
use crate::model::NotTried;
use anyhow::Result;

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
    pub(super) ignored: bool,
    /// The ignored tests too
    #[arg(long, conflicts_with = "ignored")]
    pub(super) include_ignored: bool,
}

impl Filter {
    pub(crate) fn with_ignored(include_ignored: bool) -> Filter {
        Filter { include_ignored, ..Filter::default() }
    }

    /// Whether it names tests, and none as a doctest is named. `cargo test` then runs no doctest.
    pub(crate) fn passes_over_doctests(&self) -> bool {
        let is_doctest = |name: &String| name.contains(" - ") || name.contains("(line ");
        !self.names.is_empty() && !self.names.iter().any(is_doctest)
    }

    pub(super) fn and_ignored(&self) -> Filter {
        Filter { include_ignored: true, ..self.clone() }
    }

    pub(super) fn admits(&self, test: &str) -> bool {
        let matches =
            |filter: &String| if self.exact { test == filter } else { test.contains(filter) };
        (self.names.is_empty() || self.names.iter().any(matches)) && !self.skip.iter().any(matches)
    }

    /// Fills in the tests of every target.
    pub(crate) fn list(&self, suite: &mut Suite, ask: Ask) -> Result<()> {
        let mut passed_over = 0;
        for target in &mut suite.targets {
            passed_over += target.framework.list(target, self, ask)?;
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

//! Which of the selected tests one hunt takes, and which of them first.

use super::since;
use crate::frameworks::Suite;
use crate::model::{Shard, TestIndex};
use anyhow::Result;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "scope")]
pub(crate) struct Scope {
    /// Hunt the tests that were added or touched since this git revision, then the rest of the
    /// affected packages
    #[arg(long, value_name = "REF", help_heading = "In CI")]
    pub since: Option<String>,

    /// Hunt the K-th of N parts of the suite; `merge` joins their reports
    #[arg(long, value_name = "K/N", value_parser = shard, help_heading = "In CI")]
    pub shard: Option<Shard>,
}

/// How urgent a test is. Without `--since`, every test is in the first tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    /// The hunt is whole only once these have been through the plan.
    Required,
    InEditedFile,
    InAffectedPackage,
}

impl Tier {
    pub(crate) const ALL: [Tier; 3] = [Tier::Required, Tier::InEditedFile, Tier::InAffectedPackage];
}

impl Scope {
    /// The tests to hunt.
    pub(crate) fn tests(&self, suite: &Suite) -> Result<Vec<(TestIndex, Tier)>> {
        let mut tiers = match &self.since {
            Some(revision) => since::tiers(suite, revision)?,
            None => vec![suite.places().collect()],
        };
        if let Some(Shard { index, of }) = self.shard {
            // By name alone, so that no other test, and no machine, can move a test elsewhere.
            let is_mine = |&(target, test): &TestIndex| {
                let target = &suite.targets[target];
                target.digest(&target.tests[test], "shard") % u64::from(of) == u64::from(index - 1)
            };
            tiers.iter_mut().for_each(|tier| tier.retain(is_mine));
        }
        let tiers = tiers.into_iter().zip(Tier::ALL);
        Ok(tiers
            .flat_map(|(tests, tier)| tests.into_iter().map(move |test| (test, tier)))
            .collect())
    }
}

fn shard(text: &str) -> Result<Shard, String> {
    let number = |digits: &str| digits.trim().parse::<u32>().ok();
    match text.split_once('/').and_then(|(index, of)| Some((number(index)?, number(of)?))) {
        Some((index, of)) if (1..=of).contains(&index) => Ok(Shard { index, of }),
        Some((_, 0)) => Err("there must be at least one shard, as in 1/1".into()),
        Some((_, of)) => Err(format!("shards count from 1, so write 1/{of} to {of}/{of}")),
        None => Err("write K/N, such as 2/4 for the second of four shards".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_is_one_of_its_number() {
        assert_eq!(shard("4/4"), Ok(Shard { index: 4, of: 4 }));
        for (text, fix) in
            [("0/4", "1/4 to 4/4"), ("5/4", "1/4 to 4/4"), ("1/0", "1/1"), ("2", "K/N")]
        {
            assert!(shard(text).unwrap_err().contains(fix), "{text}");
        }
    }
}

//! The order of the stages, and what the rest of a budget is spent on.

use super::{CaseId, Hunt};
use crate::conditions::{LEFT_OUT, Menu};
use crate::exec::Stop;
use crate::model::{Ending, Family, NotTried, Stage};
use crate::output::UNMEASURED;
use crate::stages::timing::Search;
use anyhow::Result;
use std::time::Duration;

/// The stages that `menu` calls for, and an entry for each that it leaves out.
pub(super) fn stages(menu: &Menu) -> (Vec<Stage>, Vec<NotTried>) {
    let conditions = menu.in_use().count();
    let wanted = [
        (Stage::Baseline, true),
        (Stage::Conditions, conditions > 0),
        (Stage::Company, menu.has(Family::Company) || menu.has(Family::Machine)),
        (Stage::Leaks, menu.has(Family::Leaks)),
        (Stage::Reruns, menu.has(Family::Reruns)),
        (Stage::Timing, menu.has(Family::Timing)),
        (Stage::Pairs, conditions > 1),
    ];
    let left_out = [Family::Company, Family::Leaks, Family::Reruns, Family::Timing]
        .into_iter()
        .filter(|&family| !menu.has(family))
        .map(|family| NotTried { what: family.to_string(), stage: None, reason: LEFT_OUT.into() });
    (wanted.into_iter().filter(|(_, on)| *on).map(|(stage, _)| stage).collect(), left_out.collect())
}

impl Hunt {
    /// Takes each tier through the plan, spends any budget that is left, and saves the report.
    pub(crate) fn run(&mut self, tiers: &[Vec<CaseId>]) -> Result<()> {
        self.save()?;
        let ended = self.follow_plan(tiers);
        self.dismiss_extras();
        self.report.ending = match ended {
            Ok(()) => Ending::PlanDone,
            Err(Stop::BudgetSpent) => Ending::BudgetSpent,
            Err(Stop::Interrupted | Stop::Error(_)) => Ending::Interrupted,
        };
        let recorded = (0..self.cases.len()).try_for_each(|case| self.record_chance(case));
        self.progress.finish();
        let saved = self.save();
        match (ended, recorded) {
            (Err(Stop::Error(error)), _) | (_, Err(Stop::Error(error))) => Err(error),
            _ => saved,
        }
    }

    fn follow_plan(&mut self, tiers: &[Vec<CaseId>]) -> Result<(), Stop> {
        let mut search = Search::default();
        self.in_parts = self.report.shard.is_some() || tiers.len() > 1;
        for tier in tiers {
            self.round(tier, 0, &mut search)?;
        }
        // Tests that were too slow for their share of the budget get what the others have left.
        let all = tiers.concat();
        let overdue: Vec<CaseId> =
            all.iter().copied().filter(|&case| self.is_overdue(case)).collect();
        if !overdue.is_empty() && self.first_limit() < self.timeout() {
            self.options.budget = None;
            self.round(&overdue, 0, &mut search)?;
        }
        for round in 1.. {
            let runs = |hunt: &Hunt| hunt.report.tests.iter().map(|test| test.runs).sum::<u64>();
            let before = runs(self);
            if self.lab.time_left().is_some() {
                self.round(&all, round, &mut search)?;
            }
            if runs(self) == before {
                break;
            }
        }
        Ok(())
    }

    /// Round 0 is the plan. Later ones repeat the stages that depend on luck, with other seeds.
    fn round(&mut self, cases: &[CaseId], round: u64, search: &mut Search) -> Result<(), Stop> {
        let seed = fastrand::Rng::with_seed(self.options.seed.wrapping_add(round)).u64(..);
        let plan = self.report.plan.clone();
        for &stage in &plan {
            let is_due = |hunt: &Hunt, case: CaseId, stage: Stage| match stage {
                Stage::Baseline => round == 0 && !hunt.is_through(case, stage),
                Stage::Leaks if round > 0 => false,
                _ => hunt.is_live(case) && (round > 0 || !hunt.is_through(case, stage)),
            };
            let due: Vec<CaseId> =
                cases.iter().copied().filter(|&c| is_due(self, c, stage)).collect();
            if due.is_empty() {
                continue;
            }
            self.stage = stage;
            let later = plan.iter().filter(|&&later| later > stage && round == 0);
            let later = later.map(|&later| self.work(&due, later)).sum();
            self.progress.stage(stage, due.len(), round, [self.work(&due, stage), later]);
            match stage {
                Stage::Baseline => self.baselines(&due),
                Stage::Conditions => self.each_condition(&due, seed, round),
                Stage::Company => self.company(&due, seed),
                Stage::Leaks => self.leaks(&due),
                Stage::Reruns => self.reruns(&due),
                Stage::Timing => {
                    let extras = if self.in_parts { self.extras_for(&due) } else { Vec::new() };
                    search.round(self, &[due, extras].concat())
                }
                Stage::Pairs => self.pairs_of_conditions(&due, seed),
            }?;
        }
        Ok(())
    }

    /// Roughly how long the runs of `stage` take, added up, for the progress bar.
    fn work(&self, cases: &[CaseId], stage: Stage) -> Duration {
        let runs = match stage {
            Stage::Baseline | Stage::Leaks => 1,
            Stage::Reruns => 5,
            Stage::Conditions | Stage::Company => 15,
            Stage::Timing | Stage::Pairs => 40,
        };
        let known = |&case| self.baseline(case).filter(|_| self.stage != Stage::Baseline);
        cases.iter().map(|case| known(case).unwrap_or(UNMEASURED) * runs).sum()
    }
}

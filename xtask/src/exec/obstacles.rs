//! Why this machine cannot provide a condition.

use super::Shared;
use super::slot::Slot;
use crate::conditions::{Effect, Tmpdir, program_in};
use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// How long a wrapper gets to run `true`. Valgrind and containers take a second or two.
const PATIENCE: Duration = Duration::from_secs(10);

/// The checks together take at most this part of a budget, so that the tests get the rest.
const BUDGET_SHARE: u32 = 4;

/// Each effect in use that cannot be had, with the reason.
pub(super) fn find(shared: &Shared, deadline: Option<Instant>) -> Vec<(Effect, String)> {
    let effects: Vec<Effect> =
        shared.chosen.in_use().flat_map(|one| one.effects).copied().collect();
    let wrappers = effects.iter().filter(|effect| matches!(effect, Effect::Wrapper(_))).count();
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let share = left.map_or(PATIENCE, |left| left / BUDGET_SHARE / wrappers.max(1) as u32);
    let mut slot = Slot::new(shared, 0);
    let mut check = |effect| Some((effect, obstacle(shared, &mut slot, effect, share)?));
    effects.into_iter().filter_map(&mut check).collect()
}

pub(crate) fn has_zone(zone: &str) -> bool {
    let zones = env::var_os("TZDIR").unwrap_or_else(|| "/usr/share/zoneinfo".into());
    Path::new(&zones).join(zone).exists()
}

fn obstacle(shared: &Shared, slot: &mut Slot, effect: Effect, share: Duration) -> Option<String> {
    let mut run = |words: &[&str], limit| {
        let arguments = words[1..].iter().map(Into::into);
        let program = program_in(&shared.root, words[0]).into();
        slot.run_words([program].into_iter().chain(arguments).collect(), limit)
    };
    match effect {
        Effect::NeedsZone(zone) => (!has_zone(zone))
            .then(|| format!("the time zone {zone} is not installed; install tzdata")),
        Effect::NeedsLocale(locale) => {
            let listed = run(&["locale", "-a"], PATIENCE);
            let installed = listed.is_ok_and(|(_, all)| all.lines().any(|line| line == locale));
            (!installed).then(|| format!("the locale {locale} is not installed"))
        }
        Effect::Tmpdir(Tmpdir::OtherFileSystem) => (shared.elsewhere.is_none())
            .then(|| "no second file system is writable and lets programs run".to_owned()),
        // A wrapper that cannot run anything would be blamed for every test.
        Effect::Wrapper(wrapper) => {
            let limit = share.min(PATIENCE);
            Some(match run(&[wrapper, &["true"]].concat(), limit) {
                Ok((Some(0), _)) => return None,
                Ok((Some(status), _)) => {
                    format!("its wrapper cannot run `true` ({})", ExitStatus::from_raw(status))
                }
                Ok((None, _)) => {
                    format!("its wrapper did not run `true` within {:.1} s", limit.as_secs_f64())
                }
                Err(stop) => {
                    let error = stop.into_error();
                    format!("its wrapper `{}` cannot start: {}", wrapper[0], error.root_cause())
                }
            })
        }
        _ => None,
    }
}

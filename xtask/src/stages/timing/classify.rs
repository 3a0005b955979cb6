//! Tells an ordering window from a time budget, and finds the smallest pause that fails.

use crate::model::Nature;
use std::collections::HashSet;

/// What the further runs of a confirmed race showed. `None` where there was no such run.
#[derive(Clone, Debug, Default)]
pub(super) struct Observations {
    pub smallest_ms: u64,
    /// Whether the same pause fails at the start of the task too.
    pub fails_at_start: Option<bool>,
    /// A pause of this length fails across a second's boundary, and passes within a second.
    pub across_a_second_ms: Option<u64>,
    /// What pauses of `smallest_ms` at every site of a task add up to.
    pub in_all_ms: Option<u64>,
    /// What was looked for in vain while the pause was at the start.
    pub polled: HashSet<String>,
    /// A second task of the test is kept back for the pause.
    pub is_pair: bool,
    pub takes_port: bool,
    pub catches_a_fork: bool,
    pub other_test: Option<String>,
    /// In words: the static or variable that the paused test was using.
    pub shared: Option<String>,
    /// The name of the file that the paused test was using, and the other test too.
    pub shared_file: Option<String>,
    /// For a pause in memory.
    pub shape: Option<super::memory::Shape>,
    /// How long the test waited for a lock of that one's, if that is above the tolerance.
    pub locked_out_ms: Option<u64>,
    /// In words: a wait that ran out only because of the pause.
    pub expired: Option<String>,
    /// In words: a sleep that ended during the pause.
    pub slept: Option<String>,
    /// In words: another task's look at what the paused one had just changed.
    pub early_look: Option<String>,
    /// That look came whenever the change did, and not at the end of a fixed sleep.
    pub look_was_waiting: bool,
    /// Another thread used the memory that the paused one was working on, and no deadline explains
    /// the smallest pause.
    pub has_clash: bool,
    /// With no timer or sleep to end, another thread came to what the paused one had yet to do.
    pub was_overtaken: bool,
    /// How long a second task was kept back for the pause, if that is above the tolerance.
    pub kept_back_ms: Option<u64>,
    /// No other task did anything during the pause.
    pub alone: bool,
}

/// The nature of a race, and the evidence for it.
///
/// The control at the task's start is not enough by itself: it also passes when the budget is
/// counted from a later moment. So above `tolerance_ms`, where the nature decides whether a finding
/// is an error, a window also needs someone who was waiting for it to open, and looked into it.
pub(super) fn classify(seen: &Observations, tolerance_ms: u64) -> (Nature, Vec<String>) {
    let mut reasons = Vec::new();
    let mut say = |reason: Option<String>| reasons.extend(reason);
    let window = if seen.takes_port {
        say(Some("The port was free for any process to take, however short the pause.".into()));
        true
    } else if let Some((other, millis)) = seen.other_test.as_ref().zip(seen.locked_out_ms) {
        say(Some(format!("It only waited {millis} ms for a lock that the paused `{other}` held.")));
        false
    } else if let Some(other) = &seen.other_test {
        say(Some(format!("It needs `{other}` to be running in the same process at that moment.")));
        say(seen.shared.as_ref().map(|shared| format!("The two share {shared}.")));
        say(seen.shared_file.as_ref().map(|name| format!("Both use one path for {name}.")));
        true
    } else if seen.catches_a_fork {
        say(Some("It needs one thread's fork to come while another has the file open.".into()));
        true
    } else if let Some(millis) = seen.across_a_second_ms {
        say(Some(format!(
            "A pause of {millis} ms fails if a new second begins in it, and passes if not."
        )));
        true
    } else if let Some(millis) = seen.kept_back_ms {
        say(Some(format!("A second task had to be kept back for {millis} ms to meet the pause.")));
        false
    } else if seen.has_clash
        && seen.was_overtaken
        && seen.fails_at_start == Some(true)
        && seen.smallest_ms <= tolerance_ms
    {
        say(Some("Nothing waits for the paused thread, so any delay will do.".into()));
        true
    } else if seen.has_clash
        && seen.fails_at_start == Some(false)
        && seen.smallest_ms <= tolerance_ms
    {
        say(Some("The same pause at the start of the thread passes, so the place matters.".into()));
        true
    } else {
        let each = seen.smallest_ms;
        say(seen.in_all_ms.map(|_| format!("That is the sum of pauses of up to {each} ms each.")));
        say(seen.fails_at_start.map(|fails| match fails {
            true => {
                "The same pause at the start of the task fails too, so any delay will do.".into()
            }
            false => "The same pause at the start of the task passes, so the place matters.".into(),
        }));
        say(seen
            .expired
            .as_ref()
            .map(|wait| format!("A timer ran out that does not in a passing run: {wait}.")));
        say(seen
            .alone
            .then(|| "No other task did anything during the pause: only time passed.".into()));
        let looked = seen.look_was_waiting || seen.smallest_ms <= tolerance_ms;
        say(seen.is_pair.then(|| "Two tasks had to be at these places at once.".into()));
        let place_matters = seen.is_pair || seen.fails_at_start == Some(false);
        let window = place_matters && seen.expired.is_none() && !seen.alone && looked;
        if window {
            say(seen
                .early_look
                .as_ref()
                .map(|look| format!("Another task saw the unfinished work: {look}.")));
        } else {
            say(seen
                .slept
                .as_ref()
                .map(|sleep| format!("A sleep ended during the pause: {sleep}.")));
        }
        window
    };
    (if window { Nature::OrderingWindow } else { Nature::TimeBudget }, reasons)
}

/// Narrows down the smallest failing pause.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bisection {
    passes: u64,
    pub fails: u64,
    tolerance: u64,
}

impl Bisection {
    pub(super) fn new(fails: u64, tolerance: u64) -> Bisection {
        Bisection { passes: 0, fails, tolerance }
    }

    /// The next length to try. The tolerance comes first, since the severity hangs on it.
    pub(super) fn next(&self) -> Option<u64> {
        let gap = self.fails - self.passes;
        if (self.passes + 1..self.fails).contains(&self.tolerance) {
            Some(self.tolerance)
        } else if gap <= (self.fails / 8).max(1) {
            // Closer than the scheduler's own noise.
            None
        } else if self.passes == 0 {
            Some(self.fails.div_ceil(4))
        } else {
            Some(self.passes + gap / 2)
        }
    }

    pub(super) fn note(&mut self, millis: u64, failed: bool) {
        *if failed { &mut self.fails } else { &mut self.passes } = millis;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bisection_is_close_quick_and_exact_about_the_tolerance() {
        for threshold in 1..=2000 {
            let (mut bisection, mut runs) = (Bisection::new(2000, 250), 0);
            while let Some(millis) = bisection.next() {
                bisection.note(millis, millis >= threshold);
                runs += 1;
            }
            assert!(
                (threshold..=threshold + threshold / 7).contains(&bisection.fails),
                "{threshold}"
            );
            assert_eq!(bisection.fails <= 250, threshold <= 250);
            assert!(runs <= 9, "{runs} runs for {threshold}");
        }
    }

    #[test]
    fn each_kind_of_evidence_gives_its_nature_and_is_named() {
        use Nature::{OrderingWindow, TimeBudget};
        type Edit = fn(&mut Observations);
        let cases: [(Edit, Nature, &str); 13] = [
            (|_| {}, OrderingWindow, "the place matters"),
            (|it| it.fails_at_start = Some(true), TimeBudget, "any delay will do"),
            (|it| it.kept_back_ms = Some(400), TimeBudget, "kept back for 400 ms"),
            (
                |it| (it.has_clash, it.was_overtaken, it.fails_at_start) = (true, true, Some(true)),
                OrderingWindow,
                "Nothing waits",
            ),
            (|it| (it.is_pair, it.fails_at_start) = (true, None), OrderingWindow, "Two tasks"),
            (
                |it| (it.has_clash, it.expired) = (true, Some("a poll".into())),
                OrderingWindow,
                "place",
            ),
            (|it| it.alone = true, TimeBudget, "only time passed"),
            (|it| it.expired = Some("the wait".into()), TimeBudget, "A timer ran out"),
            (|it| (it.takes_port, it.alone) = (true, true), OrderingWindow, "port was free"),
            (|it| (it.catches_a_fork, it.alone) = (true, true), OrderingWindow, "thread's fork"),
            (|it| it.across_a_second_ms = Some(100), OrderingWindow, "a new second"),
            (|it| it.other_test = Some("b".into()), OrderingWindow, "needs `b`"),
            (
                |it| (it.other_test, it.locked_out_ms) = (Some("b".into()), Some(300)),
                TimeBudget,
                "only waited 300 ms",
            ),
        ];
        for (edit, expected, reason) in cases {
            let mut seen =
                Observations { smallest_ms: 50, fails_at_start: Some(false), ..Default::default() };
            edit(&mut seen);
            let (nature, reasons) = classify(&seen, 250);
            assert_eq!(nature, expected, "{reason}");
            assert!(reasons.iter().any(|said| said.contains(reason)), "{reasons:?}");
        }
    }

    #[test]
    fn a_long_pause_is_a_window_only_if_someone_looked_into_it() {
        let nature = |seen: &Observations| classify(seen, 250).0;
        let mut seen = Observations {
            smallest_ms: 500,
            fails_at_start: Some(false),
            ..Observations::default()
        };
        assert_eq!(nature(&seen), Nature::TimeBudget);
        seen.early_look = Some("the test reads job.pid".into());
        assert_eq!(nature(&seen), Nature::TimeBudget);
        seen.look_was_waiting = true;
        assert_eq!(nature(&seen), Nature::OrderingWindow);
        assert_eq!(
            nature(&Observations { fails_at_start: Some(true), ..seen.clone() }),
            Nature::TimeBudget
        );
        seen.expired = Some("the test gives up".into());
        assert_eq!(nature(&seen), Nature::TimeBudget);
    }
}

//! Whether a failure here is the one in the log.
//!
//! It is if it has the same place and the same message. Besides pids, paths, ports and times, the
//! messages may differ in whatever differs between two runs here that failed for the same reason.

use super::places::Place;
use crate::frameworks::log::LEAKED;
use crate::model::{Failure, Finding, Gist, Kind, Provocation, is_word};
use std::mem::discriminant;
use std::path::Path;

/// Two messages with other words may be two errors at one line. With this many, it is a random name.
const RANDOM_WORDS_AFTER: usize = 3;

/// How many different messages are kept. A few show what varies, and each is compared with all.
const MOST_SAMPLES: usize = 256;

pub(super) struct Expected {
    place: Option<Place>,
    test_line: Option<Place>,
    gist: Gist,
    is_leak: bool,
    /// Whether the logged place says nothing, since it is in a program that rustdoc wrote.
    is_anywhere: bool,
    /// The different messages of the runs that failed at the place, and what was done to each.
    samples: Vec<(Vec<Provocation>, Gist)>,
}

impl Expected {
    /// For a failure that was logged at `commit`, in the checkout at `root`.
    pub(super) fn new(logged: &Failure, root: &Path, commit: Option<&str>) -> Expected {
        let place = |at, message| Place::new(at, message, &logged.output, (root, commit));
        Expected {
            place: logged.location.as_ref().map(|at| place(at, &logged.message)),
            test_line: logged.test_line.as_ref().map(|at| place(at, "")),
            gist: Gist::of(&logged.message),
            is_leak: logged.message == LEAKED,
            is_anywhere: false,
            samples: Vec::new(),
        }
    }

    pub(super) fn of_doctest(self) -> Expected {
        Expected { is_anywhere: self.place.as_ref().is_some_and(|it| !it.is_real), ..self }
    }

    /// Learns from a run that failed.
    pub(super) fn observe(&mut self, provocations: &[Provocation], failure: &Failure) {
        if !self.has_place_of(failure) {
            return;
        }
        let sample = (provocations.to_vec(), Gist::of(&failure.message));
        if !self.samples.contains(&sample) {
            if self.samples.len() == MOST_SAMPLES {
                self.samples.remove(0);
            }
            self.samples.push(sample);
        }
    }

    pub(super) fn is_finding(&self, finding: &Finding) -> bool {
        let Finding { kind, failure, recipe, .. } = finding;
        // A seed fixes values that were random in CI.
        let is_seeded = *kind == Kind::Random && recipe.with != recipe.without;
        let has_words = || {
            let ours = Gist::of(&failure.message);
            self.has_place_of(failure) && self.gist.cut_to(&ours).words() == ours.words()
        };
        match kind {
            Kind::Leak => self.is_leak,
            // What is known of how its values vary is gone after `--resume`.
            _ if failure.matches_log == Some(true) && self.has_place_of(failure) && has_words() => {
                true
            }
            _ => is_seeded && has_words() || self.is(failure, &recipe.with),
        }
    }

    /// Whether `failure`, which `provocations` bring about, is the logged one.
    pub(super) fn is(&self, failure: &Failure, provocations: &[Provocation]) -> bool {
        if !self.has_place_of(failure) {
            return false;
        }
        let ours = Gist::of(&failure.message);
        let repeats = self.samples.iter().filter(|(with, gist)| {
            with == provocations || are_akin(with, provocations) && gist.words() == ours.words()
        });
        let repeats: Vec<&Gist> = repeats.map(|(_, gist)| gist).chain([&ours]).collect();
        is_one_of(&self.gist.cut_to(&ours), &repeats)
    }

    fn has_place_of(&self, failure: &Failure) -> bool {
        // A helper that fails for two calls in one test has failed in two ways.
        let calls = self.test_line.as_ref().zip(failure.test_line.as_ref());
        calls.is_none_or(|(logged, ours)| logged.is(ours))
            && match (&self.place, &failure.location) {
                (Some(_), Some(_)) if self.is_anywhere => failure.test_line.is_none(),
                (Some(logged), Some(ours)) => logged.is(ours),
                (logged, ours) => logged.is_none() && ours.is_none(),
            }
    }
}

/// Whether both do the same things to a run, but for the length or the site of a pause and the like.
fn are_akin(one: &[Provocation], other: &[Provocation]) -> bool {
    let is_akin = |(one, other): (&Provocation, &Provocation)| match one {
        Provocation::Condition(_) | Provocation::After(_) => one == other,
        _ => discriminant(one) == discriminant(other),
    };
    one.len() == other.len() && one.iter().zip(other).all(is_akin)
}

/// Whether `logged` differs from `repeats` no more than they differ from each other.
fn is_one_of(logged: &Gist, repeats: &[&Gist]) -> bool {
    if repeats.contains(&logged) || repeats.iter().all(|gist| *gist == repeats[0]) {
        return repeats.contains(&logged);
    }
    let mut steady: Vec<&str> = repeats[0].tokens().collect();
    for repeat in repeats {
        let mut left: Vec<&str> = repeat.tokens().collect();
        steady.retain(|token| take(&mut left, token));
    }
    let mut rest: Vec<&str> = logged.tokens().collect();
    let mut wordings: Vec<_> = repeats.iter().map(|gist| gist.words()).collect();
    wordings.sort();
    wordings.dedup();
    let has_known_words =
        wordings.len() >= RANDOM_WORDS_AFTER || wordings.contains(&logged.words());
    let missing: Vec<&str> = steady.into_iter().filter(|token| !take(&mut rest, token)).collect();
    has_known_words
        && missing.is_empty()
        && (wordings.len() > 1 || !rest.iter().any(|it| is_word(it)))
}

fn take(tokens: &mut Vec<&str>, token: &str) -> bool {
    tokens.iter().position(|other| *other == token).map(|at| tokens.swap_remove(at)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(message: &str) -> Failure {
        Failure { message: message.to_owned(), ..Failure::default() }
    }

    /// Whether the first of `runs`, each a condition and a message, is the logged failure.
    fn matches(logged: &str, runs: &[(&str, &str)]) -> bool {
        let mut expected = Expected::new(&failure(logged), Path::new(""), None);
        let with = |name: &str| [Provocation::Condition(name.to_owned())];
        runs.iter().for_each(|(name, said)| expected.observe(&with(name), &failure(said)));
        expected.is(&failure(runs[0].1), &with(runs[0].0))
    }

    #[test]
    fn a_value_counts_unless_it_varies_by_itself() {
        assert!(matches("4 of 10", &[("a", "4 of 10")]));
        assert!(!matches("4 of 10", &[("a", "7 of 10"), ("a", "7 of 10")]));
        assert!(matches("4 of 10", &[("a", "7 of 10"), ("a", "8 of 10")]));
        assert!(!matches("4 of 99", &[("a", "7 of 10"), ("a", "8 of 10")]));
        // Two causes give two values, and say nothing of a third.
        assert!(!matches("4 of 10", &[("a", "7 of 10"), ("b", "4 of 10")]));
    }

    #[test]
    fn so_do_words_and_their_order() {
        assert!(!matches("b, c, a", &[("x", "c, b, a")]));
        assert!(matches("b, c, a", &[("x", "c, b, a"), ("x", "a, c, b")]));
        assert!(!matches("got Denied", &[("x", "got NotFound"), ("x", "got Refused")]));
        assert!(matches(
            "no key qx",
            &[("x", "no key ab"), ("x", "no key zr"), ("x", "no key kk")]
        ));
    }

    #[test]
    fn other_output_may_follow_the_logged_message() {
        assert!(matches("lost\nserver: shutting down", &[("x", "lost")]));
        assert!(!matches("lost", &[("x", "lost\n  left: 1")]));
    }
}

//! What a finding says of its random bytes.

use super::minimise;
use crate::hunt::Draft;
use crate::model::{Bits, Drawn, Excerpt, Kind, Origin, RandomSource, Randomness, Rate, count};

/// What is not tried on a test that cannot be traced.
pub(super) const SEEDS: &str = "seeds";

pub(super) const FAILS_TRACED: &str = "it fails when traced, whatever the seed";

pub(super) const SLOW_TRACED: &str =
    "it makes so many system calls that tracing slows it down many times over";

const FIX_ORDER: &str = "Do not rely on the order of a HashMap or HashSet: sort what comes out of \
    it, compare as sets, or use a BTreeMap or an IndexMap.";

const FIX_VALUE: &str = "Make the code or the assertion hold for every value that can be drawn: \
    allow for equal, zero and extreme values, or draw again. If the value is beside the point, \
    give the test a generator with a fixed seed.";

const FIX_EDGE: &str = "Handle this value, which real runs draw too: encode keys and ids at a fixed \
    width, allow for zero and for the top bit, or draw again. If the value is beside the point, \
    give the test a fixed one.";

pub(super) fn seed(
    randomness: &Randomness,
    drawn: Option<&Drawn>,
    place: Option<Excerpt>,
    rate: Rate,
    first_failed_run: u64,
) -> Draft {
    let what = drawn.map_or("random bytes".to_owned(), source);
    let trigger =
        format!("chance: {what}{}; {}, as with seed {}", at(&place), odds(rate), randomness.seed);
    let is_order = drawn.is_some_and(|drawn| drawn.source == RandomSource::HashKeys);
    let (fix, label) = match is_order {
        true => (FIX_ORDER, "the thread's first map draws the keys for all of its maps here"),
        false => (FIX_VALUE, DRAWN_HERE),
    };
    draft(&trigger, fix, first_failed_run, label, place)
}

/// `drawn` is the last of the draws that `needed` has bits of.
pub(super) fn edge(
    needed: &[Bits],
    drawn: &Drawn,
    place: Option<Excerpt>,
    rate: Rate,
    first_failed_run: u64,
) -> Draft {
    let value = if needed.iter().any(|bits| bits.ones) { "set bit" } else { "zero bit" };
    let bits = count(minimise::count(needed) as usize, value);
    let bytes: Vec<String> = needed.iter().map(|bits| bits.bytes.start.to_string()).collect();
    let part = match &bytes[..] {
        _ if needed.iter().any(|bits| bits.draw != drawn.draw) => {
            "several draws, the last of ".to_owned()
        }
        _ if drawn.draw.length == 1 => String::new(),
        [only] => format!("byte {only} of "),
        [others @ .., last] => format!("bytes {} and {last} of ", others.join(", ")),
        [] => String::new(),
    };
    let trigger =
        format!("chance: {bits} in {part}{}{}; {}", source(drawn), at(&place), odds(rate));
    draft(&trigger, FIX_EDGE, first_failed_run, DRAWN_HERE, place)
}

const DRAWN_HERE: &str = "the random bytes are drawn here";

fn draft(trigger: &str, fix: &str, first: u64, label: &str, place: Option<Excerpt>) -> Draft {
    let origin = place.map(|source| Origin { label: label.to_owned(), source });
    Draft { origin, ..Draft::error(Kind::Random, "", trigger, fix, first) }
}

fn source(drawn: &Drawn) -> String {
    let name = match drawn.source {
        RandomSource::HashKeys => return "the random order of a HashMap or HashSet".to_owned(),
        RandomSource::Getrandom | RandomSource::Malloc => "getrandom",
        RandomSource::DevUrandom => "/dev/urandom",
        RandomSource::DevRandom => "/dev/random",
        RandomSource::AtRandom => "AT_RANDOM",
    };
    format!("{} from {name}", count(drawn.draw.length as usize, "random byte"))
}

fn at(place: &Option<Excerpt>) -> String {
    match place {
        Some(Excerpt { file, line: Some(line), .. }) => format!(", drawn at {file}:{line}"),
        Some(Excerpt { file, .. }) => format!(", drawn in {file}"),
        None => String::new(),
    }
}

fn odds(Rate { estimate, low, high }: Rate) -> String {
    let [one_in, most, least] = [estimate, low, high].map(|share| (1.0 / share).round());
    let [percent, from, to] = [estimate, low, high].map(|share| (share * 100.0).round());
    match estimate {
        // Worked out from the bits, and not measured.
        _ if estimate == low => format!("at least 1 run in {one_in} fails"),
        0.1.. => format!("{percent}% of runs fail ({from}% to {to}%)"),
        _ => format!("1 run in {one_in} fails (between {least} and {most})"),
    }
}

//! Finding secrets in text.

use super::placeholder::{self, DECODED, ESCAPES, PASSWORD, Part, Step, TRIMMED, parts};
use super::variables::{is_common_word, is_secret_name, is_secret_value, url_password};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::ops::Range;

/// This many bytes of a secret do not turn up by chance, even inside a word.
const DISTINCTIVE: usize = 8;

/// The same for lower-case words, of which `token-for-localhost` shares some with honest text.
const DISTINCTIVE_WORDS: usize = 16;

/// The same next to a mark that says that text was cut there.
const DISTINCTIVE_AT_A_CUT: usize = 3;

/// What follows text that was cut short, and what comes before text that lost its start.
const CUT_AFTER: [&str; 2] = ["...", "…"];
const CUT_BEFORE: [&str; 3] = ["...", "…", " cut]\n"];

#[derive(Default)]
pub(super) struct Secrets {
    /// Names and values. Tests may get another value for a name than the hunt has.
    variables: BTreeSet<(String, String)>,
    /// Every way in which one of them may be written.
    spellings: Vec<Spelling>,
    /// For each run of `DISTINCTIVE` bytes: the spellings that have it, and where.
    pieces: HashMap<[u8; DISTINCTIVE], Vec<(usize, usize)>>,
}

struct Spelling {
    text: String,
    name: String,
    placeholder: String,
    counts: Counts,
}

/// Where a spelling is taken for the secret.
#[derive(Clone, Copy, PartialEq)]
enum Counts {
    /// Anywhere, and pieces of it do too.
    InPieces,
    /// Anywhere, but only whole: most of a URL is no secret.
    Whole,
    /// Only as a word of its own, because it is short.
    AsAWord,
    /// Only where the text calls it a secret, as in `--password test`. To mask a common word
    /// everywhere would ruin the text, and so give the word away.
    WhenLabelled,
}

/// A place in some text, and what to put there.
type Hit = (Range<usize>, String);

impl Secrets {
    pub(super) fn learn(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) {
        let text = |text: &OsStr| text.to_string_lossy().into_owned();
        let mut secret: Vec<_> = variables
            .into_iter()
            .map(|(name, value)| (text(name.as_ref()), text(value.as_ref())))
            .filter(|(name, value)| {
                url_password(value).is_some() || (is_secret_name(name) && is_secret_value(value))
            })
            .collect();
        // Of two names for one value, the same one is used in every process.
        secret.sort();
        for (name, value) in secret {
            if self.variables.insert((name.clone(), value.clone())) {
                self.add_variable(&name, &value);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    pub(super) fn value_of(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone())
    }

    fn add_variable(&mut self, name: &str, value: &str) {
        let is_url = url_password(value).is_some();
        let ways: &[&[Step]] =
            if is_url { &[&[], &[PASSWORD], &[PASSWORD, DECODED]] } else { &[&[], &[TRIMMED]] };
        for way in ways {
            let secret = way.iter().fold(value.to_owned(), |text, (_, step)| step(&text));
            let steps: Vec<_> = way.iter().map(|(name, _)| *name).collect();
            let counts = match secret.trim() {
                _ if is_url && way.is_empty() => Counts::Whole,
                word if is_common_word(word) || !is_secret_value(word) => Counts::WhenLabelled,
                word if word.len() < DISTINCTIVE => Counts::AsAWord,
                _ => Counts::InPieces,
            };
            self.add(name, &steps, secret.clone(), counts);
            // Twice, for a quoted command line or JSON inside a panic's message.
            for (first, escape) in ESCAPES {
                let once = escape(&secret);
                self.add(name, &[&steps[..], &[first]].concat(), once.clone(), counts);
                let (second, escape) = ESCAPES[0];
                self.add(name, &[&steps[..], &[first, second]].concat(), escape(&once), counts);
            }
            // Inside longer Base64, such as a header's `user:password`, it has two more spellings.
            for shift in (1..=2).filter(|_| counts == Counts::InPieces) {
                let shifted = BASE64_STANDARD_NO_PAD.encode(" ".repeat(shift) + &secret);
                self.add(name, &["part"], shifted[shift + 1..].to_owned(), counts);
            }
        }
    }

    fn add(&mut self, name: &str, steps: &[&str], text: String, counts: Counts) {
        if text.is_empty() || self.spellings.iter().any(|known| known.text == text) {
            return;
        }
        if counts == Counts::InPieces {
            for (offset, piece) in windows(&text) {
                self.pieces.entry(piece).or_default().push((self.spellings.len(), offset));
            }
        }
        let (name, placeholder) = (name.to_owned(), placeholder::new(name, steps));
        self.spellings.push(Spelling { text, name, placeholder, counts });
    }

    pub(super) fn mask_whole(&self, text: &str) -> String {
        self.replace(text, Secrets::whole_values)
    }

    pub(super) fn mask(&self, text: &str) -> String {
        let text = self.replace(&self.mask_whole(text), Secrets::long_pieces);
        self.replace(&text, Secrets::cut_ends)
    }

    /// Replaces what `find` finds, the longest first where two start together. Our own
    /// placeholders stay, so that text can be masked twice.
    fn replace(&self, text: &str, find: fn(&Secrets, &str) -> Vec<Hit>) -> String {
        let mut masked = String::with_capacity(text.len());
        for part in parts(text) {
            let plain = match part {
                Part::Secret { placeholder, name, .. } if self.value_of(name).is_some() => {
                    masked += placeholder;
                    continue;
                }
                Part::Secret { placeholder: plain, .. } | Part::Plain(plain) => plain,
            };
            let mut hits = find(self, plain);
            hits.sort_by_key(|(place, _)| (place.start, Reverse(place.end)));
            let mut done = 0;
            for (place, placeholder) in hits {
                if place.end > done {
                    masked += &plain[done..place.start.max(done)];
                    masked += &placeholder;
                    done = place.end;
                }
            }
            masked += &plain[done..];
        }
        masked
    }

    fn whole_values(&self, text: &str) -> Vec<Hit> {
        let mut hits = Vec::new();
        for spelling in &self.spellings {
            for (start, found) in text.match_indices(&spelling.text) {
                let place = start..start + found.len();
                if spelling.counts.between(&text[..place.start], &text[place.end..]) {
                    hits.push((place, spelling.placeholder.clone()));
                }
            }
        }
        hits
    }

    /// What is left of a secret that was cut, wrapped, or escaped in some unknown way.
    fn long_pieces(&self, text: &str) -> Vec<Hit> {
        let mut hits: Vec<Hit> = Vec::new();
        if self.pieces.is_empty() {
            return hits;
        }
        for (start, piece) in windows(text) {
            if hits.last().is_some_and(|(last, _)| start + DISTINCTIVE <= last.end) {
                continue;
            }
            let matches = self.pieces.get(&piece).into_iter().flatten().map(|&(index, offset)| {
                let spelling = &self.spellings[index];
                let pairs =
                    text.as_bytes()[start..].iter().zip(&spelling.text.as_bytes()[offset..]);
                (pairs.take_while(|(ours, theirs)| ours == theirs).count(), spelling)
            });
            let Some((length, spelling)) = matches.max_by_key(|(length, _)| *length) else {
                continue;
            };
            let found = &text.as_bytes()[start..start + length];
            let is_words =
                found.iter().all(|byte| matches!(byte, b'a'..=b'z' | b' ' | b'-' | b'_'));
            let is_blank =
                found.iter().all(|byte| !byte.is_ascii_alphanumeric() && byte.is_ascii());
            if !is_blank && (!is_words || length >= DISTINCTIVE_WORDS) {
                let is_boundary = |at: &usize| text.is_char_boundary(*at);
                let from = (start..).find(is_boundary).unwrap_or(start);
                let to = (from..=start + length).rfind(is_boundary).unwrap_or(from);
                hits.push((from..to, spelling.part()));
            }
        }
        hits
    }

    /// The first or the last few letters of a secret, next to a mark that says it was cut.
    fn cut_ends(&self, text: &str) -> Vec<Hit> {
        let places = |marks: &[&'static str]| -> Vec<_> {
            marks.iter().flat_map(|mark| text.match_indices(*mark)).collect()
        };
        let mut ends = places(&CUT_AFTER);
        // As in `[120 bytes cut]` on a line of its own.
        ends.extend(text.match_indices(" cut]\n").filter_map(|(at, mark)| {
            Some((text[..at].rfind('\n').filter(|&line| text[line..].starts_with("\n["))?, mark))
        }));
        let starts = places(&CUT_BEFORE);
        let lengths = || (DISTINCTIVE_AT_A_CUT..DISTINCTIVE_WORDS).rev();
        let mut hits = Vec::new();
        for spelling in self.spellings.iter().filter(|it| it.counts == Counts::InPieces) {
            let secret = &spelling.text;
            for &(end, _) in &ends {
                let mut heads = lengths().filter_map(|length| secret.get(..length));
                let head = heads.find(|head| text[..end].ends_with(head));
                hits.extend(head.map(|head| (end - head.len()..end, spelling.part())));
            }
            for start in starts.iter().map(|(at, mark)| at + mark.len()) {
                let mut tails =
                    lengths().filter_map(|n| secret.get(secret.len().checked_sub(n)?..));
                let tail = tails.find(|tail| text[start..].starts_with(tail));
                hits.extend(tail.map(|tail| (start..start + tail.len(), spelling.part())));
            }
        }
        hits
    }
}

impl Spelling {
    fn part(&self) -> String {
        placeholder::new(&self.name, &["part"])
    }
}

impl Counts {
    fn between(self, before: &str, after: &str) -> bool {
        let in_word = |c: char| c.is_alphanumeric();
        // The letter of an option, as in `-pVALUE`, or of an escape, as in `\nVALUE`, is no word.
        let after_letter = before.strip_suffix(in_word).is_some_and(|it| it.ends_with(['-', '\\']));
        let is_word = (!before.ends_with(in_word) || after_letter) && !after.starts_with(in_word);
        match self {
            Counts::InPieces | Counts::Whole => true,
            Counts::AsAWord => is_word,
            Counts::WhenLabelled => {
                let is_in_url = before.ends_with(':') && after.starts_with('@');
                is_in_url || (is_word && !after.starts_with('_') && ends_with_label(before))
            }
        }
    }
}

/// Whether it ends like `PASSWORD=`, `"token": "` or `--password `.
fn ends_with_label(text: &str) -> bool {
    let labelled = text.trim_end_matches([' ', '=', ':', '"', '\'', '\\']);
    let between = &text[labelled.len()..];
    let mut words = labelled.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let label = words.next().unwrap_or_default();
    let assigns = between.contains(['=', ':']) && !between.contains("::");
    (assigns || (label.starts_with('-') && !between.is_empty())) && is_secret_name(label)
}

fn windows(text: &str) -> impl Iterator<Item = (usize, [u8; DISTINCTIVE])> {
    text.as_bytes().windows(DISTINCTIVE).filter_map(|piece| piece.try_into().ok()).enumerate()
}

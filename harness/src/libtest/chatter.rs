//! Telling what libtest prints about a test from what the test prints. Both go to stdout.

use std::process::ExitStatus;

use crate::outcome::Verdict;

/// libtest's report is short but for one panic message. More than this after a result line means
/// that the test printed the line itself.
const LONGEST_REPORT: usize = 4 << 20;

/// Takes the output of `libtest --exact NAME --nocapture` as it comes.
pub(super) struct Chatter {
    /// What libtest may yet print, each in one write.
    phrases: Vec<(Vec<u8>, Phrase)>,
    /// The end of the output so far, where it may be the start of a phrase.
    unsure: Vec<u8>,
    /// All since the last result line, which is libtest's unless another follows.
    report: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phrase {
    Remark,
    Result,
}

impl Chatter {
    pub(super) fn new(name: &str) -> Self {
        let phrases = [
            ("\nrunning 1 test\n".into(), Phrase::Remark),
            (format!("test {name} has been running for over 60 seconds\n"), Phrase::Remark),
            (format!("test {name} ... "), Phrase::Result),
            (format!("test {name} - should panic ... "), Phrase::Result),
        ];
        let phrases = phrases.map(|(text, phrase): (String, _)| (text.into_bytes(), phrase)).into();
        Self { phrases, unsure: Vec::new(), report: Vec::new() }
    }

    /// Gives `own` whatever is now known to be the test's own output.
    pub(super) fn push(&mut self, bytes: &[u8], own: &mut dyn FnMut(&[u8])) {
        let mut text = std::mem::take(&mut self.unsure);
        text.extend_from_slice(bytes);
        let (mut start, mut at) = (0, 0);
        // A bare loop, since this sees every byte and is built without optimisation.
        while at < text.len() {
            if text[at] != b't' && text[at] != b'\n' {
                at += 1;
                continue;
            }
            let rest = &text[at..];
            if let Some(index) = self.phrases.iter().position(|it| rest.starts_with(&it.0)) {
                self.pass(&text[start..at], own);
                at += self.found(index, own);
                start = at;
            } else if self.phrases.iter().any(|it| it.0.starts_with(rest)) {
                break;
            } else {
                at += 1;
            }
        }
        self.pass(&text[start..at], own);
        self.unsure = text.split_off(at);
    }

    /// Acts on a phrase, and gives its length.
    fn found(&mut self, index: usize, own: &mut dyn FnMut(&[u8])) -> usize {
        match &self.phrases[index] {
            (_, Phrase::Remark) => self.phrases.remove(index).0.len(),
            (text, Phrase::Result) => {
                own(&std::mem::replace(&mut self.report, text.clone()));
                text.len()
            }
        }
    }

    fn pass(&mut self, bytes: &[u8], own: &mut dyn FnMut(&[u8])) {
        if self.report.is_empty() {
            return own(bytes);
        }
        self.report.extend_from_slice(bytes);
        if self.report.len() > LONGEST_REPORT {
            own(&std::mem::take(&mut self.report));
        }
    }

    /// Gives `own` the rest, and judges the test by libtest's summary and the process's status.
    pub(super) fn finish(mut self, status: ExitStatus, own: &mut dyn FnMut(&[u8])) -> Verdict {
        let unsure = std::mem::take(&mut self.unsure);
        self.pass(&unsure, own);
        let report = String::from_utf8_lossy(&self.report);
        let Some((summary, time)) = report.rsplit_once(" filtered out") else {
            own(&self.report);
            return Verdict::of_process(&[], status);
        };
        // Exit handlers print after libtest.
        own(time.split_once("\n\n").unwrap_or_default().1.as_bytes());
        let counts = summary.rsplit_once(". ").unwrap_or_default().1;
        if counts.contains(" passed; 0 failed; 0 ignored") && !counts.starts_with("0 ") {
            return Verdict::of_process(Verdict::PASSED, status);
        }
        let note = summary.split_once(" stdout ----\nnote: ").unwrap_or_default().1;
        Verdict::Failed(note.rsplit_once("\n\nfailures:\n").unwrap_or_default().0.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const BANNER: &str = "\nrunning 1 test\n";
    const PASSED: &str = "test a ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; \
                          0 measured; 7 filtered out; finished in 0.01s\n\n";
    /// What a test may print, a whole run of its own binary included.
    const PIECES: [&str; 7] = ["x", "\n", "test ", "test a", "test a ... ", BANNER, PASSED];

    fn judge(output: &str, chunk: usize) -> (String, Verdict) {
        let (mut chatter, mut own) = (Chatter::new("a"), Vec::new());
        let mut keep = |bytes: &[u8]| own.extend_from_slice(bytes);
        output.as_bytes().chunks(chunk).for_each(|bytes| chatter.push(bytes, &mut keep));
        let verdict = chatter.finish(ExitStatus::default(), &mut keep);
        (String::from_utf8(own).unwrap(), verdict)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn the_tests_own_output_is_all_that_is_left_however_it_is_cut(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..8),
            chunk in 1..50usize,
        ) {
            let own = pieces.concat();
            let judged = judge(&format!("{BANNER}{own}{PASSED}at exit"), chunk);
            prop_assert_eq!(judged, (own + "at exit", Verdict::Passed));
        }
    }

    #[test]
    fn a_status_of_zero_is_no_pass_without_a_test_that_passed() {
        for output in ["", "test a ... ", &PASSED.replace("1 passed", "0 passed")] {
            assert!(judge(&format!("{BANNER}{output}"), 9).1.is_failure(), "{output}");
        }
    }
}

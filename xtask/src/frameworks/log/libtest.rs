//! The failures in the output of `cargo test`.
//!
//! Cargo names the binaries on stderr, and they report on stdout. A CI system may merge the two in
//! any order, so each stream is read by itself and they are paired up at the end.

use super::{Binary, Entry, HUNG, Who, nearest_first, panics};
use crate::frameworks::panics::{is_test, thread_in};
use crate::frameworks::plain_failure;

/// What one binary printed, from `running N tests` on.
#[derive(Default)]
struct Block<'a> {
    /// How many binaries cargo had announced before it.
    headings: usize,
    /// The tests with a result, in the order in which they ended.
    ended: Vec<&'a str>,
    /// Each failed test, and how much uncaptured output there was when it ended.
    failed: Vec<(&'a str, usize)>,
    /// Tests that were said to be slow, or to have started.
    running: Vec<&'a str>,
    sections: Vec<(&'a str, Vec<&'a str>)>,
    uncaptured: Vec<&'a str>,
    part: Part,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    Results,
    /// The output of tests that passed, under `--show-output`.
    Successes,
    /// After `failures:`, where sections or the list of names follow.
    Failures,
    Section,
    Closed,
}

#[derive(Default)]
struct Reader<'a> {
    blocks: Vec<Block<'a>>,
    headings: Vec<Binary>,
    /// Each binary that cargo says has failed, and how its process ended if that was not as usual.
    hints: Vec<(Binary, Option<String>)>,
    /// Whether cargo has spoken since the last block began, so that the next is not a child's.
    has_moved_on: bool,
    /// How many runs of libtest by a test's children are open.
    depth: usize,
    passed: usize,
}

/// The failures, and how many tests passed.
pub(super) fn read(lines: &[&str]) -> (Vec<Entry>, usize) {
    let mut reader = Reader::default();
    reader.open();
    lines.iter().for_each(|line| reader.take(line));
    (reader.entries(), reader.passed)
}

impl<'a> Reader<'a> {
    fn open(&mut self) {
        self.blocks.push(Block { headings: self.headings.len(), ..Block::default() });
        (self.has_moved_on, self.depth) = (false, 0);
    }

    fn take(&mut self, line: &'a str) {
        let (is_first, at) = (self.blocks.len() == 1, self.blocks.len() - 1);
        let part = self.blocks[at].part;
        if let Some(binary) = Binary::in_heading(line) {
            self.headings.push(binary);
            self.has_moved_on = true;
        } else if let Some(binary) = Binary::in_rerun_hint(line) {
            self.hints.push((binary, None));
            self.has_moved_on = true;
        } else if let Some(how) = abnormal_end(line) {
            self.hints.last_mut().into_iter().for_each(|hint| hint.1 = Some(how.clone()));
        } else if is_cargos_summary(line) {
        } else if is_announcement(line) {
            let is_over = is_first || self.has_moved_on && part != Part::Section;
            if is_over || part == Part::Closed { self.open() } else { self.depth += 1 }
        } else if let Some((_, totals)) = line.split_once("test result: ") {
            match self.depth {
                0 => {
                    self.blocks[at].part = Part::Closed;
                    let passed = totals.split(' ').nth(1).and_then(|it| it.parse::<u32>().ok());
                    self.passed += passed.unwrap_or_default() as usize;
                }
                _ => self.depth -= 1,
            }
        } else if self.depth > 0 {
            self.blocks[at].keep(line);
        } else {
            self.blocks[at].take(line);
        }
    }

    fn entries(&self) -> Vec<Entry> {
        // What comes before the first announcement is a block only if the log was cut there.
        let is_red = |&(at, block): &(usize, &Block)| {
            !block.failed.is_empty() || at > 0 && block.part != Part::Closed
        };
        let red: Vec<(usize, &Block)> = self.blocks.iter().enumerate().filter(is_red).collect();
        let is_compiled = |(_, block): &&(usize, &Block)| !block.has_doctests();
        let hints: Vec<_> = self.hints.iter().filter(|(binary, _)| !binary.is_doc()).collect();
        // A binary that hangs is the last, and gets no hint.
        let hangs = red.last().is_some_and(|(_, it)| it.part != Part::Closed && !it.has_doctests());
        let unhinted = red.iter().filter(is_compiled).count().checked_sub(hints.len());
        let are_paired = unhinted.is_some_and(|count| count <= usize::from(hangs));
        let mut hints_left = hints.iter().filter(|_| are_paired);

        let mut entries = Vec::new();
        for &(at, block) in &red {
            let guesses = self.guesses(at);
            let hint = if block.has_doctests() { None } else { hints_left.next() };
            let binaries = match hint {
                Some((binary, _)) if guesses.len() > 1 => vec![binary.clone()],
                Some((binary, _)) => vec![binary.clone().named_as(guesses.first())],
                None if guesses.is_empty() && block.has_doctests() => vec![Binary::any_doctests()],
                None => guesses,
            };
            let ending = hint.and_then(|(_, ending)| ending.as_deref());
            entries.extend(block.entries(&binaries, ending));
        }
        if entries.is_empty() {
            // A harness of the project's own, or a crash after the last test.
            entries.extend(hints.iter().map(|(binary, ending)| Entry {
                failure: ending.as_ref().map(|ending| plain_failure(ending, "")),
                ..self.blocks[0].entry(Who::Unfinished, std::slice::from_ref(binary))
            }));
        }
        if entries.is_empty() && self.passed == 0 {
            entries = self.blocks[0].bare_panics();
        }
        entries
    }

    /// The binaries that the headings allow for the block at `at`.
    fn guesses(&self, at: usize) -> Vec<Binary> {
        let block = &self.blocks[at];
        let in_turn = at.checked_sub(1).and_then(|at| self.headings.get(at));
        let before = block.headings.checked_sub(1).and_then(|at| self.headings.get(at));
        let mut guesses = match in_turn {
            Some(_) if in_turn == before || self.headings.len() + 1 == self.blocks.len() => {
                vec![in_turn]
            }
            _ if at == 0 => vec![self.headings.first().filter(|_| self.blocks.len() == 1)],
            _ => vec![before, in_turn, self.headings.get(block.headings)],
        };
        guesses.dedup();
        let is_fit = |binary: &&Binary| binary.is_doc() == block.has_doctests();
        guesses.into_iter().flatten().filter(is_fit).cloned().collect()
    }
}

impl<'a> Block<'a> {
    fn take(&mut self, line: &'a str) {
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" ----"));
        match (self.part, heading) {
            (Part::Closed, _) => {}
            _ if line == "failures:" => self.part = Part::Failures,
            (Part::Results, _) if line == "successes:" => self.part = Part::Successes,
            (Part::Successes, _) => {}
            (_, Some(heading)) if self.is_heading(heading) => {
                let name = heading.strip_suffix(" stdout").unwrap_or(heading);
                self.fail(name);
                self.sections.push((name, Vec::new()));
                self.part = Part::Section;
            }
            (Part::Failures, _) => {
                line.strip_prefix("    ").into_iter().for_each(|it| self.fail(it))
            }
            (Part::Section, _) => self.keep(line),
            (Part::Results, _) => self.take_result(line),
        }
    }

    /// libtest-mimic has no `stdout` in a heading, which then looks like any line with dashes.
    fn is_heading(&self, heading: &str) -> bool {
        heading.ends_with(" stdout") || self.failed.iter().any(|(name, _)| *name == heading)
    }

    fn keep(&mut self, line: &'a str) {
        match self.sections.last_mut() {
            Some((_, lines)) => lines.push(line),
            None => self.uncaptured.push(line),
        }
    }

    fn take_result(&mut self, line: &'a str) {
        let slow = line.split_once(" has been running for over ").map(|(start, _)| start);
        if let Some(name) = slow.and_then(name_in) {
            return self.running.push(name);
        }
        let started = line.split_once(" ...").and_then(|(it, said)| Some((name_in(it)?, said)));
        let (name, said) = match started {
            Some((name, said)) => {
                self.running.push(name);
                (Some(name), said.trim_start())
            }
            // Under `--quiet`.
            _ if line.ends_with(" --- FAILED") => (line.strip_suffix(" --- FAILED"), "FAILED"),
            // Uncaptured output has come between a test's name and its result.
            _ => (self.running.last().copied().filter(|_| line == "ok" || line == "FAILED"), line),
        };
        let result = said.split([' ', ',']).next().unwrap_or_default();
        match name.filter(|_| ["ok", "ignored"].contains(&result) || said.starts_with("FAILED")) {
            Some(name) => {
                self.running.retain(|other| *other != name);
                self.ended.push(name);
                if said.starts_with("FAILED") {
                    self.fail(name);
                }
                // Whatever message was being printed has ended.
                self.uncaptured.push("");
            }
            None => self.uncaptured.push(said),
        }
    }

    fn fail(&mut self, name: &'a str) {
        if !self.failed.iter().any(|(other, _)| *other == name) {
            self.failed.push((name, self.uncaptured.len()));
        }
    }

    fn has_doctests(&self) -> bool {
        let mut names = self.failed.iter().map(|(name, _)| name).chain(&self.ended);
        names.next().or(self.running.first()).is_some_and(|name| name.contains("(line "))
    }

    fn entry(&self, who: Who, binaries: &[Binary]) -> Entry {
        let place = |names: &[String]| self.ended.iter().position(|it| *it == names[0]);
        let at = if let Who::Named(names) = &who { place(names) } else { None };
        let neighbours = nearest_first(&self.ended, at.unwrap_or(self.ended.len()));
        Entry { binaries: binaries.to_vec(), who, failure: None, neighbours, is_isolated: false }
    }

    /// `ending` says how the process died, if it did.
    fn entries(&self, binaries: &[Binary], ending: Option<&str>) -> Vec<Entry> {
        let named = |name: &str| self.entry(Who::Named(vec![name.to_owned()]), binaries);
        let failed = self.failed.iter().map(|&(name, ended_at)| {
            let section = self.sections.iter().find(|(own, _)| *own == name);
            let captured = section.and_then(|(_, lines)| panics::read(lines, None));
            let failure = captured.or_else(|| panics::read(&self.printed_by(name, ended_at), None));
            Entry { failure, ..named(name) }
        });
        let mut entries: Vec<Entry> = failed.collect();
        let is_stuck = !self.running.is_empty() || entries.is_empty();
        if self.part != Part::Results || !(ending.is_some() || is_stuck) {
            return entries;
        }
        let failure = match ending {
            Some(_) => panics::read(&self.last_words(), ending),
            None => Some(plain_failure(HUNG, "")),
        };
        let last = self.uncaptured.iter().rev().find_map(|line| thread_in(line));
        let last = last.filter(|it| ending.is_some() && is_test(it) && !self.ended.contains(it));
        let mut unfinished: Vec<Entry> = match last {
            Some(name) => vec![named(name)],
            None => self.running.iter().map(|name| named(name)).collect(),
        };
        if unfinished.is_empty() {
            unfinished.push(self.entry(Who::Unfinished, binaries));
        }
        entries.extend(unfinished.into_iter().map(|it| Entry { failure: failure.clone(), ..it }));
        entries
    }

    /// What the process printed as it died, without what cargo then said.
    fn last_words(&self) -> Vec<&'a str> {
        let start = self.uncaptured.iter().rposition(|line| thread_in(line).is_some());
        let lines = self.uncaptured[start.unwrap_or(self.uncaptured.len())..].iter().copied();
        lines.take_while(|line| !line.starts_with("error: ")).collect()
    }

    /// The uncaptured output that belongs to a test which ended at `ended_at`: its own panic, and
    /// before it that of a thread which it may have started, or else the error that it returned.
    fn printed_by(&self, test: &str, ended_at: usize) -> Vec<&'a str> {
        let lines = &self.uncaptured;
        let threads = || (0..lines.len()).filter_map(|at| Some((at, thread_in(lines[at])?)));
        let panic_at = |at: usize| {
            let rest = lines[at + 1..].iter().take_while(|line| thread_in(line).is_none());
            [&lines[at]].into_iter().chain(rest).copied()
        };
        // On one thread, older releases ran the tests on `main`.
        let on_main = || threads().rfind(|&(at, thread)| thread == "main" && at < ended_at);
        let Some((own, _)) = threads().rfind(|&(_, thread)| thread == test).or_else(on_main) else {
            let error = lines[..ended_at].iter().rfind(|line| line.starts_with("Error: "));
            return error.into_iter().copied().collect();
        };
        let worker = threads().rfind(|&(at, thread)| at < own && !is_test(thread));
        worker.into_iter().flat_map(|(at, _)| panic_at(at)).chain(panic_at(own)).collect()
    }

    /// For a log that is no more than a pasted panic.
    fn bare_panics(&self) -> Vec<Entry> {
        let threads = self.uncaptured.iter().filter_map(|line| thread_in(line));
        let entry = |name: &str| Entry {
            failure: panics::read(&self.printed_by(name, 0), None),
            ..self.entry(Who::Named(vec![name.to_owned()]), &[])
        };
        threads.filter(|name| is_test(name)).map(entry).collect()
    }
}

/// Whether the line is `running 3 tests`.
fn is_announcement(line: &str) -> bool {
    let count = line.strip_prefix("running ").and_then(|rest| rest.split_once(' '));
    count.is_some_and(|(count, noun)| count.parse::<u32>().is_ok() && noun.starts_with("test"))
}

/// The name in `test NAME - should panic`, which may follow another test's unfinished line.
fn name_in(start: &str) -> Option<&str> {
    let label = start.strip_prefix("test ").or_else(|| Some(start.rsplit_once("test ")?.1))?.trim();
    let modes = [" - should panic", " - compile fail", " - compile"];
    let name = modes.iter().find_map(|mode| label.strip_suffix(mode)).unwrap_or(label);
    // libtest-mimic puts a trial's kind before its name here, and nowhere else.
    Some(name.strip_prefix('[').and_then(|it| it.split_once("] ")).map_or(name, |it| it.1.trim()))
}

/// Whether the line is of cargo's closing list of the targets that failed.
fn is_cargos_summary(line: &str) -> bool {
    let is_title = line.starts_with("error: ") && line.ends_with(" failed:");
    is_title || line == "Caused by:" || line.starts_with("    `-") && line.ends_with('`')
}

/// How a test binary ended, from cargo's `process didn't exit successfully: ... (signal: 6, ...)`.
fn abnormal_end(line: &str) -> Option<String> {
    let (_, command) = line.split_once("  process didn't exit successfully: ")?;
    let (_, status) = command.rsplit_once(" (")?;
    let code = || status.strip_prefix("exit status: ")?.strip_suffix(')');
    let exited = || Some(format!("it exited with status {}", code()?));
    panics::signal_in(status).map(panics::killed_by).or_else(exited)
}

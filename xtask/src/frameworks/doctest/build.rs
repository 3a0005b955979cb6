//! Having rustdoc build doctests, and keeping the programs.
//!
//! On one thread, libtest prints a doctest's name before rustdoc builds it. The runner then adds to
//! the same transcript where it has put the program, and reports success without running it.

use super::library::{Library, write_script};
use super::{Doctest, Name};
use crate::frameworks::{Target, escapes, failure};
use crate::model::Failure;
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Tells a program of merged doctests which of them to run.
pub(super) const NUMBER: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";

/// A program of merged doctests is their harness too. It starts what `RUSTDOC_DOCTEST_BIN_PATH`
/// names for each of them, so it is started here with this script in that place.
const RUNNER: &str = r#"#!/bin/sh
if [ -n "$RUSTDOC_DOCTEST_RUN_NB_TEST" ]; then
    echo "kept as $STEADFAST_MERGED $RUSTDOC_DOCTEST_RUN_NB_TEST" >> "$0.out"
    exit
fi
cp "$1" "$0.$$" || exit
for source in "${1%/*}"/doctest_bundle_*.rs; do
    [ -f "$source" ] && grep -q RUSTDOC_DOCTEST_BIN_PATH "$1" && cp "$source" "$0.$$.rs" || break
    STEADFAST_MERGED=$$ RUSTDOC_DOCTEST_BIN_PATH=$0 exec "$1" >> "$0.out"
done
echo "kept as $$" >> "$0.out"
"#;

/// Each start of rustdoc reads the whole crate again, which takes about as long as two doctests.
const PER_START: usize = 12;

/// Once the programs take this much room, the next are built without debug information, which is
/// nine tenths of each. Their findings then lack the source line of a pause.
const MOST_BYTES: u64 = 1 << 30;

/// How soon an interrupt is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Built {
    Program {
        should_panic: bool,
        merged: Option<Merged>,
    },
    /// It is `no_run` or `compile_fail`, and the compiler did as expected.
    NothingToRun,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Merged {
    pub(super) number: u32,
    /// What rustdoc made of the doctests, which is where their panics point.
    pub(super) source: PathBuf,
}

/// How many of `waiting`, from the first on, are best built together on `jobs` cores.
pub(crate) fn next_batch(waiting: &[&Target], jobs: usize) -> usize {
    let library = |target: &Target| Some(target.doctest.as_ref()?.library.clone());
    let Some(first) = waiting.first().and_then(|it| library(it)) else { return waiting.len() };
    let same =
        waiting.iter().take_while(|it| library(it).is_some_and(|it| Arc::ptr_eq(&it, &first)));
    if first.merges() { same.count() } else { same.count().min(PER_START * jobs) }
}

/// Builds the doctests of one batch. It gives up, and leaves them waiting, once `is_stopped`.
pub(crate) fn build_doctests(
    batch: &[&Target],
    jobs: usize,
    is_stopped: &(dyn Fn() -> bool + Sync),
) -> Result<()> {
    let batch: Vec<(&Target, &Doctest)> =
        batch.iter().filter_map(|&target| Some((target, target.doctest.as_ref()?))).collect();
    let Some((_, Doctest { library, .. })) = batch.first() else { return Ok(()) };
    let size = if library.merges() { batch.len() } else { batch.len().div_ceil(jobs) };
    std::thread::scope(|scope| {
        // A script cannot be started while another thread's child holds it open for writing.
        let runners: Vec<PathBuf> =
            batch.chunks(size).map(|_| runner(library)).collect::<Result<_>>()?;
        let parts = batch.chunks(size).zip(runners);
        let start =
            |(part, runner)| scope.spawn(move || build_part(library, part, runner, is_stopped));
        let threads: Vec<_> = parts.map(start).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("building does not panic"))
    })
}

fn runner(library: &Library) -> Result<PathBuf> {
    fs::create_dir_all(&library.folder)?;
    let script = tempfile::tempdir_in(&library.folder)?.keep().join("runner");
    write_script(&script, RUNNER)?;
    Ok(script)
}

fn build_part(
    library: &Library,
    part: &[(&Target, &Doctest)],
    runner: PathBuf,
    is_stopped: &dyn Fn() -> bool,
) -> Result<()> {
    static BYTES: AtomicU64 = AtomicU64::new(0);
    let mut arguments = vec!["--test-threads=1", "--color=never"];
    arguments.extend(part.iter().any(|(_, it)| it.is_ignored).then_some("--include-ignored"));
    arguments.extend(part.iter().map(|(_, doctest)| doctest.filter()));
    let transcript = runner.with_extension("out");
    let file = File::options().create(true).append(true).open(&transcript)?;
    let mut rustdoc = library.rustdoc(&arguments);
    rustdoc.arg("--test-runtool").arg(&runner).stdout(file.try_clone()?).stderr(file);
    rustdoc.args((BYTES.load(Relaxed) > MOST_BYTES).then_some("-Cstrip=debuginfo"));
    // What an interrupted rustdoc leaves then goes with the scratch folder.
    rustdoc.env("TMPDIR", runner.with_file_name(""));
    // Under this, rustdoc would print in the midst of the transcript.
    let mut child =
        rustdoc.env_remove("RUST_TEST_NOCAPTURE").spawn().context("cannot run rustdoc")?;
    while child.try_wait()?.is_none() && !is_stopped() {
        std::thread::sleep(LOOK_EVERY);
    }
    if is_stopped() {
        let _ = child.kill();
        return Ok(child.wait().map(drop)?);
    }

    let text = escapes::strip(&String::from_utf8_lossy(&fs::read(&transcript)?));
    let results = results(&text);
    for (target, doctest) in part {
        let result = results.get(doctest.name.as_str()).with_context(|| {
            let tail = failure::plain_failure("", &text).output;
            format!(
                "rustdoc did not build the doctest `{}`; it said:\n{tail}",
                doctest.name.as_str()
            )
        })?;
        let built = match (result.kept, result.has_failed) {
            (Some((id, number)), has_failed) => {
                let program = runner.with_extension(id);
                keep(&program, &target.program)?;
                BYTES.fetch_add(number.map_or(program.metadata()?.len(), |_| 0), Relaxed);
                let source = runner.with_extension(format!("{id}.rs"));
                // The runner said that it ran to its end, which only fails one that should panic.
                Built::Program {
                    should_panic: has_failed,
                    merged: number.map(|number| Merged { number, source }),
                }
            }
            (None, false) => Built::NothingToRun,
            (None, true) => Built::Failed(doctest.failed_to_build(&text)),
        };
        let _ = doctest.built.set(built);
    }
    Ok(())
}

fn keep(program: &Path, place: &Path) -> Result<()> {
    let linked =
        fs::create_dir_all(place.with_file_name("")).and_then(|()| fs::hard_link(program, place));
    linked.with_context(|| format!("cannot keep a doctest at {}", place.display()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Said<'a> {
    /// What the runner has named the program, and the doctest's number if that has several.
    kept: Option<(&'a str, Option<u32>)>,
    has_failed: bool,
}

/// What the transcript says of each doctest that came to a result.
fn results(transcript: &str) -> HashMap<&str, Said<'_>> {
    let (mut results, mut open) = (HashMap::<&str, Said>::new(), None);
    for mut line in transcript.lines() {
        if let Some((label, rest)) =
            line.strip_prefix("test ").and_then(|it| it.split_once(" ... "))
        {
            // Such as ` - compile fail` may follow the name.
            let name =
                label.rfind(')').map(|end| &label[..=end]).filter(|it| Name::parse(it).is_some());
            (open, line) = (name.map(|name| (name, Said::default())), rest);
        }
        let Some((name, said)) = &mut open else { continue };
        if let Some(place) = line.strip_prefix("kept as ") {
            let (id, number) = place.split_once(' ').unwrap_or((place, ""));
            said.kept = Some((id, number.parse().ok()));
        } else if ["ok", "FAILED", "ignored"].contains(&line) {
            said.has_failed = line == "FAILED";
            let first = results.entry(name).or_insert(*said);
            // Of namesakes, one that does not build counts most.
            if said.has_failed && said.kept.is_none() {
                *first = *said;
            }
            open = None;
        }
    }
    results
}

impl Doctest {
    fn failed_to_build(&self, transcript: &str) -> Failure {
        let heading = format!("---- {} stdout ----\n", self.name.as_str());
        let own = transcript.split_once(&heading).map_or(transcript, |(_, rest)| rest);
        let own = ["\n---- ", "\nfailures:\n"]
            .iter()
            .fold(own, |own, end| own.split(end).next().unwrap_or(own));
        let error = own.lines().find(|line| line.starts_with("error")).or(own.lines().next());
        let failure = failure::plain_failure(error.unwrap_or("it does not build"), own);
        Failure { location: Some(self.fence()), ..failure }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_goes_to_the_name_before_it() {
        let transcript = "running 5 tests\ntest a.rs - (line 1) ... kept as 71 0\nok\n\
            test a.rs - f (line 5) - should panic ... kept as 72\nFAILED\n\
            test a.rs - f (line 9) - compile ... ok\ntest a.rs - g (line 20) ... FAILED\n\
            test a.rs - h (line 30) ... ";
        let said = |kept, has_failed| Said { kept, has_failed };
        let expected = [
            ("a.rs - (line 1)", said(Some(("71", Some(0))), false)),
            ("a.rs - f (line 5)", said(Some(("72", None)), true)),
            ("a.rs - f (line 9)", said(None, false)),
            ("a.rs - g (line 20)", said(None, true)),
        ];
        assert_eq!(results(transcript), expected.into());
    }
}

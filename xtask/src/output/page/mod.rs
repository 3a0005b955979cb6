//! The page: one file that holds the report and the script that draws it.
//!
//! Users' text enters only as JSON, and the script puts it only into text nodes.

use crate::conditions::BUILT_IN;
use crate::model::{Cause, Location, Report, Source, StageId, Standing};
use crate::output::{Shown, words};
use crate::util::{atomic, secrets};
use anyhow::Result;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::{Component, Path};

const FRAME: &str = include_str!("page.html");
const STYLE: &str = concat!(
    include_str!("style/base.css"),
    include_str!("style/findings.css"),
    include_str!("style/grid.css"),
);
const SCRIPT: &str = concat!(
    include_str!("script/dom.js"),
    include_str!("script/race.js"),
    include_str!("script/finding.js"),
    include_str!("script/causes.js"),
    include_str!("script/cells.js"),
    include_str!("script/grid.js"),
    include_str!("script/page.js"),
);

/// What the page needs and the report does not hold. `script/types.d.ts` describes it too.
#[derive(Serialize)]
struct Extras<'a> {
    project: String,
    /// As text, because a script's numbers have only 53 bits.
    seed: String,
    stale: &'a [String],
    /// Best first.
    causes: Vec<Card<'a>>,
    is_partial: bool,
    /// How far the hunt got.
    coverage: Vec<String>,
    /// What the verdicts rest on.
    grounds: Vec<(&'static str, String)>,
    /// What was not tried, and why.
    omissions: Vec<(String, &'a str)>,
    /// The stages that a test can be said to have passed.
    stages: Vec<StageId>,
    /// For each condition, the cause that it may share with others.
    condition_causes: BTreeMap<&'static str, &'static str>,
    /// The lines around each failure, by `file:line`.
    excerpts: BTreeMap<String, Vec<(u32, String)>>,
}

/// A cause, with its tests and findings by their places in the report.
#[derive(Serialize)]
struct Card<'a> {
    kind: String,
    trigger: &'a str,
    standing: Standing,
    /// A test's place, and its finding's id if there is one.
    cases: Vec<(usize, Option<&'a str>)>,
}

impl<'a> Card<'a> {
    fn of(cause: &'a Cause) -> Card<'a> {
        let cases = cause.cases.iter().map(|it| (it.index, it.finding.map(|_| it.id()))).collect();
        Card { kind: cause.kind(), trigger: cause.title(), standing: cause.standing, cases }
    }
}

pub(super) fn write(path: &Path, Shown { report, root, stale, status }: &Shown) -> Result<()> {
    let causes = report.causes();
    let extras = Extras {
        project: project(report),
        seed: report.seed.to_string(),
        stale,
        causes: causes.iter().map(Card::of).collect(),
        is_partial: report.shortfall().is_some(),
        coverage: words::coverage(report, *status),
        grounds: words::grounds(report),
        omissions: words::omissions(report),
        stages: words::claimed_stages(report),
        condition_causes: BUILT_IN.iter().map(|it| (it.name, it.cause)).collect(),
        excerpts: excerpts(report, root),
    };
    atomic::write(path, |file| {
        FRAME.lines().try_for_each(|line| match line.trim() {
            "<!-- style -->" => writeln!(file, "<style>\n{STYLE}</style>"),
            "<!-- scripts -->" => {
                embed(file, "report", report)?;
                embed(file, "extras", &extras)?;
                writeln!(file, "<script type=\"module\">\n{SCRIPT}</script>")
            }
            _ => writeln!(file, "{line}"),
        })
    })
}

/// With no `<` in it, nothing can end the element or open a comment.
fn embed(file: &mut impl Write, id: &str, data: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_string(data)?.replace('<', "\\u003c");
    writeln!(file, "<script type=\"application/json\" id=\"{id}\">{json}</script>")
}

fn project(report: &Report) -> String {
    let (Source::Cargo { workspace: root, .. } | Source::Command { directory: root, .. }) =
        &report.source;
    root.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn excerpts(report: &Report, root: &Path) -> BTreeMap<String, Vec<(u32, String)>> {
    // A failed check is explained by what came before it.
    const BEFORE: u32 = 4;
    const AFTER: u32 = 1;
    let mut files = HashMap::new();
    let mut excerpt = |Location { file, line }: &Location| {
        let text = files.entry(file.clone()).or_insert_with(|| rust_source(root, Path::new(file)));
        let near = line.saturating_sub(BEFORE)..=line.saturating_add(AFTER);
        let lines = (1..).zip(text.as_ref()?.lines()).filter(|(number, _)| near.contains(number));
        Some(lines.map(|(number, text)| (number, secrets::mask(text))).collect())
    };
    let findings = report.findings().map(|(_, finding)| &finding.failure);
    let others = report.tests.iter().flat_map(|test| &test.failures).map(|it| &it.failure);
    let places = findings.chain(others).filter_map(|failure| failure.location.as_ref());
    let places: BTreeMap<_, _> = places.map(|place| (place.to_string(), place)).collect();
    places.into_iter().filter_map(|(name, place)| Some((name, excerpt(place)?))).collect()
}

/// A location is only what a test printed, so it must not bring just any file onto a shared page.
fn rust_source(root: &Path, file: &Path) -> Option<String> {
    let is_inside = file.components().all(|part| matches!(part, Component::Normal(_)));
    (is_inside && file.extension()? == "rs")
        .then(|| std::fs::read_to_string(root.join(file)).ok())?
}

//! The page: one file that holds the report and the script that draws it.
//!
//! Users' text enters only as JSON, and the script puts it only into text nodes.

mod families;

use crate::conditions::BUILT_IN;
use crate::model::{Cause, Report, Source, StageId, Standing};
use crate::output::{Shown, log, words};
use crate::util::atomic;
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

const FRAME: &str = include_str!("page.html");
const STYLE: &str = concat!(
    include_str!("style/base.css"),
    include_str!("style/coverage.css"),
    include_str!("style/findings.css"),
    include_str!("style/timeline.css"),
    include_str!("style/grid.css"),
);
const SCRIPT: &str = concat!(
    include_str!("script/dom.js"),
    include_str!("script/source.js"),
    include_str!("script/race.js"),
    include_str!("script/finding.js"),
    include_str!("script/causes.js"),
    include_str!("script/cells.js"),
    include_str!("script/coverage.js"),
    include_str!("script/test.js"),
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
    /// Under `--from`, what became of each failure of the log.
    accounts: Vec<log::Account>,
    /// What the verdicts rest on.
    grounds: Vec<(&'static str, String)>,
    /// What was not tried, and why.
    omissions: Vec<(String, &'a str)>,
    /// The stages that a test can be said to have passed.
    stages: Vec<StageId>,
    families: Vec<families::Covered<'a>>,
    stage_columns: Vec<families::StageColumn>,
    /// By the finding's id.
    finding_columns: BTreeMap<&'a str, families::Columns<'a>>,
    /// For each condition, the cause that it may share with others.
    condition_causes: BTreeMap<&'static str, &'static str>,
}

/// A cause, with its tests and findings by their places in the report.
#[derive(Serialize)]
struct Card<'a> {
    kind: String,
    trigger: &'a str,
    standing: Standing,
    log_mark: Option<&'static str>,
    /// A test's place, and its finding's id if there is one.
    cases: Vec<(usize, Option<&'a str>)>,
}

impl<'a> Card<'a> {
    fn of(cause: &'a Cause) -> Card<'a> {
        let cases = cause.cases.iter().map(|it| (it.index, it.finding.map(|_| it.id()))).collect();
        let (standing, log_mark) = (cause.standing, log::mark(cause));
        Card { kind: cause.kind(), trigger: cause.title(), standing, log_mark, cases }
    }
}

pub(super) fn write(path: &Path, Shown { report, stale, status, .. }: &Shown) -> Result<()> {
    let causes = report.causes();
    let extras = Extras {
        project: project(report),
        seed: report.seed.to_string(),
        stale,
        causes: causes.iter().map(Card::of).collect(),
        is_partial: report.shortfall().is_some(),
        coverage: words::coverage(report, *status),
        accounts: log::accounts(report),
        grounds: words::grounds(report),
        omissions: words::omissions(report),
        stages: words::claimed_stages(report),
        families: families::coverage(report),
        stage_columns: families::stage_columns(report),
        finding_columns: report
            .findings()
            .map(|(_, it)| (&*it.id, families::columns_of(it)))
            .collect(),
        condition_causes: BUILT_IN.iter().map(|it| (it.name, it.cause)).collect(),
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

//! A race in plain text: why it is one, and who did what during the pause.

use crate::model::{Event, Evidence, Lane, Mark, Nature};

/// Lines with no indent.
pub(super) fn draw(race: &Evidence) -> Vec<String> {
    let nature = match race.nature {
        Nature::OrderingWindow => "an ordering window",
        Nature::TimeBudget => "a time budget",
    };
    let smallest = race.smallest_pause_ms;
    let mut lines =
        vec![format!("This is {nature}; the smallest pause that failed is {smallest} ms.")];
    lines.extend(race.reasons.iter().map(|reason| format!("- {reason}")));
    lines.extend(race.meanwhile.clone());
    match race.other_sites {
        0 => {}
        1 => lines.push("A pause at 1 other site gives the same failure.".into()),
        n => lines.push(format!("Pauses at {n} other sites give the same failure.")),
    }
    if !race.lanes.is_empty() {
        lines.push(String::new());
        lines.extend(timeline(&race.lanes));
    }
    // File names and scripts are the user's text, and must not drive the terminal.
    lines.iter().map(|line| line.trim_end().replace(char::is_control, " ")).collect()
}

/// A column for each lane, and a row for each event.
fn timeline(lanes: &[Lane]) -> Vec<String> {
    let cell = |event: &Event| match event.mark {
        Mark::Step => event.text.clone(),
        Mark::Pause => format!("== {} ==", event.text),
        Mark::Wrong => format!("{}  <- wrong", event.text),
    };
    let width = |lane: &Lane| {
        let cells = lane.events.iter().map(cell).chain([lane.name.clone()]);
        cells.map(|text| text.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = lanes.iter().map(width).collect();
    let row = |time: String, text: &dyn Fn(usize, &Lane) -> String| {
        let cells = lanes.iter().zip(&widths).enumerate();
        let cells = cells.map(|(n, (lane, &width))| format!(" | {:width$}", text(n, lane)));
        format!("{time:>8}{}", cells.collect::<String>())
    };
    let numbered = lanes.iter().enumerate();
    let mut events: Vec<_> =
        numbered.flat_map(|(n, lane)| lane.events.iter().map(move |event| (n, event))).collect();
    events.sort_by_key(|(_, event)| event.at_us);

    let mut rows = vec![row("ms".into(), &|_, lane| lane.name.clone())];
    for (column, event) in events {
        let covers = |pause: &Event| {
            let into = u64::try_from(event.at_us.saturating_sub(pause.at_us));
            pause.mark == Mark::Pause && into.is_ok_and(|into| into < pause.length_us)
        };
        rows.push(row(format!("{:.1}", event.at_us as f64 / 1000.0), &|n, lane| {
            if n == column {
                cell(event)
            } else if lane.events.iter().any(covers) {
                ":".into()
            } else {
                String::new()
            }
        }));
    }
    rows
}

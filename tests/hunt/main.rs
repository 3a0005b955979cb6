//! flake-hunt, end to end, on planted faults.

mod as_cargo;
mod causes;
mod command_line;
mod company;
mod conditions;
mod demo;
mod doctests;
mod ending;
mod faults;
mod from;
mod harm;
mod hostile;
mod leaks;
mod machine;
mod overlay;
mod rebuild;
mod replay;

use serde_json::Value;

/// The conditions that a finding blames, joined with `+`.
fn blamed(finding: &Value) -> String {
    let with = finding["recipe"]["with"].as_array().unwrap();
    let mut names: Vec<_> = with.iter().filter_map(|one| one["condition"].as_str()).collect();
    names.sort_unstable();
    names.join("+")
}

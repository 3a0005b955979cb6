//! Imports run one way: a folder of `src` uses only those below it.

use std::fs;
use std::path::{Path, PathBuf};

/// From the top down, as in `docs/architecture.md`.
const LAYERS: [&str; 12] = [
    "commands",
    "output",
    "stages",
    "hunt",
    "exec",
    "frameworks",
    "tracer",
    "conditions",
    "config",
    "stats",
    "model",
    "util",
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|it| it == "rs")).collect()
}

/// The first name of each path that starts at the crate's root, from a file `depth` modules down.
fn reached(text: &str, depth: usize) -> Vec<&str> {
    let to_root = ["crate::".to_owned(), "super::".repeat(depth + 1)];
    let paths = to_root.iter().flat_map(|root| text.split(root.as_str()).skip(1));
    let name = |path| str::split(path, |c: char| !c.is_alphanumeric() && c != '{').next();
    paths.filter_map(name).collect()
}

#[test]
fn a_folder_imports_only_from_those_below_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in sources(&src) {
        let path = file.strip_prefix(&src).unwrap();
        let Some(folder) = path.parent().and_then(|parent| parent.iter().next()) else { continue };
        let own = LAYERS.iter().position(|layer| *layer == folder).expect("a folder with no layer");
        let (text, depth) = (fs::read_to_string(&file).unwrap(), path.iter().count() - 1);
        // A group in braces could hide any of them.
        let is_above = |name: &&str| LAYERS[..own].contains(name) || name.starts_with('{');
        let above = reached(&text, depth).into_iter().filter(is_above);
        wrong.extend(above.map(|name| format!("{} uses {name}", path.display())));
    }
    assert_eq!(wrong, [""; 0]);
}

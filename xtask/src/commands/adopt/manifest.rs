//! Reading a package's Cargo.toml, and adding a dev-dependency in the style that it has.
//!
//! toml_edit finds the place. Printing its document would change the file's line endings.

use super::edits::{Insertion, Original};
use anyhow::{Context, Result};
use cargo_metadata::Target;
use toml_edit::{Document, Item, Table, TableLike};

pub(super) struct Manifest {
    pub file: Original,
    document: Document<String>,
}

impl Manifest {
    pub(super) fn parse(file: Original) -> Result<Manifest> {
        let document = Document::parse(file.text.clone());
        let document = document.with_context(|| format!("cannot read {}", file.path.display()))?;
        Ok(Manifest { file, document })
    }

    /// Whether the target has libtest's harness. cargo's metadata does not say.
    pub(super) fn has_libtest(&self, target: &Target) -> bool {
        let kinds = [
            ("test", target.is_test()),
            ("bin", target.is_bin()),
            ("example", target.is_example()),
            ("bench", target.is_bench()),
        ];
        let section = match kinds.into_iter().find(|kind| kind.1) {
            None => self.document.get("lib"),
            Some((kind, _)) => (0..)
                .map_while(|index| self.document.get(kind)?.get(index))
                .find(|it| it.get("name").and_then(Item::as_str) == Some(&target.name)),
        };
        section.and_then(|it| it.get("harness")?.as_bool()).unwrap_or(true)
    }

    /// Whether members can write `steadfast = { workspace = true }`.
    pub(super) fn shares_steadfast(&self) -> bool {
        let shared = || self.document.get("workspace")?.get("dependencies")?.get("steadfast");
        shared().is_some()
    }

    /// Adds steadfast, with `pairs` such as `path = ".."`.
    pub(super) fn add_dev_dependency(&self, pairs: &[String]) -> Insertion {
        let text = &self.file.text;
        let entry = format!("steadfast = {{ {} }}", pairs.join(", "));
        // Before the 2024 edition, cargo takes either spelling.
        let spellings = ["dev-dependencies", "dev_dependencies"];
        let Some((name, section)) =
            spellings.into_iter().find_map(|name| Some((name, self.document.get(name)?)))
        else {
            return Insertion::paragraph(text, &format!("[dev-dependencies]\n{entry}\n"));
        };
        match (section, section.span()) {
            (Item::Table(table), Some(header)) if !table.is_implicit() && !table.is_dotted() => {
                let after = end_of_the_entry_before(table).unwrap_or(header.start);
                Insertion::below(text, after, &format!("{entry}\n"))
            }
            (Item::Value(inline), Some(braces)) => {
                let is_empty = inline.as_inline_table().is_none_or(TableLike::is_empty);
                let text = format!(" {entry}{}", if is_empty { " " } else { "," });
                Insertion { at: braces.start + 1, text }
            }
            _ => Insertion::paragraph(text, &format!("[{name}.steadfast]\n{}\n", pairs.join("\n"))),
        }
    }
}

/// The entry that ours follows: by the alphabet if the table is sorted, and otherwise its last.
fn end_of_the_entry_before(table: &Table) -> Option<usize> {
    let entries = table.get_values();
    let is_sorted = entries.is_sorted_by_key(|(keys, _)| keys[0].get());
    let before = entries.iter().filter(|(keys, _)| !is_sorted || keys[0].get() < "steadfast");
    before.filter_map(|(_, value)| Some(value.span()?.end)).max()
}

#[cfg(test)]
mod tests {
    use super::super::edits::inserted;
    use super::*;

    fn edited(text: &str) -> String {
        let file = Original { path: "Cargo.toml".into(), text: text.into() };
        let insertion = Manifest::parse(file).unwrap().add_dev_dependency(&["path = 'x'".into()]);
        inserted(text, [&insertion])
    }

    #[test]
    fn the_entry_takes_the_style_of_the_file_and_nothing_else_changes() {
        // `@` stands for the entry, and what is between `<` and `>` is new.
        for expected in [
            "[package]\n<\n[dev-dependencies]\n@\n>",
            "[package] # é<\n\n[dev-dependencies]\n@\n>",
            "[dev-dependencies] # none\n<@\n>\n[features]\n",
            "[dev-dependencies]\na  =  '1' # why\n<@\n># next\nz = '1'\n",
            "[dev-dependencies]\n<@\n>z = '1'\n[dev-dependencies.a]\nversion = '1'\n",
            "[dev_dependencies]\nz.path = 'z'\na = { features = [\n'f',\n] }\n<@\n>\n[lib]\n",
            "[dev-dependencies.a]\nversion = '1'\n\n<[dev-dependencies.steadfast]\npath = 'x'\n>",
            "dev-dependencies.a = '1'\n<\n[dev-dependencies.steadfast]\npath = 'x'\n>",
            "dev-dependencies = {< @,> a = '1' }\n",
            "dev-dependencies = {< @ >}\n",
        ] {
            let windows = format!("\u{feff}#\n{expected}").replace('\n', "\r\n");
            for expected in [expected, &windows] {
                let old: String = expected.split(['<', '>']).step_by(2).collect();
                let new =
                    expected.replace(['<', '>'], "").replace('@', "steadfast = { path = 'x' }");
                assert_eq!(edited(&old), new);
                Document::parse(new).unwrap();
            }
        }
    }
}

//! What the runner needs to know of a target, from the compiler's own expansion of it.
//!
//! The sources cannot tell: any macro may make a test or take a lock, under any name.

mod items;
mod lex;
mod serial;

use std::collections::{BTreeMap, HashSet};

use items::{Item, Kind};
use lex::{Token, anywhere};
pub(crate) use serial::Keys;

use crate::compiler;

/// A built-in test that `main!` adds to the expansion. If it is not found there, the compiler has
/// changed how it prints tests, and finding no others would prove nothing.
pub(crate) const CANARY: &str = "__steadfast_canary";

#[derive(Default)]
pub(crate) struct Facts {
    /// The built-in tests, which the compiler deletes under `harness = false`.
    pub(crate) built_in: Vec<BuiltIn>,
    /// serial_test's keys, by the path of each function that may take some.
    pub(crate) keys: BTreeMap<String, Keys>,
    /// Such as `a::parses::`: functions with cases that leave the naming of snapshots to insta.
    pub(crate) snapshot_tables: Vec<String>,
}

pub(crate) struct BuiltIn {
    pub(crate) name: String,
    /// Such as `tests/it.rs:7`.
    pub(crate) place: String,
}

/// Expanding takes time, so it is done only for a target that can have something to find.
pub(crate) fn facts() -> Result<Facts, String> {
    if !compiler::links_a_target() {
        return Ok(Facts::default());
    }
    let serial_crates = compiler::users_of("serial_test");
    let takes_keys = compiler::depends_on("serial_test") || !serial_crates.is_empty();
    let has_tables = compiler::can_name("insta")
        && ["rstest", "test_case"].into_iter().any(compiler::depends_on);
    if compiler::has_libtest() && !takes_keys && !has_tables {
        return Ok(Facts::default());
    }
    let (source, complaints) = compiler::expand().map_err(|error| error.to_string())?;
    let tokens = lex::lex(&source);
    let items = items::of_crate(&tokens);
    let (canaries, tests): (Vec<_>, Vec<_>) =
        items.iter().filter(|item| item.kind == Kind::Test).partition(|test| test.name == CANARY);
    if canaries.is_empty() {
        return Err(format!("its output lists no tests\n{complaints}"));
    }
    Ok(Facts {
        built_in: tests.into_iter().map(built_in).collect(),
        keys: if takes_keys { serial::keys(&items, &serial_crates) } else { BTreeMap::new() },
        snapshot_tables: if has_tables { snapshot_tables(&items) } else { Vec::new() },
    })
}

fn built_in(test: &Item) -> BuiltIn {
    fn field<'a>(tokens: &[Token<'a>], name: &str) -> Option<&'a str> {
        let here = tokens.windows(3).find(|it| it[0].text == name && it[1].text == ":");
        here.map(|it| it[2].text).or_else(|| tokens.iter().find_map(|it| field(&it.inside, name)))
    }
    let [file, line] =
        ["source_file", "start_line"].map(|it| field(test.tokens, it).unwrap_or("?"));
    let place = format!("{}:{}", file.trim_matches('"'), line.trim_end_matches("usize"));
    BuiltIn { name: test.path(), place }
}

/// A function's cases stand in a module of the same name.
fn snapshot_tables(items: &[Item]) -> Vec<String> {
    let modules: HashSet<_> =
        items.iter().filter(|item| item.kind == Kind::Module).map(Item::path).collect();
    let mentions = |item: &Item, word| anywhere(item.tokens, &|rest| rest[0].text == word);
    let is_table = |item: &&Item| {
        matches!(item.kind, Kind::Function | Kind::Method)
            && modules.contains(&item.path())
            && mentions(item, "AutoName")
            && !mentions(item, "with_allow_duplicates")
    };
    items.iter().filter(is_table).map(|table| table.path() + "::").collect()
}

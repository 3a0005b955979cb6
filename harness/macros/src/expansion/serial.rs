//! Finding serial_test's keys. Its locks live in one process, so the runner has to take them too.
//!
//! Whatever the attribute was called, it has become a call such as `local_serial_core(keys, ..)`. A
//! function needs the keys of its own calls, and those of every item that it names. Items are
//! matched by name alone, so a test may get a key too many, which costs only time.

use std::collections::{BTreeMap, HashMap};

use super::items::{Item, Kind};
use super::lex::Token;

/// Each key's name, and whether it is held exclusively.
pub(crate) type Keys = BTreeMap<String, bool>;

/// Stands for the keys of another crate's code, which are unknown. Every test with a key shares it,
/// and one that may reach such code holds it alone.
const ANY: &str = "*";

/// The keys of each function that has some. `crates` are the dependencies that use serial_test.
pub(super) fn keys(items: &[Item], crates: &[&str]) -> BTreeMap<String, Keys> {
    let mut graph = Graph::default();
    let mut foreign = crates.to_vec();
    let mut imports_unknown_names = false;
    for item in items {
        if item.kind == Kind::Import {
            let words = flatten(item.tokens);
            if words.iter().any(|word| crates.contains(word)) {
                imports_unknown_names |= words.contains(&"*");
                let is_name = |word: &&str| !matches!(*word, "as" | "self" | "super" | "crate");
                foreign.extend(words.iter().copied().filter(is_name));
            }
            for renaming in words.windows(3).filter(|words| words[1] == "as") {
                let alias = graph.add(renaming[2], None);
                graph.named_by.entry(renaming[0]).or_default().push((alias, false));
            }
        } else if item.kind != Kind::Test {
            let node = graph.add(item.name, Some(item));
            graph.read(node, item.tokens);
        }
    }
    for name in foreign {
        let node = graph.add(name, None);
        graph.nodes[node].keys.insert(ANY.into(), true);
    }
    graph.spread();

    let with_keys = |Node { item, mut keys, .. }| {
        let function = item.filter(|item: &&Item| item.kind == Kind::Function)?;
        if imports_unknown_names || !keys.is_empty() && !crates.is_empty() {
            *keys.entry(ANY.into()).or_default() |= imports_unknown_names;
        }
        (!keys.is_empty()).then(|| (function.path(), keys))
    };
    graph.nodes.into_iter().filter_map(with_keys).collect()
}

#[derive(Default)]
struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// The nodes in which each word stands, and whether it follows a dot there.
    named_by: HashMap<&'a str, Vec<(usize, bool)>>,
}

struct Node<'a> {
    name: &'a str,
    item: Option<&'a Item<'a>>,
    keys: Keys,
}

impl<'a> Graph<'a> {
    fn add(&mut self, name: &'a str, item: Option<&'a Item<'a>>) -> usize {
        self.nodes.push(Node { name, item, keys: Keys::new() });
        self.nodes.len() - 1
    }

    /// Notes the words of a node, and the keys that it takes itself.
    fn read(&mut self, node: usize, tokens: &'a [Token<'a>]) {
        for (at, token) in tokens.iter().enumerate() {
            if !token.is_word() {
                self.read(node, &token.inside);
                continue;
            }
            let follows_a_dot = at > 0 && tokens[at - 1].text == ".";
            self.named_by.entry(token.text).or_default().push((node, follows_a_dot));
            if let Some((prefix, exclusive)) = lock_function(token.text)
                && let Some(arguments) = tokens.get(at + 1)
            {
                let first = arguments.inside.split(|token| token.text == ",").next();
                let words = flatten(first.unwrap_or_default());
                for name in words.iter().filter_map(|it| it.strip_prefix('"')?.strip_suffix('"')) {
                    *self.nodes[node].keys.entry(format!("{prefix}{name}")).or_default() |=
                        exclusive;
                }
            }
        }
    }

    /// Hands each node's keys on to those that name it, until none has anything new.
    fn spread(&mut self) {
        let mut changed: Vec<usize> = (0..self.nodes.len()).collect();
        changed.retain(|&node| !self.nodes[node].keys.is_empty());
        while let Some(node) = changed.pop() {
            let Node { name, item, ref keys } = self.nodes[node];
            let (keys, is_method) = (keys.clone(), item.is_some_and(|it| it.kind == Kind::Method));
            let users = self.named_by.get(name).into_iter().flatten();
            for &(user, _) in users.filter(|(_, follows_a_dot)| is_method || !follows_a_dot) {
                let before = self.nodes[user].keys.clone();
                for (key, &exclusive) in &keys {
                    *self.nodes[user].keys.entry(key.clone()).or_default() |= exclusive;
                }
                if self.nodes[user].keys != before {
                    changed.push(user);
                }
            }
        }
    }
}

/// Reads a name such as `local_async_serial_core_with_return`: a prefix for its keys, and whether
/// they are exclusive.
///
/// The file locks work across processes by themselves. The runner takes them as well, under names
/// of their own, so that waiting for one does not count against a timeout.
fn lock_function(name: &str) -> Option<(&'static str, bool)> {
    let name = name.trim_end_matches("_with_return").strip_suffix("_core")?;
    let (prefix, kind) = match name.strip_prefix("fs_") {
        Some(kind) => ("file ", kind),
        None => ("", name.trim_start_matches("local_")),
    };
    let kind = kind.trim_start_matches("async_");
    matches!(kind, "serial" | "parallel").then_some((prefix, kind == "serial"))
}

/// The words, strings and stars at any depth.
fn flatten<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let of_one = |token: &Token<'a>| {
        let counts = token.is_word() || token.opens_with('"') || token.text == "*";
        if counts { vec![token.text] } else { flatten(&token.inside) }
    };
    tokens.iter().flat_map(of_one).collect()
}

#[cfg(test)]
mod tests {
    use super::super::{items, lex};

    /// Such as `a: [x], b: [(y)]`, where a shared key is in brackets.
    fn keys(source: &str, crates: &[&str]) -> String {
        let tokens = lex::lex(source);
        let describe = |(function, keys): (String, super::Keys)| {
            let key = |(name, exclusive)| if exclusive { name } else { format!("({name})") };
            format!("{function}: [{}]", keys.into_iter().map(key).collect::<Vec<_>>().join(" "))
        };
        let found = super::keys(&items::of_crate(&tokens), crates);
        found.into_iter().map(describe).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn keys_reach_a_test_through_every_kind_of_item() {
        let source = r#"
            const fn first() { local_serial_core(make(["x"]), Some("path"), || first()) }
            use first as renamed;
            static mut TABLE: [fn(); 1] = if true { [renamed] } else { [renamed] };
            impl<T> Drop for Guard<T> { fn drop(&mut self) { fs_parallel_core(["y"], || ()) } }
            impl Db { pub fn reset(&self) { TABLE } }
            mod tests {
                fn by_method() { db.reset() }
                fn by_drop() { Guard::default() }
                fn unrelated() { list.first(); "first" }
            }"#;
        let expected = "first: [x], tests::by_drop: [(file y)], tests::by_method: [x]";
        assert_eq!(keys(source, &[]), expected);
    }

    #[test]
    fn a_test_that_may_reach_another_crates_lock_excludes_all_that_have_a_key() {
        let source = r#"
            use support::{reset as wipe};
            fn by_path() { support::reset() }
            fn by_import() { wipe() }
            fn own() { local_serial_core(["x"]) }
            fn free() {}"#;
        assert_eq!(keys(source, &["support"]), "by_import: [*], by_path: [*], own: [(*) x]");
        assert_eq!(keys("use support::*; fn any() {}", &["support"]), "any: [*]");
    }
}

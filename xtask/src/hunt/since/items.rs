//! From changed lines to the names of tests, by way of a crate's module tree.
//!
//! This reads tokens and not syntax, because tests often stand inside macros such as `proptest!`.
//! It only decides the order: a test that it misses is still hunted with its package.

use super::changes::{Changes, Hunk};
use super::real;
use anyhow::Result;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct Touched {
    /// The paths of functions that were edited, and of names on edited lines of macro calls.
    items: HashSet<String>,
    /// For each module, by a path that ends in `::`, whether its file was edited.
    modules: HashMap<String, bool>,
}

/// Where a run of tokens stands.
#[derive(Clone)]
struct Context<'a> {
    module: String,
    /// Where `mod name;` looks for `name.rs`.
    children: PathBuf,
    /// What `#[path]` is relative to.
    beside: PathBuf,
    hunks: Option<&'a [Hunk]>,
    in_macro: bool,
}

struct Walk<'a> {
    changes: &'a Changes,
    touched: Touched,
    /// The files that are being read, since `cfg` can hide a cycle from the compiler.
    open: Vec<PathBuf>,
}

impl Touched {
    pub(super) fn in_crate(root_file: &Path, changes: &Changes) -> Result<Touched> {
        let mut walk = Walk { changes, touched: Touched::default(), open: Vec::new() };
        if changes.files().any(|file| file.extension().is_some_and(|ending| ending == "rs")) {
            walk.file(root_file, String::new(), folder_of(root_file))?;
        }
        Ok(walk.touched)
    }

    pub(super) fn is_any(&self) -> bool {
        self.modules.values().any(|&is_edited| is_edited)
    }

    /// rstest and its like turn a function into a module of cases.
    pub(super) fn has_test(&self, test: &str) -> bool {
        let parents = test.match_indices("::").map(|(at, _)| &test[..at]);
        parents.chain([test]).any(|path| self.items.contains(path))
    }

    pub(super) fn has_file_of(&self, test: &str) -> bool {
        let parents = test.rmatch_indices("::").map(|(at, _)| &test[..at + 2]);
        parents.chain([""]).find_map(|module| self.modules.get(module)) == Some(&true)
    }
}

impl Walk<'_> {
    fn file(&mut self, path: &Path, module: String, children: PathBuf) -> Result<()> {
        let file = real(path);
        let text = std::fs::read_to_string(&file).ok().filter(|_| !self.open.contains(&file));
        let Some(text) = text else { return Ok(()) };
        let hunks = self.changes.hunks(&file)?;
        *self.touched.modules.entry(module.clone()).or_default() |= hunks.is_some();
        let (beside, hunks) = (folder_of(path), hunks.as_deref());
        self.open.push(file);
        let context = Context { module, children, beside, hunks, in_macro: false };
        self.tokens(text.parse().unwrap_or_default(), &context)?;
        self.open.pop();
        Ok(())
    }

    fn tokens(&mut self, tokens: TokenStream, context: &Context) -> Result<()> {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let ends_item = |token: &TokenTree| is_punct(token, ';') || braces(token).is_some();
        for item in tokens.split_inclusive(ends_item) {
            let last = &item[item.len() - 1];
            if let Some(name) = name_after("fn", item) {
                if context.is_edited(item[0].span(), last.span()) {
                    self.touched.items.insert(format!("{}{name}", context.module));
                }
            } else if let Some(name) = name_after("mod", item) {
                self.module(&name, path_attribute(item), braces(last), context)?;
            } else {
                self.macro_calls(item, context)?;
            }
        }
        Ok(())
    }

    fn module(
        &mut self,
        name: &str,
        path: Option<String>,
        body: Option<&Group>,
        outer: &Context,
    ) -> Result<()> {
        let module = format!("{}{name}::", outer.module);
        let stem = name.trim_start_matches("r#");
        let folder = outer.children.join(stem);
        match (body, path.map(|path| outer.beside.join(path))) {
            (Some(body), path) => {
                let children = path.unwrap_or(folder);
                let inner = Context { module, beside: children.clone(), children, ..*outer };
                self.tokens(body.stream(), &inner)
            }
            (None, Some(file)) => self.file(&file, module, folder_of(&file)),
            (None, None) => {
                let flat = outer.children.join(format!("{stem}.rs"));
                let file = if flat.exists() { flat } else { folder.join("mod.rs") };
                self.file(&file, module, folder)
            }
        }
    }

    /// In `case!(empty_input, "")`, any name on an edited line may be that of a test.
    fn macro_calls(&mut self, item: &[TokenTree], context: &Context) -> Result<()> {
        for (at, token) in item.iter().enumerate() {
            match token {
                TokenTree::Group(group)
                    if context.in_macro
                        || item[..at].last().is_some_and(|it| is_punct(it, '!')) =>
                {
                    self.tokens(group.stream(), &Context { in_macro: true, ..context.clone() })?;
                }
                TokenTree::Ident(name)
                    if context.in_macro && context.is_edited(name.span(), name.span()) =>
                {
                    self.touched.items.insert(format!("{}{name}", context.module));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Context<'_> {
    fn is_edited(&self, from: Span, to: Span) -> bool {
        self.hunks.into_iter().flatten().any(|hunk| hunk.touches(from.start().line, to.end().line))
    }
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn braces(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

fn name_after(keyword: &str, item: &[TokenTree]) -> Option<String> {
    item.windows(2).find_map(|pair| match pair {
        [TokenTree::Ident(first), TokenTree::Ident(name)] if first == keyword => {
            Some(name.to_string())
        }
        _ => None,
    })
}

/// The value of `#[path = "…"]`.
fn path_attribute(item: &[TokenTree]) -> Option<String> {
    item.iter().find_map(|token| {
        let TokenTree::Group(attribute) = token else { return None };
        match &attribute.stream().into_iter().collect::<Vec<_>>()[..] {
            [TokenTree::Ident(name), _, TokenTree::Literal(path)] if name == "path" => {
                Some(path.to_string().trim_matches('"').to_owned())
            }
            _ => None,
        }
    })
}

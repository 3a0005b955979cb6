//! Finding serial_test's keys. Its locks live in one process, so the runner has to take them too.
//!
//! An attribute below ours is still there to read. One above ours, or on the module, has already
//! become a call in the body.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, LitStr, Meta};

use crate::attribute::last_segment;

/// One `Key` expression for each key that the test takes.
pub(crate) fn keys(attributes: &[Attribute], body: &TokenStream) -> Vec<TokenStream> {
    let mut keys = Vec::new();
    for attribute in attributes {
        in_attribute(attribute, &mut keys);
    }
    in_body(body.clone(), &mut keys);
    let key = |(name, exclusive)| quote!(::steadfast::__private::Key { name: #name, exclusive: #exclusive });
    keys.into_iter().map(key).collect()
}

/// The file locks work across processes by themselves. The runner takes them as well, under names
/// of their own, so that waiting for one does not count against a timeout.
fn key(name: &str, on_file: bool, exclusive: bool) -> (String, bool) {
    (if on_file { format!("file {name}") } else { name.to_owned() }, exclusive)
}

fn in_attribute(attribute: &Attribute, keys: &mut Vec<(String, bool)>) {
    let (on_file, exclusive) = match last_segment(attribute).as_str() {
        "serial" => (false, true),
        "parallel" => (false, false),
        "file_serial" => (true, true),
        "file_parallel" => (true, false),
        _ => return,
    };
    let arguments: Vec<TokenTree> = match &attribute.meta {
        Meta::List(list) => list.tokens.clone().into_iter().collect(),
        _ => Vec::new(),
    };
    let before = keys.len();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(p) if p.as_char() == ',');
    // Longer arguments are settings: `path => ".."`, `crate = ..` and `inner_attrs = [..]`.
    for argument in arguments.split(is_comma) {
        if let [name] = argument {
            keys.push(key(&name.to_string(), on_file, exclusive));
        }
    }
    if keys.len() == before {
        keys.push(key("", on_file, exclusive));
    }
}

fn in_body(body: TokenStream, keys: &mut Vec<(String, bool)>) {
    let mut called = None;
    for token in body {
        match (token, called.take()) {
            (TokenTree::Ident(name), _) => called = core_function(&name.to_string()),
            (TokenTree::Group(arguments), Some((on_file, exclusive))) => {
                let names = first_list(arguments.stream());
                keys.extend(names.iter().map(|name| key(name, on_file, exclusive)));
                in_body(arguments.stream(), keys);
            }
            (TokenTree::Group(group), None) => in_body(group.stream(), keys),
            _ => {}
        }
    }
}

/// Reads a name such as `local_async_serial_core_with_return`: is it on a file, is it exclusive?
fn core_function(name: &str) -> Option<(bool, bool)> {
    let name = name.trim_end_matches("_with_return").strip_suffix("_core")?;
    let (place, kind) = name.split_once('_')?;
    let kind = kind.trim_start_matches("async_");
    (matches!(place, "local" | "fs") && matches!(kind, "serial" | "parallel"))
        .then_some((place == "fs", kind == "serial"))
}

/// The strings in the `vec![..]` that opens the arguments.
fn first_list(arguments: TokenStream) -> Vec<String> {
    let list = arguments.into_iter().find_map(|token| match token {
        TokenTree::Group(list) => Some(list.stream()),
        _ => None,
    });
    let strings = list.into_iter().flatten().flat_map(|token| syn::parse2::<LitStr>(token.into()));
    strings.map(|string| string.value()).collect()
}

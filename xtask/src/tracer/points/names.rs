//! The names of functions, made plain: the same for each instance of a generic function, and under
//! both of rustc's mangling schemes.

const CLOSURE: &str = "{closure}";

/// A path with no generic arguments and no trait, such as `std::sync::mpsc::Sender::send`.
///
/// The code that drops a value goes by the value's type, as `Type::drop`.
pub(super) fn plain(demangled: &str) -> String {
    let dropped = ["core::ptr::drop_in_place", "core::mem::drop"].iter().find_map(|start| {
        demangled.strip_prefix(start)?.trim_start_matches("::").strip_prefix('<')?.strip_suffix('>')
    });
    if let Some(dropped) = dropped {
        return format!("{}::drop", plain(dropped));
    }
    if let Some(rest) = demangled.strip_prefix('<') {
        let (owner, rest) = rest.split_at(outermost(rest, ">").unwrap_or(rest.len()));
        let owner = &owner[..outermost(owner, " as ").unwrap_or(owner.len())];
        let owner = owner.trim_start_matches('&').trim_start_matches("mut ");
        return plain(owner) + &without_generics(rest.strip_prefix('>').unwrap_or(rest));
    }
    without_generics(demangled)
}

/// Where `needle` first stands outside all angle brackets.
fn outermost(text: &str, needle: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.char_indices().find_map(|(at, c)| {
        let is_arrow = c == '>' && text[..at].ends_with('-');
        if depth == 0 && !is_arrow && text[at..].starts_with(needle) {
            return Some(at);
        }
        depth = (depth + usize::from(c == '<')).saturating_sub(usize::from(c == '>' && !is_arrow));
        None
    })
}

fn without_generics(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, inside)) = text.split_once('<') {
        kept += before.strip_suffix("::").unwrap_or(before);
        text = outermost(inside, ">").map_or("", |end| &inside[end + 1..]);
    }
    kept += text;
    let is_closure = |part: &str| part == "{{closure}}" || part.starts_with("{closure#");
    let parts = kept.split("::").map(|part| if is_closure(part) { CLOSURE } else { part });
    parts.collect::<Vec<_>>().join("::")
}

/// The function whose body this is, if it is a closure or the body of an `async fn`.
pub(super) fn enclosing(plain: &str) -> Option<&str> {
    plain.strip_suffix(CLOSURE)?.strip_suffix("::")
}

/// As people would say it: `send_all`, or `Pool::join` for a method.
pub(super) fn short(plain: &str) -> String {
    let mut parts = plain.rsplit("::").filter(|part| *part != CLOSURE);
    let last = parts.next().unwrap_or_default();
    match parts.next().filter(|owner| owner.starts_with(char::is_uppercase)) {
        Some(owner) => format!("{owner}::{last}"),
        None => last.to_owned(),
    }
}

pub(super) fn crate_of(plain: &str) -> &str {
    plain.split("::").next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn both_manglings_give_one_name() {
        let cases = [
            ("a::Sender<T>::send", "<a::Sender<b::C<u8>>>::send", "a::Sender::send"),
            ("<a::B<T> as c::D>::m", "<a::B<fn() -> u8> as c::D<u8>>::m", "a::B::m"),
            ("a::f::{{closure}}", "a::f::<u8>::{closure#2}", "a::f::{closure}"),
            ("<&a::B as c::D>::m", "<&mut a::B as c::D>::m", "a::B::m"),
            (
                "core::ptr::drop_in_place<a::Guard<u8>>",
                "core::mem::drop::<a::Guard<u8>>",
                "a::Guard::drop",
            ),
        ];
        for (legacy, v0, expected) in cases {
            assert_eq!([plain(legacy), plain(v0)], [expected; 2]);
        }
    }

    #[test]
    fn a_short_name_keeps_the_type_and_drops_modules_and_closures() {
        assert_eq!(short("pool::Pool::join"), "Pool::join");
        assert_eq!(short("pool::tests::joins::{closure}::{closure}"), "joins");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_generic_argument_is_left_of_any_text(text in "(<|>|->|::| as |&|[a-cé]){0,24}") {
            prop_assert!(!plain(&text).contains('<'));
        }
    }
}

//! Getting our attribute onto the cases of `#[test_case]`.
//!
//! That macro opens each case with the built-in `#[test]`, which deletes it before we could see
//! it. It does not do so for an async function, where it leaves the choice to a runtime. So it is
//! shown an empty async stand-in, and each case is then made plain again and aimed at the real
//! function, which has moved into an `impl` to keep both its name and its module.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{Attribute, ReturnType};

use crate::attribute::{Function, last_segment};
use crate::options::Options;

pub(crate) fn is_case(attribute: &Attribute) -> bool {
    matches!(last_segment(attribute).as_str(), "test_case" | "test_matrix")
}

fn holder(function: &Ident) -> Ident {
    format_ident!("__steadfast_cases_of_{}", function)
}

pub(crate) fn divert(mut function: Function, options: &Options) -> TokenStream {
    let (cases, attributes): (Vec<_>, Vec<_>) =
        std::mem::take(&mut function.attributes).into_iter().partition(is_case);
    // The first case consumes the rest, and would reorder any attribute that came after them.
    let (first, rest) = (cases.first(), cases.iter().skip(1));
    let is_lint = |attribute: &&Attribute| attribute.path().is_ident("allow");
    function.attributes = attributes.iter().filter(is_lint).cloned().collect();
    let (name, output) = (&function.signature.ident, &function.signature.output);
    let (holder, arguments) = (holder(name), options.arguments());
    quote! {
        #[allow(non_camel_case_types)]
        enum #holder {}

        impl #holder {
            #function
        }

        #first
        #[::steadfast::test(#arguments __case_of = #name #output)]
        #[allow(dead_code)]
        #(#attributes)*
        #(#rest)*
        async fn #name() {}
    }
}

pub(crate) fn restore(case: &mut Function, parent: &Ident, output: ReturnType) {
    case.signature.asyncness = None;
    // A case with no expectation returns the function's result. The others assert on it.
    if let Some(TokenTree::Group(block)) = case.body.clone().into_iter().last()
        && let Some(TokenTree::Ident(last)) = block.stream().into_iter().last()
        && last == "_result"
    {
        case.signature.output = output;
    }
    case.body = aim(std::mem::take(&mut case.body), parent);
}

/// Rewrites `super::parent(..).await` as `super::holder::parent(..)`.
fn aim(body: TokenStream, parent: &Ident) -> TokenStream {
    use TokenTree::{Group as G, Ident as I, Punct as P};
    let tokens: Vec<TokenTree> = body.into_iter().collect();
    let mut aimed = TokenStream::new();
    let mut rest = &tokens[..];
    loop {
        rest = match rest {
            [I(name), G(arguments), P(_), I(word), rest @ ..]
                if name == parent && word == "await" =>
            {
                let holder = holder(parent);
                aimed.extend(quote!(#holder::#name #arguments));
                rest
            }
            [G(group), rest @ ..] => {
                let mut inside = Group::new(group.delimiter(), aim(group.stream(), parent));
                inside.set_span(group.span());
                aimed.extend([G(inside)]);
                rest
            }
            [other, rest @ ..] => {
                aimed.extend([other.clone()]);
                rest
            }
            [] => return aimed,
        };
    }
}

//! Turning a function with our attribute into an entry of the registry.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, Meta, Result, Signature, Visibility};

use crate::options::Options;
use crate::{cases, serial};

/// A function whose body stays unparsed: that is faster, and no new syntax can break it.
pub(crate) struct Function {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    pub(crate) signature: Signature,
    pub(crate) body: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self {
            attributes: input.call(Attribute::parse_outer)?,
            visibility: input.parse()?,
            signature: input.parse()?,
            body: input.parse()?,
        })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        tokens.extend(quote!(#(#attributes)* #visibility #signature #body));
    }
}

pub(crate) fn last_segment(attribute: &Attribute) -> String {
    attribute.path().segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut function: Function = syn::parse2(item)?;
    if function.signature.ident == crate::entry::PROBE {
        return Ok(TokenStream::new());
    }
    let mut options = Options::default();
    options.add(arguments)?;
    absorb_test_attributes(&mut function, &mut options)?;
    if let Some((parent, output)) = options.case_of.take() {
        cases::restore(&mut function, &parent, output);
    }

    let is_async = function.signature.asyncness.is_some();
    if !is_async && function.attributes.iter().any(cases::is_case) {
        return Ok(cases::divert(function, &options));
    }
    let is_shaped_by_others = is_async
        || !function.signature.inputs.is_empty()
        || function.attributes.iter().any(|attribute| {
            matches!(last_segment(attribute).as_str(), "test" | "rstest" | "gtest")
        });
    if is_shaped_by_others && !options.waited {
        // The others go first, and pass us on to each plain function that they make.
        let arguments = options.arguments();
        function.attributes.push(syn::parse_quote!(#[::steadfast::test(#arguments __waited)]));
        return Ok(function.into_token_stream());
    }
    check(&function.signature)?;
    register(function, &options)
}

/// Removes further copies of our attribute, keeping their options, and the built-in one, which
/// other macros add and which would delete the function.
fn absorb_test_attributes(function: &mut Function, options: &mut Options) -> Result<()> {
    let is_async = function.signature.asyncness.is_some();
    let mut kept = Vec::new();
    for attribute in std::mem::take(&mut function.attributes) {
        let path: Vec<_> = attribute.path().segments.iter().map(|s| s.ident.to_string()).collect();
        match (&path.iter().map(String::as_str).collect::<Vec<_>>()[..], &attribute.meta) {
            (["steadfast", "test"], Meta::List(list)) => options.add(list.tokens.clone())?,
            (["steadfast", "test"] | ["core" | "std", "prelude", _, "test"], _) => {}
            // On an async function a bare `test` is a runtime's, imported under that name.
            (["test"], Meta::Path(_)) if !is_async => {}
            _ => kept.push(attribute),
        }
    }
    function.attributes = kept;
    Ok(())
}

fn check(signature: &Signature) -> Result<()> {
    if let Some(keyword) = signature.asyncness {
        let fix = "an async test needs a runtime: add `#[tokio::test]` or the like below this";
        return Err(Error::new_spanned(keyword, fix));
    }
    if !signature.inputs.is_empty() {
        let fix = "a test takes no arguments, unless `#[rstest]` or `#[test_case]` supplies them";
        return Err(Error::new_spanned(&signature.inputs, fix));
    }
    Ok(())
}

fn register(mut function: Function, options: &Options) -> Result<TokenStream> {
    let mut fields = options.fields();
    if let Some(attribute) = take(&mut function, "ignore") {
        let reason = text_of(&attribute, None)?;
        fields.push(quote!(ignore: ::steadfast::__private::Some(#reason)));
    }
    if let Some(attribute) = take(&mut function, "should_panic") {
        let expected = text_of(&attribute, Some("expected"))?;
        fields.push(quote!(should_panic: ::steadfast::__private::Some(#expected)));
    }
    let keys = serial::keys(&function.attributes, &function.body);
    if !keys.is_empty() {
        fields.push(quote!(keys: &[#(#keys),*]));
    }

    let ident = &function.signature.ident;
    let name = ident.to_string();
    let start = ident.span().unwrap().start();
    let (line, column) = (start.line() as u32, start.column() as u32);
    // An output that is no `Termination` is then blamed on the user's function.
    let call = quote_spanned!(ident.span()=> #ident());
    let tripwire = format_ident!("{}_cannot_run", ident);
    Ok(quote! {
        #function

        const _: () = {
            #[::steadfast::__private::linkme::distributed_slice(::steadfast::__private::TESTS)]
            #[linkme(crate = ::steadfast::__private::linkme)]
            static __STEADFAST_TEST: ::steadfast::__private::Test = ::steadfast::__private::Test {
                path: ::steadfast::__private::concat!(
                    ::steadfast::__private::module_path!(), "::", #name
                ),
                file: ::steadfast::__private::file!(),
                line: #line,
                column: #column,
                expanded_at: ::steadfast::__private::line!(),
                options: &::steadfast::__private::Options {
                    #(#fields,)*
                    ..::steadfast::__private::Options::NONE
                },
                body: ::steadfast::__private::Body::Function(|| {
                    ::steadfast::__private::Termination::report(#call)
                }),
            };
        };

        // Only libtest's own harness keeps this function.
        #[::steadfast::__private::libtest_test]
        fn #tripwire() {
            ::steadfast::__private::wrong_harness()
        }
    })
}

fn take(function: &mut Function, name: &str) -> Option<Attribute> {
    let mut found = function.attributes.extract_if(.., |attribute| attribute.path().is_ident(name));
    let first = found.next();
    found.for_each(drop);
    first
}

/// The text in `#[name = "text"]` or `#[name(key = "text")]`, and an empty one for `#[name]`.
fn text_of(attribute: &Attribute, key: Option<&str>) -> Result<Expr> {
    match &attribute.meta {
        Meta::NameValue(pair) => Ok(pair.value.clone()),
        Meta::List(list) if key.is_some() => {
            let pair: syn::MetaNameValue = list.parse_args()?;
            if key.is_some_and(|key| pair.path.is_ident(key)) {
                return Ok(pair.value);
            }
            Err(Error::new_spanned(pair.path, "expected `expected = \"part of the message\"`"))
        }
        _ => Ok(syn::parse_quote!("")),
    }
}

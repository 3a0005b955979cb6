//! Turning a function with our attribute into an entry of the registry.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Expr, Meta, Result, ReturnType, Signature, Visibility};

use crate::options::Options;
use crate::{cases, compiler};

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
///
/// A bare `test` stays: it may be tokio's or test-log's, imported under that name.
fn absorb_test_attributes(function: &mut Function, options: &mut Options) -> Result<()> {
    let mut kept = Vec::new();
    for attribute in std::mem::take(&mut function.attributes) {
        let path: Vec<_> = attribute.path().segments.iter().map(|s| s.ident.to_string()).collect();
        match (&path.iter().map(String::as_str).collect::<Vec<_>>()[..], &attribute.meta) {
            (["steadfast", "test"], Meta::List(list)) => options.add(list.tokens.clone())?,
            (["steadfast", "test"] | ["core" | "std", "prelude", _, "test"], _) => {}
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
    if let Some(attribute) = find(&function, "ignore") {
        let reason = text_of(attribute, None)?;
        fields.push(quote!(ignore: ::steadfast::__private::Some(#reason)));
    }
    if let Some(attribute) = find(&function, "should_panic") {
        let expected = text_of(attribute, Some("expected"))?;
        fields.push(quote!(should_panic: ::steadfast::__private::Some(#expected)));
    }
    if compiler::is_only_expanding() {
        return Ok(function.into_token_stream());
    }
    if compiler::has_libtest() {
        // It stays a test of libtest's too, for a test that starts its own binary again, for Miri,
        // and so that it cannot be lost with a forgotten `main!`.
        let body = function.body;
        function.body = quote!({ ::steadfast::__private::require_main(); #body });
        function.attributes.push(syn::parse_quote!(#[::steadfast::__private::libtest_test]));
    } else {
        let is_libtests =
            |it: &Attribute| ["ignore", "should_panic"].iter().any(|name| it.path().is_ident(name));
        function.attributes.retain(|attribute| !is_libtests(attribute));
    }

    let ident = &function.signature.ident;
    let name = ident.to_string();
    let start = ident.span().unwrap().start();
    let (line, column) = (start.line() as u32, start.column() as u32);
    // An output that is no `Termination` is then blamed on the user's function.
    let call = quote_spanned!(ident.span()=> #ident());
    if !matches!(function.signature.output, ReturnType::Default) {
        fields.push(quote!(returns_a_value: true));
    }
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
                options: &::steadfast::__private::Options {
                    #(#fields,)*
                    ..::steadfast::__private::Options::NONE
                },
                body: ::steadfast::__private::Body::Function(|| {
                    ::steadfast::__private::Termination::report(#call)
                }),
            };
        };
    })
}

fn find<'a>(function: &'a Function, name: &str) -> Option<&'a Attribute> {
    function.attributes.iter().find(|attribute| attribute.path().is_ident(name))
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

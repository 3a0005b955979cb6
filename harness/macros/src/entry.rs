//! `main!`: the target's entry point, and what the runner needs to know of its sources.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::survey::{self, Place};

/// A `#[test]` that expands to nothing. It counts as a use of `#[macro_use]`, which would draw a
/// warning in a target that only has `#[steadfast::test]`.
pub(crate) const PROBE: &str = "__steadfast_probe";

pub(crate) fn expand(trials: TokenStream) -> TokenStream {
    let root = proc_macro::Span::call_site().local_file();
    let survey = root.as_deref().map(survey::of_crate).unwrap_or_default();

    let written = survey.tests.iter().map(|test| {
        let (conditions, name) = (conditions(&test.place), &test.place.name);
        let Place { module, file, .. } = &test.place;
        let (first, last, attribute) = (test.lines.0, test.lines.1, &test.attribute);
        quote! {
            #conditions
            ::steadfast::__private::Written {
                module: #module,
                name: #name,
                file: #file,
                lines: (#first, #last),
                attribute: #attribute,
            }
        }
    });
    let insta = (survey.mentions_insta && is_dependency("insta")).then(|| {
        let tables = survey.snapshot_tables.iter().map(|place| {
            let (conditions, prefix) =
                (conditions(place), format!("{}{}::", place.module, place.name));
            quote!(#conditions #prefix)
        });
        quote! {
            insta: ::steadfast::__private::Some(::steadfast::__private::Insta {
                manifest_dir: ::steadfast::__private::option_env!("CARGO_MANIFEST_DIR"),
                fixed_root: ::steadfast::__private::option_env!("INSTA_WORKSPACE_ROOT"),
                tables: &[#(#tables),*],
                with_suffix: |suffix, test| {
                    let mut settings = ::insta::Settings::clone_current();
                    settings.set_snapshot_suffix(suffix);
                    settings.bind(test);
                },
            }),
        }
    });
    let trials = if trials.is_empty() { quote!([]) } else { trials };
    let (probe, macro_use) = (format_ident!("{PROBE}"), survey.macro_use);
    quote! {
        #[allow(unexpected_cfgs)]
        fn main() -> ::steadfast::__private::ExitCode {
            static __STEADFAST_TARGET: ::steadfast::__private::Target =
                ::steadfast::__private::Target {
                    root: ::steadfast::__private::file!(),
                    macro_use: #macro_use,
                    written: &[#(#written),*],
                    #insta
                    ..::steadfast::__private::Target::NONE
                };
            ::steadfast::__private::main(&__STEADFAST_TARGET, #trials)
        }

        #[test]
        fn #probe() {}

        #[::steadfast::__private::libtest_test]
        fn steadfast_needs_harness_false() {
            ::steadfast::__private::wrong_harness()
        }
    }
}

/// The `cfg`s around a place, for the compiler to judge: only it knows which hold.
fn conditions(place: &Place) -> TokenStream {
    let parse = |text: &String| text.parse().unwrap_or_else(|_| quote!(any()));
    let conditions = place.conditions.iter().map(parse);
    quote!(#(#[cfg(#conditions)])*)
}

/// Whether the crate being compiled can name `name`. A macro runs inside the compiler, and its
/// arguments are the only place that says so.
fn is_dependency(name: &str) -> bool {
    let prefix = format!("{name}=");
    let names_it = |argument: &str| argument.trim_start_matches("--extern=").starts_with(&prefix);
    std::env::args_os().flat_map(|argument| argument.into_string()).any(|argument| {
        match argument.strip_prefix('@') {
            Some(file) => std::fs::read_to_string(file).is_ok_and(|all| all.lines().any(names_it)),
            None => names_it(&argument),
        }
    })
}

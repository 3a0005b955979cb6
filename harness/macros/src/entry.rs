//! `main!`: the target's way into the runner, with what the runner needs to know of it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::compiler;
use crate::expansion::{self, BuiltIn, CANARY, Facts};

pub(crate) fn expand(trials: TokenStream) -> TokenStream {
    if compiler::is_only_expanding() {
        let canary = format_ident!("{CANARY}");
        return quote! {
            #[::steadfast::__private::libtest_test]
            fn #canary() {}

            fn __steadfast_trials() { #trials; }
        };
    }
    let entry = if compiler::has_libtest() { before_main(trials) } else { as_main(trials) };
    quote! {
        #entry

        // A use of `#[macro_use]`, which would draw a warning in a target with no plain `#[test]`.
        mod __steadfast {
            #[allow(unused_imports)]
            use test as _;
        }
    }
}

/// libtest's `main` is there, so the runner starts before it, as a constructor of the binary.
fn before_main(trials: TokenStream) -> TokenStream {
    if !trials.is_empty() {
        let fix = "a target with trials needs `harness = false` in Cargo.toml";
        return syn::Error::new_spanned(trials, fix).into_compile_error();
    }
    let target = target();
    quote! {
        const _: () = {
            #target

            #[used]
            #[cfg_attr(all(target_os = "linux", not(miri)), unsafe(link_section = ".init_array"))]
            #[cfg_attr(
                all(target_os = "macos", not(miri)),
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(all(windows, not(miri)), unsafe(link_section = ".CRT$XCU"))]
            static __STEADFAST_START: ::steadfast::__private::Constructor = {
                unsafe extern "C" fn start(__count: i32, __words: usize, __variables: usize) {
                    ::steadfast::__private::take_over(&__STEADFAST_TARGET, &|| {
                        let __given = (__count, __words, __variables);
                        // SAFETY: only the loader calls `start`, through this static, and
                        // `take_over` never returns once it has called this closure.
                        #[cfg(target_os = "linux")]
                        unsafe {
                            ::steadfast::__private::finish_start(&__STEADFAST_START, __given);
                        }
                    })
                }
                start
            };
        };
    }
}

fn as_main(trials: TokenStream) -> TokenStream {
    let target = target();
    let trials = if trials.is_empty() { quote!([]) } else { trials };
    quote! {
        fn main() -> ::steadfast::__private::ExitCode {
            #target
            ::steadfast::__private::main(&__STEADFAST_TARGET, #trials)
        }

        // The compiler deletes this, unless libtest is there after all.
        #[::steadfast::__private::libtest_test]
        fn steadfast_needs_harness_false() {
            ::steadfast::__private::wrong_harness()
        }
    }
}

fn target() -> TokenStream {
    let has_libtest = compiler::has_libtest();
    let (facts, unexpanded) = match expansion::facts() {
        Ok(facts) => (facts, String::new()),
        // As a compile error, this would bury the crate's own, which are the usual cause.
        Err(why) => (Facts::default(), why),
    };
    let vanished = facts.built_in.iter().filter(|_| !has_libtest).map(|BuiltIn { name, place }| {
        quote!(::steadfast::__private::Vanished { name: #name, place: #place })
    });
    let keys = facts.keys.iter().map(|(function, keys)| {
        let (names, exclusive) = (keys.keys(), keys.values());
        quote! {
            (#function, &[#(::steadfast::__private::Key { name: #names, exclusive: #exclusive }),*])
        }
    });
    let insta = insta(&facts.snapshot_tables);
    quote! {
        static __STEADFAST_TARGET: ::steadfast::__private::Target = ::steadfast::__private::Target {
            root: ::steadfast::__private::file!(),
            has_libtest: #has_libtest,
            unexpanded: #unexpanded,
            vanished: &[#(#vanished),*],
            keys: &[#(#keys),*],
            insta: #insta,
        };
    }
}

fn insta(tables: &[String]) -> TokenStream {
    if !compiler::depends_on("insta") {
        return quote!(::steadfast::__private::None);
    }
    let with_suffix = if tables.is_empty() {
        quote!(|_, __test| __test())
    } else {
        quote! {
            |__suffix, __test| {
                let mut __settings = ::insta::Settings::clone_current();
                __settings.set_snapshot_suffix(__suffix);
                __settings.bind(__test);
            }
        }
    };
    quote! {
        ::steadfast::__private::Some(::steadfast::__private::Insta {
            manifest_dir: ::steadfast::__private::option_env!("CARGO_MANIFEST_DIR"),
            fixed_root: ::steadfast::__private::option_env!("INSTA_WORKSPACE_ROOT"),
            tables: &[#(#tables),*],
            with_suffix: #with_suffix,
        })
    }
}

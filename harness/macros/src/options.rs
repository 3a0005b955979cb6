//! What stands between the brackets of `#[steadfast::test(..)]`.

use std::time::Duration;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Error, Ident, LitStr, Result, ReturnType};

#[derive(Default)]
pub(crate) struct Options {
    timeout: Option<(LitStr, Duration)>,
    allow_leaks: bool,
    /// The attribute has already stepped behind the others once, and must not do so for ever.
    pub(crate) waited: bool,
    /// The function is a case that `#[test_case]` made of one with this name and output. See [`crate::cases`].
    pub(crate) case_of: Option<(Ident, ReturnType)>,
}

impl Options {
    pub(crate) fn add(&mut self, tokens: TokenStream) -> Result<()> {
        let parser = syn::meta::parser(|option| {
            match option.path.get_ident().map(Ident::to_string).as_deref() {
                Some("timeout") => {
                    let text = option.value().and_then(|value| value.parse());
                    let text: LitStr = text.map_err(|_| option.error(HOW_TO_TIME))?;
                    let limit = humantime::parse_duration(&text.value()).ok();
                    let limit = limit.filter(|limit| !limit.is_zero());
                    let limit = limit.ok_or_else(|| Error::new(text.span(), HOW_TO_TIME))?;
                    self.timeout = Some((text, limit));
                }
                Some("allow_leaks") => self.allow_leaks = true,
                Some("__waited") => self.waited = true,
                Some("__case_of") => {
                    self.case_of = Some((option.value()?.parse()?, option.input.parse()?));
                }
                _ => return Err(option.error("expected `timeout = \"10s\"` or `allow_leaks`")),
            }
            Ok(())
        });
        parser.parse2(tokens)
    }

    /// The user's options, spelt as the attribute takes them.
    pub(crate) fn arguments(&self) -> TokenStream {
        let timeout = self.timeout.iter().map(|(text, _)| text);
        let allow_leaks = self.allow_leaks.then(|| quote!(allow_leaks,));
        quote!(#(timeout = #timeout,)* #allow_leaks)
    }

    /// The user's options, as fields of the runner's `Options`.
    pub(crate) fn fields(&self) -> Vec<TokenStream> {
        let timeout = self.timeout.iter().map(|(_, limit)| {
            let (seconds, nanos) = (limit.as_secs(), limit.subsec_nanos());
            quote!(timeout: ::steadfast::__private::timeout(#seconds, #nanos))
        });
        timeout.chain(self.allow_leaks.then(|| quote!(allow_leaks: true))).collect()
    }
}

const HOW_TO_TIME: &str =
    "a timeout is a string with a unit, above zero, such as `timeout = \"10s\"` or \"1m 30s\"";

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(tokens: TokenStream) -> String {
        Options::default().add(tokens).unwrap_err().to_string()
    }

    #[test]
    fn a_bad_option_is_refused_with_an_example() {
        for bad in [quote!(timeout = 10), quote!(timeout = "10"), quote!(timeout = "0s")] {
            assert_eq!(refusal(bad), HOW_TO_TIME);
        }
        assert!(refusal(quote!(allow_leak)).contains("`allow_leaks`"));
    }
}

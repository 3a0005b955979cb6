//! Nothing here has vanished.
#![allow(dead_code, unused_macros)]

// #[tokio::test] async fn in_a_comment() {}

/* /* nested */ #[tokio::test] async fn in_a_block() {} */

/// ```
/// #[tokio::test]
/// async fn in_docs() {}
/// ```
const IN_STRINGS: (char, &str, &str) =
    ('"', "\"; #[tokio::test] async fn a() {}", r#""); #[tokio::test] async fn b() {}"#);

#[tokio::test]
#[cfg(all(unix, windows))]
async fn configured_out() {}

#[cfg_attr(any(), tokio::test)]
async fn never_a_test() {}

#[cfg_attr(all(), cfg(any()))]
#[tokio::test]
async fn configured_out_twice() {}

#[cfg(not(test))]
mod outer {
    #[tokio::test]
    async fn with_its_module() {}
}

mod inner {
    #![cfg(target_os = "none")]

    #[tokio::test]
    async fn with_its_module() {}
}

macro_rules! unused {
    () => {
        #[tokio::test]
        async fn never_expanded() {}
    };
}

macro_rules! swallow {
    ($($anything:tt)*) => {};
}

swallow! {
    #[tokio::test]
    async fn swallowed() {}
}

macro_rules! sometimes {
    (on $name:ident) => {
        #[tokio::test]
        async fn $name() {}
    };
    (off $name:ident) => {};
}

sometimes!(off switched_off);

macro_rules! ours {
    ($name:ident) => {
        #[steadfast::test]
        #[tokio::test]
        async fn $name() {}
    };
}

ours!(registered);

// Tests that no reading of the sources would all find, and decoys.

include!("../sources/foreign.rs");

mod decoys;
mod nested;

#[cfg(any())]
#[rustfmt::skip]
mod has_no_file;

#[cfg(unix)]
#[path = "nested/moved.rs"]
mod renamed;

macro_rules! cfg_unix {
    ($($item:item)*) => { $(#[cfg(unix)] $item)* };
}

cfg_unix! {
    #[tokio::test]
    async fn in_a_wrapper() {}
}

#[cfg_attr(unix, path = "nested/chosen.rs")]
mod by_system;

include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vanishing/nested/chosen.rs"));

macro_rules! marked {
    ($a:meta, $name:ident) => {
        #[$a]
        async fn $name() {}
    };
}

marked!(tokio::test, by_a_meta);

mod logged {
    use test_log::test;

    #[test]
    fn imported() {
        assert!(log::log_enabled!(log::Level::Error));
    }
}

include!("sources/classic.rs");

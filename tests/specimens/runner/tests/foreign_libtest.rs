include!("sources/foreign.rs");

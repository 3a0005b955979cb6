// Built twice: for our runner and for libtest.

#[test]
fn passes() {
    println!("quiet unless asked");
}

#[test]
fn panics() {
    println!("on stdout, with \"quotes\", <tags> & é");
    eprintln!("on stderr");
    panic!("on purpose");
}

#[test]
fn returns_ok() -> Result<(), String> {
    Ok(())
}

#[test]
fn returns_err() -> Result<(), String> {
    Err("no such thing".into())
}

#[test]
#[ignore]
fn ignored() {}

#[ignore = "needs a network"]
#[test]
#[should_panic]
fn ignored_with_reason() {}

#[test]
#[cfg_attr(any(), ignore)]
fn r#match() {
    assert_eq!(std::thread::current().name(), Some("r#match"));
}

#[test]
#[cfg(any())]
fn absent() {}

mod should_panic {
    #[allow(unused_imports)]
    use super::*;

    #[test]
    #[should_panic]
    fn does() {
        panic!("anything");
    }

    #[should_panic(expected = "thing")]
    #[test]
    fn with_the_text() {
        panic!("some{}", "thing");
    }

    #[test]
    #[should_panic = "right"]
    fn with_another_text() {
        panic!("wrong");
    }

    #[test]
    #[should_panic(expected = "text")]
    fn with_no_text() {
        std::panic::panic_any(7);
    }

    #[test]
    #[should_panic]
    fn does_not() {}
}

// More than fit on one line of the terse format.
macro_rules! many {
    ($($module:ident)*) => {$(
        mod $module {
            many!(@ a b c d e f g h i j);
        }
    )*};
    (@ $($name:ident)*) => {$(
        #[test]
        fn $name() {}
    )*};
}

mod many {
    many!(a b c d e f g h i j);
}

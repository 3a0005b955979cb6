// Tests whose macros name the built-in attribute in full.

#[tokio::test]
async fn on_tokio() {
    tokio::task::yield_now().await;
}

#[tokio::test]
async fn fails_on_tokio() {
    panic!("it ran");
}

mod tables {
    use test_case::test_case;

    #[test_case(1, 2)]
    #[test_case(2, 5 ; "wrong")]
    fn doubles(n: u32, twice: u32) {
        assert_eq!(n * 2, twice);
    }

    #[rstest::rstest]
    #[case(1)]
    #[tokio::test]
    async fn on_both(#[case] n: u32) {
        assert_eq!(n, 1);
    }
}

macro_rules! async_test {
    ($name:ident) => {
        #[tokio::test]
        async fn $name() {}
    };
}

async_test!(from_a_macro);

#[derive(Clone, Debug, Default, PartialEq, PartialOrd, Hash)]
struct Derived(u32);

#[test]
fn derives_still_find_core() {
    assert_eq!(Derived::default().clone(), Derived(0));
}

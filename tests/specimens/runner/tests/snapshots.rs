#[macro_use]
extern crate steadfast;
steadfast::main!();

use insta::assert_snapshot;
use rstest::rstest;

#[test]
fn in_files() {
    assert_snapshot!("first");
    assert_snapshot!("second");
}

#[test]
fn inline() {
    assert_snapshot!("same", @"same");
}

#[rstest]
#[case("a")]
#[case::second("b")]
fn for_each_case(#[case] text: &str) {
    assert_snapshot!(text);
}

#[rstest]
#[case("own_name")]
fn named_by_the_case(#[case] name: &str) {
    assert_snapshot!(name, "named");
}

mod pending {
    #[test]
    fn one() {
        insta::assert_snapshot!("1", @"");
    }

    #[test]
    fn two() {
        insta::assert_snapshot!("2", @"");
    }

    #[test]
    fn three() {
        insta::assert_snapshot!("3", @"");
    }
}

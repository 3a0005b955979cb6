#[test]
fn differs() {
    insta::assert_snapshot!("farewell", "hello");
}

#[test]
fn matches() {
    insta::assert_snapshot!("greeting", "hello");
}

#[tokio::test]
#[ignore]
async fn in_a_file() {}

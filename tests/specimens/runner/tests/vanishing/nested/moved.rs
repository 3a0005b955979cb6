#[tokio::test]
async fn by_path() {}

#[tokio::test]
async fn chosen() {}

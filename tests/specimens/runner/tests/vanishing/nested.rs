mod inline {
    mod deep;
}

mod imported {
    use tokio::test;

    #[test]
    async fn by_a_bare_name() {}
}

#[cfg_attr(unix, tokio::test)]
async fn by_cfg_attr() {}

#[::core::prelude::v1::test]
fn in_full() {}

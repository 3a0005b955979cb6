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

#[aliased]
async fn by_an_alias() {}

use tokio::test as aliased;

macro_rules! paste {
    ($($item:tt)*) => { $($item)* };
}

macro_rules! pasted {
    ($name:ident) => {
        paste! {
            #[tokio::test]
            async fn $name() {}
        }
    };
}

pasted!(through_paste);

//! What a machine may take away. Each is a key of its `[features]`.

use serde::{Deserialize, Serialize};
use wrongpath_sim::config::Architecture;

macro_rules! features {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Deserialize, Serialize)]
        pub struct Features {
            $(pub $name: bool,)*
        }

        pub const FEATURES: [&str; [$(stringify!($name)),*].len()] = [$(stringify!($name)),*];

        impl Features {
            pub const ALL: Features = Features { $($name: true),* };

            pub fn of(architecture: &Architecture) -> Result<Features, String> {
                let [$($name),*] = architecture.features(FEATURES)?;
                Ok(Features { $($name),* })
            }
        }
    };
}

features! {
    sb ssbs mte pac e0pd bti dit dpb lse2 specres tlbirange
    rdm dotprod fp16 fcma jscvt frintts flagm aes sha2 sha3 sm4
}

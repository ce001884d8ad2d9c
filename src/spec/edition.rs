//! Which meaning a test has, where falter has corrected one.

use serde::{Deserialize, Serialize};

/// A run or a suite keeps the edition that it was begun under, so that its episodes stay the same.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Edition(u32);

impl Edition {
    /// That of version 0.1.
    pub const FIRST: Self = Self(1);
    pub const CURRENT: Self = Self(2);
}

/// A file that states no edition is of the first.
impl Default for Edition {
    fn default() -> Self {
        Self::FIRST
    }
}

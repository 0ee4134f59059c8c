//! Times, as `--json` prints them.

use std::fmt;

use landfall_core::Time;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// A time in UTC, such as `2026-05-26T12:00:00.000Z`.
#[derive(Clone, Copy, Debug, JsonSchema)]
pub struct Rfc3339(#[schemars(with = "String")] pub Time);

impl fmt::Display for Rfc3339 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Rfc3339 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

//! Times, as `--json` prints them and as an owner types them.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use landfall_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Error, Result};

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

/// A duration ago such as `2h`, a day in UTC such as `2026-05-26`, or an instant such as `2026-05-26T12:00:00Z`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", extend("examples" = ["2h", "2026-05-26T12:00:00Z"]))]
pub struct When(pub Time);

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let ago = || Some(Time::from(Timestamp::now()) - landfall_config::parse_duration(text)?);
        let instant = text.parse::<Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
        let time = instant.map(Time::from).or_else(ago).map(|time| Self(time.clamp(Time::EPOCH, Time::END)));
        time.ok_or(Error::Refused(format!("write 2h, 2026-05-26 or 2026-05-26T12:00:00Z for the time {text:?}")))
    }
}

impl TryFrom<String> for When {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

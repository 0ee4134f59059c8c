//! The signed time.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use crate::VerifyError;
use crate::field::Field;

const NANOS: i128 = 1_000_000_000;

#[derive(Clone, Debug)]
pub(crate) struct Stamp {
    pub(crate) place: StampLocation,
    pub(crate) unit: Unit,
}

#[derive(Clone, Debug)]
pub(crate) enum StampLocation {
    Field(Field),
    /// The entry beside the signatures that starts with this.
    Entry(String),
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unit {
    #[default]
    S,
    Ms,
    Rfc3339,
}

impl Unit {
    /// In nanoseconds.
    fn step(self) -> i128 {
        match self {
            Self::S => NANOS,
            Self::Ms => NANOS / 1000,
            Self::Rfc3339 => 1,
        }
    }

    pub fn write(self, time: Timestamp) -> String {
        match self {
            Self::Rfc3339 => time.to_string(),
            _ => (time.as_nanosecond() / self.step()).to_string(),
        }
    }

    /// Nanoseconds since the epoch.
    pub fn read(self, text: &str) -> Option<i128> {
        match self {
            Self::Rfc3339 => crate::time::parse(text).map(Timestamp::as_nanosecond),
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(i128::from(text.parse::<i64>().ok()?) * self.step())
            }
            _ => None,
        }
    }

    /// Both times are taken at the sender's precision.
    pub fn check(self, signed: i128, received: Timestamp, tolerance: Duration) -> Result<(), VerifyError> {
        let age = received.as_nanosecond() / self.step() * self.step() - signed;
        if age.unsigned_abs() <= tolerance.as_nanos() {
            return Ok(());
        }
        let seconds = i64::try_from(age.unsigned_abs().div_ceil(NANOS.unsigned_abs())).unwrap_or(i64::MAX);
        Err(VerifyError::Stale { age: if age < 0 { -seconds } else { seconds } })
    }
}

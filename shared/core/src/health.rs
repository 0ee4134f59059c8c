//! Whether a destination is being sent to.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Time;

/// This many deliveries in a row that fail for good stop a destination.
const MAX_FAILURES: u32 = 10;
/// 429s that come together then make one write between them.
const THROTTLE_PRECISION: Duration = Duration::from_millis(250);

/// A destination's health.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    /// Whether it is sent to.
    #[serde(rename = "condition")]
    pub state: HealthState,
    /// The deliveries that have failed for good since the last success.
    pub failures: u32,
    /// When it was stopped or paused.
    pub since: Option<Time>,
    /// Why it needs attention.
    pub reason: Option<String>,
    /// Nothing is sent before this, since it answered 429.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slowed_until: Option<Time>,
}

/// Whether a destination is sent to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HealthState {
    /// It is.
    #[default]
    Active,
    /// The owner has paused it.
    Paused,
    /// Landfall has stopped it.
    NeedsAttention,
}

/// Something that bears on a destination's health.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HealthInput {
    /// It took a delivery.
    Succeeded,
    /// A delivery has failed for good, through its doing.
    Failed,
    /// It answered 429, and is to be left alone until then.
    Throttled(Time),
    /// The owner does not want to wait that out.
    LiftThrottle,
    /// It must not be sent to, for this reason.
    Stop(String),
    /// The owner pauses it.
    Pause,
    /// Landfall pauses it, for this reason.
    PauseBecause(String),
    /// The owner resumes it.
    Resume,
}

impl Health {
    /// Takes `input` into account.
    pub fn apply(&mut self, input: &HealthInput, now: Time) {
        let paused = Self { state: HealthState::Paused, since: Some(now), ..Self::default() };
        match input {
            HealthInput::Succeeded if self.is_active() => self.failures = 0,
            HealthInput::Failed if self.is_active() => {
                self.failures += 1;
                if self.failures >= MAX_FAILURES {
                    self.apply(&HealthInput::Stop(format!("{MAX_FAILURES} deliveries in a row failed for good")), now);
                }
            }
            HealthInput::Throttled(until) if self.slowed_until < Some(*until - THROTTLE_PRECISION) => {
                self.slowed_until = Some(*until);
            }
            HealthInput::LiftThrottle => self.slowed_until = None,
            HealthInput::Stop(reason) if self.is_active() => {
                self.state = HealthState::NeedsAttention;
                self.since = Some(now);
                self.reason = Some(reason.clone());
            }
            HealthInput::Pause if self.state != HealthState::Paused => {
                *self = Self { slowed_until: self.slowed_until, ..paused };
            }
            HealthInput::PauseBecause(reason) => *self = Self { reason: Some(reason.clone()), ..paused },
            HealthInput::Resume => *self = Self::default(),
            _ => {}
        }
    }

    /// Whether deliveries go out.
    pub fn is_active(&self) -> bool {
        self.state == HealthState::Active
    }

    /// When it may be sent to again, if a 429 has put that after `now`.
    pub fn slowed(&self, now: Time) -> Option<Time> {
        self.slowed_until.filter(|until| now < *until)
    }
}

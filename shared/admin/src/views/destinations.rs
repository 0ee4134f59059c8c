//! Destinations and their health.

use schemars::JsonSchema;
use serde::Serialize;

use super::Rfc3339;

/// A destination, as `destinations list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct DestinationRow {
    /// Its name.
    pub name: String,
    /// Its type, unless it is disabled or removed.
    #[serde(rename = "type")]
    pub kind: Option<&'static str>,
    /// Where it sends, without what may be a token.
    pub target: Option<String>,
    /// What it is for and who looks after it.
    pub description: Option<String>,
    /// Whether it is sent to.
    pub state: DestinationState,
    /// How many deliveries are held for it.
    pub held: usize,
    /// The deliveries that have failed for good since the last success.
    pub failures: u32,
    /// When it was stopped or paused.
    pub since: Option<Rfc3339>,
    /// Until when it is left alone, since it answered 429.
    pub slowed_until: Option<Rfc3339>,
    /// Why it is not sent to.
    pub reason: Option<String>,
    /// Why Landfall itself has stopped or paused it.
    #[serde(skip)]
    pub stopped_for: Option<String>,
}

/// Whether a destination is sent to.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DestinationState {
    /// It is.
    Active,
    /// It has been paused.
    Paused,
    /// Landfall has stopped it.
    NeedsAttention,
    /// It has `enabled = false`.
    Disabled,
    /// It is no longer in the configuration.
    Removed,
}

impl DestinationState {
    /// The name that commands use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Paused => "paused",
            Self::NeedsAttention => "needs_attention",
            Self::Disabled => "disabled",
            Self::Removed => "removed",
        }
    }
}

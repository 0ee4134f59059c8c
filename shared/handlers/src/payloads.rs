//! The providers' bodies as types. Fields that a provider adds later are skipped.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The body of a provider's event.
pub trait Payload: DeserializeOwned {
    /// Reads the bytes that the provider sent.
    fn parse(body: &[u8]) -> Result<Self> {
        from_json(body)
    }
}

fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).context("the body is not as its provider documents it")
}

/// A CleanedWeb event. Its contract fixes only the envelope.
#[derive(Clone, Debug, Deserialize)]
pub struct CleanedWeb {
    /// The event's id.
    pub id: String,
    /// The event's type.
    #[serde(rename = "type")]
    pub event_type: Option<String>,
    /// Always `property-event-v1`, since ingest refuses any other.
    pub schema_version: String,
    /// The other members of the body.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

impl Payload for CleanedWeb {}

/// A CleverSearch event.
#[derive(Clone, Debug, Deserialize)]
pub struct CleverSearch {
    /// The event's id.
    pub id: String,
    /// The event's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When it happened.
    pub created_at: Timestamp,
    /// What the type carries.
    #[serde(default)]
    pub data: Value,
}

impl Payload for CleverSearch {}

/// A Properly event. Its id is in a header, so take that from the [`Incoming`](crate::Incoming).
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Properly {
    /// The event's type.
    pub event_name: String,
    /// When it happened.
    pub created_at: Timestamp,
    /// When this copy was sent.
    pub notified_at: Option<Timestamp>,
    /// The account that it concerns.
    pub target_account_id: Option<String>,
    /// The caller's id for the API request that caused it.
    pub client_request_id: Option<String>,
    /// Properly's id for that request.
    pub api_request_id: Option<String>,
    /// The resources that changed.
    #[serde(default)]
    pub results: Vec<Value>,
    /// The other members of the body.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

impl Payload for Properly {}

/// A Cleff payout event.
#[derive(Clone, Debug, Deserialize)]
pub struct Cleff {
    /// The event's id.
    pub id: String,
    /// The event's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When the payout changed.
    pub occurred_at: Timestamp,
    /// Breaks ties in `occurred_at`.
    pub sequence: u64,
    /// The payout, as far as this event tells.
    pub data: CleffPayout,
}

/// What a Cleff event says about its payout.
#[derive(Clone, Debug, Deserialize)]
pub struct CleffPayout {
    /// Cleff's id.
    pub payout_id: String,
    /// The business's own reference.
    pub external_ref: Option<String>,
    /// Who is paid.
    pub beneficiary_id: String,
    /// In major units, never through a float.
    #[serde(deserialize_with = "exact_decimal")]
    pub amount: Decimal,
    /// The ISO 4217 code.
    pub currency: String,
    /// The payment rail's reference, once there is one.
    pub rail_ref: Option<String>,
    /// Only on `payout.disbursement_submitted` and `payout.disbursed`.
    pub status: Option<String>,
    /// Only on `payout.acknowledged`.
    pub acknowledged_at: Option<String>,
    /// Only on `payout.estimated_arrival_at`.
    pub expected_delivery_date: Option<String>,
}

/// An amount with more digits than a `Decimal` holds is an error, not rounded.
fn exact_decimal<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
    Decimal::from_str_exact(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Cleff {
    /// The version of `data` that these types describe.
    pub const API_VERSION: &str = "2026-05-27";
}

impl Payload for Cleff {
    /// Fails on another `api_version`, under which the same fields may mean something else.
    fn parse(body: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Envelope {
            api_version: String,
        }
        let Envelope { api_version } = from_json(body)?;
        ensure!(
            api_version == Self::API_VERSION,
            "unknown api_version {api_version:?}; this build reads {}",
            Self::API_VERSION
        );
        from_json(body)
    }
}

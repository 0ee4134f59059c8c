//! The providers' side.

use bytes::Bytes;
use landfall_core::Time;
use landfall_providers::{Request, Secret, catalog};
use serde_json::{Value, json};

/// Every secret, unless a test sets another.
pub const SECRET: &str = "whsec_dGhlLXRlc3RzLW93bi1zZWNyZXQ=";

/// `body` as `provider` would send it at `now`.
pub fn signed(provider: &str, secret: &str, body: impl Into<Bytes>, now: Time) -> Request {
    let mut request = Request::post(body, now.timestamp());
    catalog::find(provider).unwrap().sign(&[Secret::new(secret)], "whd_1", &mut request).unwrap();
    request
}

/// A Cleff event about `payout`. A later `second`, then a higher `sequence`, is newer.
pub fn payout_event(id: &str, payout: &str, (second, sequence): (u8, u8)) -> Value {
    json!({
        "id": id,
        "type": "payout.acknowledged",
        "api_version": "2026-05-27",
        "occurred_at": format!("2026-05-31T12:00:{second:02}.000Z"),
        "sequence": sequence,
        "data": {"payout_id": payout, "beneficiary_id": "ben_1", "amount": "10.10", "currency": "USD"},
    })
}

/// A Cleff event of about 2 KB that is the only one for its payout, and is stored in its record.
pub fn usual_event(id: &str) -> Value {
    let mut event = payout_event(id, id, (0, 0));
    event["memo"] = noise(1500).into();
    event
}

/// Text that does not deflate much. From 8,000 characters it sends a body to the bucket.
pub fn noise(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

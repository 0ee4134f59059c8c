use http::HeaderName;
use serde_json::json;

use super::{DAY, sent_at};
use crate::json::Path;
use crate::{Contract, KeyRule, Locator, Provider, Sample, Scheme};

const TEST: &str = "webhook.test";
const VERSION: &str = "property-event-v1";

pub(super) fn provider() -> Provider {
    Provider {
        name: "cleanedweb",
        scheme: Scheme::standard_webhooks(KeyRule::Base64),
        id: Locator::body("id"),
        event_type: Locator::body("type"),
        occurred_at: None,
        sequence: None,
        order: None,
        contract: Contract { test_type: Some(TEST), version: Some((Path::new("schema_version"), VERSION)) },
        headers: ["webhook-id", "webhook-timestamp"].map(HeaderName::from_static).into(),
        // 75.6 hours of retries, then 7 days in which an administrator can replay.
        horizon: 11 * DAY,
        secret_help: "the whsec_… secret of the webhook in the CleanedWeb portal",
        // CleanedWeb's contract names no live type, so the first is ours.
        sample_types: &["property.updated", TEST],
        sample,
    }
}

fn sample(sample: &Sample<'_>) -> String {
    let records = u8::from(sample.event_type != TEST);
    let mut body = json!({
        "id": sample.id,
        "type": sample.event_type,
        "created_at": sent_at(sample),
        "data": {"record_count": records, "units": records},
    });
    if sample.event_type != TEST {
        body["schema_version"] = VERSION.into();
    }
    body.to_string()
}

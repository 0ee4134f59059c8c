use http::HeaderName;
use serde_json::json;

use super::{DAY, sent_at};
use crate::{Contract, KeyRule, Locator, Provider, Sample, Scheme};

pub(super) fn provider() -> Provider {
    Provider {
        name: "properly",
        scheme: Scheme::standard_webhooks(KeyRule::Text),
        id: Locator::Header(HeaderName::from_static("webhook-id")),
        event_type: Locator::body("eventName"),
        occurred_at: Some(Locator::body("createdAt")),
        sequence: None,
        order: None,
        contract: Contract::default(),
        headers: ["webhook-id", "webhook-timestamp", "webhook-retry-count", "webhook-max-retries"]
            .map(HeaderName::from_static)
            .into(),
        // Backoff from 30 seconds, five times unless the subscription asks for more.
        horizon: DAY,
        secret_help: "the signingSecret that Properly returns when the subscription is created",
        sample_types: &["jobRequest.completed", "comment.new", "property.create"],
        sample,
    }
}

fn sample(sample: &Sample<'_>) -> String {
    json!({
        "clientRequestId": "req_client_sample",
        "apiRequestId": "req_api_sample",
        "targetAccountId": "acct_sample",
        "createdAt": sent_at(sample),
        "eventName": sample.event_type,
        "results": [{"id": "job_sample"}],
        "notifiedAt": sent_at(sample),
    })
    .to_string()
}

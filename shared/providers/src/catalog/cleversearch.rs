use http::HeaderName;
use serde_json::json;

use super::{DAY, sent_at};
use crate::{Contract, Encoding, KeyRule, Locator, Piece, Provider, Sample, Scheme, Syntax};

pub(super) fn provider() -> Provider {
    Provider {
        name: "cleversearch",
        scheme: Scheme {
            key: KeyRule::Text,
            header: HeaderName::from_static("x-cleversearch-signature"),
            syntax: Syntax::Bare,
            encoding: Encoding::Hex,
            timestamp: None,
            signed: vec![Piece::Body],
        },
        id: Locator::body("id"),
        event_type: Locator::body("type"),
        occurred_at: Some(Locator::body("created_at")),
        sequence: None,
        order: None,
        contract: Contract::default(),
        headers: Vec::new(),
        // CleverSearch publishes no retry schedule.
        horizon: DAY,
        secret_help: "CleverSearch's webhook secret, which is not the API key",
        sample_types: &["analysis.completed", "injection.ready", "sitemap.processed"],
        sample,
    }
}

fn sample(sample: &Sample<'_>) -> String {
    json!({
        "id": sample.id,
        "type": sample.event_type,
        "created_at": sent_at(sample),
        "data": {"analysis_id": "analysis_sample", "url": "https://example.com/pricing"},
    })
    .to_string()
}

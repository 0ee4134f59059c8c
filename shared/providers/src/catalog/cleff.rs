use http::HeaderName;
use serde_json::json;

use super::{DAY, sent_at};
use crate::json::Path;
use crate::{Contract, Encoding, KeyRule, Locator, Order, Piece, Provider, Sample, Scheme, Stamp, Syntax};

pub(super) fn provider() -> Provider {
    Provider {
        name: "cleff",
        scheme: Scheme {
            key: KeyRule::Text,
            header: HeaderName::from_static("x-cleff-signature"),
            syntax: Syntax::Fields { separator: ',', prefix: "v1=".into() },
            encoding: Encoding::Hex,
            timestamp: Some(Stamp::Field("t=".into())),
            signed: vec![Piece::Timestamp, Piece::Literal(".".into()), Piece::Body],
        },
        id: Locator::body("id"),
        event_type: Locator::body("type"),
        occurred_at: Some(Locator::body("occurred_at")),
        sequence: Some(Locator::body("sequence")),
        order: Some(Order {
            entity: Path::new("data.payout_id"),
            by: vec![Path::new("occurred_at"), Path::new("sequence")],
        }),
        contract: Contract::default(),
        headers: Vec::new(),
        // Eight attempts over "several hours".
        horizon: DAY,
        secret_help: "the whole whsec_… secret that Cleff returns when the subscription is created",
        sample_types: &[
            "payout.disbursed",
            "payout.disbursement_submitted",
            "payout.acknowledged",
            "payout.estimated_arrival_at",
        ],
        sample,
    }
}

fn sample(sample: &Sample<'_>) -> String {
    let now = sent_at(sample);
    let mut data = json!({
        "payout_id": "po_sample",
        "external_ref": "INV-1042",
        "beneficiary_id": "ben_sample",
        "amount": "1250.00",
        "currency": "USD",
        "rail_ref": null,
    });
    match sample.event_type {
        "payout.disbursement_submitted" => data["status"] = "disbursement_submitted".into(),
        "payout.acknowledged" => data["acknowledged_at"] = now.as_str().into(),
        "payout.estimated_arrival_at" => {
            data["expected_delivery_date"] = format!("{:.3}", sample.now + 2 * DAY).into();
        }
        "payout.disbursed" => {
            data["status"] = "disbursed".into();
            data["rail_ref"] = "ACH-7731".into();
        }
        _ => {}
    }
    json!({
        "id": sample.id,
        "type": sample.event_type,
        "api_version": "2026-05-27",
        "occurred_at": now,
        "created_at": now,
        "sequence": sample.now.as_millisecond(),
        "data": data,
    })
    .to_string()
}

//! Signed webhooks that compress as real ones do: repeated names, around random ids, amounts and words.

use fastrand::Rng;
use jiff::Timestamp;
use ring::hmac;
use serde_json::{Value, json};

use super::http::Message;
use super::programs::Release;

/// For every source and destination.
pub const SECRET: &str = "whsec_dGhlIGJlbmNobWFyaydzIG93biBzZWNyZXQgMTIzNDU=";
/// A source whose events have no order, since the configuration turns its default off.
pub const PLAIN: &str = "stripe";
/// A source whose events have one. Here each is for an entity of its own.
pub const ORDERED: &str = "cleff";
pub const SMALL: usize = 2048;

const WORDS: &str = "annual monthly team starter premium storage seat support overage region archive licence \
    metered transfer backup gateway priority onboarding audit export analytics discount prorated renewal";

/// The settings of the source that is named after `provider`. The first release gives none but Cleff's an order.
pub fn source(release: Release, provider: &str) -> String {
    let order = (provider == PLAIN && release == Release::Today).then(|| format!("\nsources.{provider}.order = false"));
    format!("sources.{provider}.provider = {provider:?}{}", order.unwrap_or_default())
}

pub struct Webhook {
    pub source: &'static str,
    pub id: String,
    pub body: String,
    signature: String,
}

/// The same `seed` gives the same id and contents, and another gives another.
pub fn webhook(source: &'static str, size: usize, seed: usize) -> Webhook {
    let (id, event) = event(size, seed);
    sign(source, id, &event)
}

/// An event of [`ORDERED`] that is number `step` of those for the entity of `seed`.
pub fn entity_step(size: usize, seed: usize, step: usize) -> Webhook {
    let (mut id, mut event) = event(size, seed);
    // In place of the id's end, so that the size stays.
    id.replace_range(id.len() - 4.., &format!("_{step:03}"));
    event["id"] = id.as_str().into();
    // `sequence` then decides, whenever each was made.
    event["occurred_at"] = "2026-05-27T12:00:00.000Z".into();
    event["sequence"] = (1_779_883_200_000 + step).into();
    sign(ORDERED, id, &event)
}

fn event(size: usize, seed: usize) -> (String, Value) {
    let (mut rng, now) = (Rng::with_seed(seed as u64), Timestamp::now());
    let id = token(&mut rng, "evt");
    let mut event = json!({
        "id": id, "object": "event", "api_version": "2026-05-27", "type": "payout.disbursed", "livemode": true,
        "created": now.as_second(), "occurred_at": format!("{now:.3}"), "sequence": now.as_millisecond(),
        "request": {"id": token(&mut rng, "req"), "idempotency_key": format!("{:032x}", rng.u128(..))},
        "data": invoice(&mut rng),
    });
    let (mut room, mut lines) = (size - event.to_string().len(), Vec::new());
    loop {
        let line = line(&mut rng);
        let Some(left) = room.checked_sub(line.to_string().len() + usize::from(!lines.is_empty())) else { break };
        room = left;
        lines.push(line);
    }
    event["data"]["lines"] = lines.into();
    event["data"]["memo"] = words(&mut rng, room)[..room].into();
    (id, event)
}

/// A Cleff event that is number `step` of those for one payout.
pub fn payout_step(payout: usize, step: usize) -> Webhook {
    let id = format!("evt_{payout}_{step}");
    let event = json!({
        "id": id, "api_version": "2026-05-27", "type": "payout.acknowledged", "occurred_at": "2026-05-27T12:00:00Z",
        "sequence": step, "data": {"payout_id": format!("po_{payout}")},
    });
    sign(ORDERED, id, &event)
}

fn sign(source: &'static str, id: String, event: &Value) -> Webhook {
    let (body, time) = (event.to_string(), Timestamp::now().as_second());
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), format!("{time}.{body}").as_bytes());
    Webhook { source, id, body, signature: format!("t={time},v1={}", hex::encode(tag)) }
}

fn token(rng: &mut Rng, kind: &str) -> String {
    format!("{kind}_{}", (0..24).map(|_| rng.alphanumeric()).collect::<String>())
}

fn words(rng: &mut Rng, count: usize) -> String {
    let all: Vec<_> = WORDS.split(' ').collect();
    (0..count).map(|_| all[rng.usize(..all.len())]).collect::<Vec<_>>().join(" ")
}

fn invoice(rng: &mut Rng) -> Value {
    let (total, number) = (rng.u32(100..9_000_000), rng.u32(..100_000));
    json!({
        "payout_id": token(rng, "po"), "customer": token(rng, "cus"), "subscription": token(rng, "sub"),
        "charge": token(rng, "ch"), "number": format!("INV-{number}"), "status": "paid", "currency": "usd",
        "amount_due": total, "amount_paid": total, "amount_remaining": 0, "attempt_count": 1,
        "billing_reason": "subscription_cycle", "collection_method": "charge_automatically", "due_date": null,
        "customer_email": format!("billing+{number}@example.com"), "customer_name": words(rng, 2),
        "customer_address": {
            "line1": format!("{} {} Street", rng.u8(1..), words(rng, 1)), "line2": null, "city": "Springfield",
            "postal_code": rng.u32(10_000..100_000).to_string(), "state": "OR", "country": "US",
        },
        "hosted_url": format!("https://pay.example.com/i/{}", token(rng, "live")),
        "metadata": {"order": number.to_string(), "channel": "web"}, "lines": [], "memo": "",
    })
}

fn line(rng: &mut Rng) -> Value {
    let (quantity, unit, start) = (rng.u32(1..50), rng.u32(100..90_000), rng.u32(1_790_000_000..1_798_000_000));
    json!({
        "id": token(rng, "il"), "object": "line_item", "description": words(rng, 4), "currency": "usd",
        "quantity": quantity, "amount": quantity * unit, "discountable": true, "discounts": [], "proration": rng.bool(),
        "period": {"start": start, "end": start + 2_592_000},
        "price": {
            "id": token(rng, "price"), "product": token(rng, "prod"), "unit_amount": unit, "active": true,
            "billing_scheme": "per_unit", "recurring": {"interval": "month", "interval_count": 1},
        },
        "tax_amounts": [{"amount": quantity * unit / 12, "inclusive": false}],
    })
}

impl Webhook {
    /// As it goes to `landfall dev`.
    pub fn request(&self) -> Message {
        let headers = [
            ("host", "127.0.0.1"),
            ("accept", "*/*"),
            ("content-type", "application/json; charset=utf-8"),
            ("user-agent", "Provider/1.0 (+https://example.com/docs/webhooks)"),
            (&format!("{}signature", if self.source == PLAIN { "stripe-" } else { "x-cleff-" }), &self.signature),
        ];
        Message::new(&format!("POST /webhooks/{} HTTP/1.1", self.source), &headers, self.body.as_str())
    }

    /// As a Function URL hands it over.
    pub fn lambda_event(&self) -> Value {
        let (now, agent) = (Timestamp::now(), "Provider/1.0");
        json!({
            "version": "2.0", "routeKey": "$default", "rawPath": "/", "rawQueryString": "",
            "headers": self.request().headers, "body": self.body, "isBase64Encoded": false,
            "requestContext": {
                "accountId": "anonymous", "apiId": "bench", "domainName": "bench.lambda-url.us-east-1.on.aws",
                "domainPrefix": "bench", "requestId": "bench", "routeKey": "$default", "stage": "$default",
                "http": {"method": "POST", "path": "/", "protocol": "HTTP/1.1", "sourceIp": "192.0.2.1", "userAgent": agent},
                "time": now.strftime("%d/%b/%Y:%T +0000").to_string(), "timeEpoch": now.as_millisecond(),
            },
        })
    }

    /// Fails unless `answer` accepts this event.
    pub fn check(&self, answer: &[u8]) -> anyhow::Result<()> {
        let answer: Value = serde_json::from_slice(answer)?;
        anyhow::ensure!(answer["status"] == "accepted" && answer["id"] == *self.id, "{} got {answer}", self.id);
        Ok(())
    }
}

//! Providers that a source describes, and settings that override a built-in's.

use http::HeaderName;
use landfall_config::SecretName;
use landfall_gateway::ports::Clock;
use landfall_providers::{Request, Secret, catalog};
use landfall_tests::SECOND;

use crate::rig::{Rig, http};

fn request(rig: &Rig, headers: &[(&str, &str)], body: &'static str) -> Request {
    let mut request = Request::post(body, rig.world.now().timestamp());
    request
        .headers
        .extend(headers.iter().map(|(name, value)| (HeaderName::try_from(*name).unwrap(), value.parse().unwrap())));
    request
}

/// The signatures were computed with Python's `hmac`, at the world's first moment.
#[tokio::test(start_paused = true)]
async fn a_described_scheme_verifies_and_its_secret_goes_no_further() {
    for (signature, secret, headers) in [
        (
            "header = 'X-Sig', algorithm = 'hmac-sha512', key = 'hex', encoding = 'base64url', \
             signed = '{timestamp}|{header:X-Nonce}|{body}', timestamp = 'header:X-Time', timestamp_unit = 'ms'",
            "00ff10ab",
            &[
                ("x-sig", "1EWvN3zBSxywZdhELaTz_7Hs0KH10NthcB9ZKlgDlsZX5dUGz197b-sVpipk6eEwsqXTzGlwPI2jgNsgP3sRtA=="),
                ("x-time", "1780272000000"),
                ("x-nonce", "n"),
            ][..],
        ),
        (
            "header = 'X-Sig', algorithm = 'hmac-sha1', key = 'base64', encoding = 'hex', separator = ';', prefix = 's=', \
             signed = \"{method}\\n{timestamp}\\n{sha256:body}\", timestamp_prefix = 'at=', timestamp_unit = 'rfc3339'",
            "a2V5cw==",
            &[("x-sig", "at=2026-06-01T02:00:00+02:00; s=70ca451b379d56a7f992359b17ae5256babc1e81")],
        ),
        (
            "algorithm = 'token', header = 'Authorization', prefix = 'Bearer '",
            "open sesame",
            &[("authorization", "bearer open sesame")],
        ),
        ("algorithm = 'basic'", "shop:p:w", &[("authorization", "Basic c2hvcDpwOnc=")]),
    ] {
        let rig = Rig::serving("custom", &format!("id = 'data.n'\nsignature = {{ {signature} }}\n{}", http("app", "")));
        let set = |text: &str| rig.world.state().secrets.insert(SecretName::Source("custom".into()), Secret::new(text));
        let sent = request(&rig, headers, r#"{"data":{"n":7}}"#);
        set(&secret.replacen(|_| true, "1", 1));
        assert_eq!(rig.receive("custom", &sent).await, "401 signature_mismatch", "{signature}");
        set(secret);
        tokio::time::sleep(10 * SECOND).await;
        assert_eq!(rig.receive("custom", &sent).await, "200 accepted", "{signature}");

        let unsigned = rig.answer("custom", &request(&rig, &[], "{}")).await;
        assert_eq!(
            (unsigned.status().as_u16(), unsigned.headers().contains_key("www-authenticate")),
            (401, secret == "shop:p:w")
        );
        rig.process_for(SECOND).await;
        assert_eq!(rig.sent_to("app"), ["7"]);
        assert!(!rig.sent()[0].headers.contains_key(headers[0].0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_described_provider_has_batches_pings_handshakes_and_answers() {
    let settings = r#"
        signature = { algorithm = "token", field = "query:key" }
        batch = "data.items"
        id = "{kind}/{n}"
        type = "kind"
        ping = { kind = "hello" }
        answer = { status = 202, body = "OK" }
        handshake = { method = "GET", when = { "query:echo" = "*" }, answer = { body = "{query:echo}" } }
    "#;
    let rig = Rig::serving("custom", &format!("{settings}{}", http("app", "")));
    rig.world.state().secrets.insert(SecretName::Source("custom".into()), Secret::new("hunter2"));
    let body = r#"{"data":{"items":[{"kind":"hello"},{"kind":"paid","n":1}]}}"#;
    let sent = Request { query: "echo=hi&key=hunter2".into(), ..request(&rig, &[], body) };
    let get = Request { method: http::Method::GET, ..sent.clone() };
    for (request, expected) in [(&sent, (202, "OK")), (&get, (200, "hi"))] {
        let answer = rig.answer("custom", request).await;
        assert_eq!((answer.status().as_u16(), answer.body().as_str()), expected);
    }
    assert_eq!(rig.receive("custom", &Request { query: "echo=hi".into(), ..get }).await, "401 signature_missing");
    rig.process_for(SECOND).await;
    assert_eq!(rig.sent_to("app"), ["paid/1"]);
    assert_eq!(rig.count_calls(|call| call.request.contains("hunter2")), 0);
}

#[tokio::test(start_paused = true)]
async fn a_built_in_takes_its_id_type_and_order_from_where_the_source_says() {
    let settings = "id = 'header:X-Shopify-Event-Id'\ntype = 'order.{status}'\nheaders = ['X-Tenant']\n\
                    order = { entity = 'id', by = ['header:X-Shopify-Triggered-At'] }";
    let rig = Rig::serving("shopify", &format!("{settings}\n{}", http("app", "")));
    for (id, time) in
        [("new", "2026-06-01T00:00:02Z"), ("old", "2026-06-01T00:00:01Z"), ("new", "2026-06-01T00:00:03Z")]
    {
        let headers = [
            ("x-shopify-event-id", id),
            ("x-shopify-webhook-id", time),
            ("x-shopify-triggered-at", time),
            ("x-tenant", "a"),
        ];
        rig.receive("shopify", &rig.sign("shopify", request(&rig, &headers, r#"{"id":1,"status":"paid"}"#))).await;
        rig.process_for(SECOND).await;
    }
    assert_eq!(rig.sent_to("app"), ["new", "old*"]);
    let headers = &rig.sent()[0].headers;
    assert_eq!([&headers["landfall-event-type"], &headers["x-tenant"]], ["order.paid", "a"]);
}

#[tokio::test(start_paused = true)]
async fn no_built_in_passes_on_a_signature_or_a_header_that_would_hide_ours() {
    for provider in catalog::all() {
        assert_eq!(provider.headers.iter().try_for_each(|header| provider.check_header(header)), Ok(()));
        let rig = Rig::serving(provider.name, &http("app", ""));
        let request = rig.sample(provider.name, provider.sample_types()[0]);
        assert_eq!(rig.receive(provider.name, &request).await, "200 accepted");
        rig.process_for(SECOND).await;
        let is_signature =
            |name: &&HeaderName| ["signature", "hmac", "svix"].iter().any(|word| name.as_str().contains(word));
        assert_eq!(rig.sent()[0].headers.keys().filter(is_signature).collect::<Vec<_>>(), ["webhook-signature"]);
    }
}

#[tokio::test(start_paused = true)]
async fn booleans_and_objects_are_values_in_conditions_and_ids() {
    let rig = Rig::serving("stripe", "ping = { livemode = false, data = '', probe = '*' }\nid = '{id}:{paid}'");
    for (body, answer) in [
        (r#"{"id":"a","livemode":false,"data":null,"probe":{}}"#, "200 test"),
        (r#"{"id":"a","livemode":true,"probe":{}}"#, "200 accepted"),
        (r#"{"id":"a","livemode":false,"data":{},"probe":{}}"#, "200 accepted"),
        (r#"{"id":"a","livemode":false,"paid":true}"#, "200 accepted"),
        (r#"{"id":"a","paid":false}"#, "200 accepted"),
        (r#"{"id":"a","paid":true}"#, "200 duplicate"),
    ] {
        assert_eq!(rig.post("stripe", body).await, answer, "{body}");
    }
}

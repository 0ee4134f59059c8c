//! Providers that sign with keys of their own: what is fetched, from where, and how often.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::join_all;
use landfall_config::SecretName;
use landfall_core::metric::Metric;
use landfall_gateway::ports::Clock;
use landfall_providers::{Draft, Provider, Request, Secret};
use landfall_tests::{MINUTE, SECOND};
use serde_json::json;
use tokio::time::sleep;

use crate::rig::Rig;

const JWKS: &str = "https://acme.example.com/keys";
const TOKEN: &str = "a-token-of-the-owners";

/// A provider's side of a source that is named after it.
struct Sender {
    rig: Rig,
    name: &'static str,
    private: Secret,
    public: String,
}

impl Sender {
    fn new(name: &'static str, more: &str, secret: &str) -> Self {
        let rig = Rig::serving(name, more);
        let private = rig.world.state().secrets.insert(SecretName::Source(name.into()), Secret::new(secret));
        rig.world.state().secrets.insert(SecretName::VerifyToken(name.into()), Secret::new(TOKEN));
        let provider = &rig.gateway.config.sources[name].provider;
        let private = private.filter(|secret| provider.public_key(secret).is_some());
        let private = private.unwrap_or_else(|| provider.generate_secret(&[7; 32]).unwrap());
        Self { public: provider.public_key(&private).unwrap(), private, name, rig }
    }

    /// Its key set has the key `one`, and the source is that of the account `acme`.
    fn with_key_set() -> Self {
        let signature = format!(
            "[sources.custom.signature]\nalgorithm = 'ed25519'\nheader = 'x-sig'\nencoding = 'hex'\naccount = 'account'\n\
             keys = {{ from = 'jwks', url = '{JWKS}', id = 'header:x-key' }}"
        );
        let sender = Self::new("custom", &signature, "acme");
        sender.publish_set(&["one"]);
        sender
    }

    fn provider(&self) -> &Provider {
        &self.rig.gateway.config.sources[self.name].provider
    }

    fn publish(&self, url: &str, status: u16, body: impl ToString) {
        self.rig.world.state().published.insert(url.into(), (status, body.to_string()));
    }

    fn publish_set(&self, ids: &[&str]) {
        let x = BASE64_URL_SAFE_NO_PAD.encode(BASE64_STANDARD.decode(&self.public).unwrap());
        let keys: Vec<_> = ids.iter().map(|id| json!({"kty": "OKP", "crv": "Ed25519", "kid": id, "x": x})).collect();
        self.publish(JWKS, 200, json!({"keys": keys}));
    }

    fn sample(&self, event_type: Option<&str>) -> Request {
        let (id, event_type) =
            (self.rig.world.now().to_string(), event_type.unwrap_or(self.provider().sample_types()[0]));
        let draft = Draft { id: &id, event_type, now: self.rig.world.now().timestamp(), body: None };
        let mut request = self.provider().sample(&draft).unwrap();
        self.provider().present_verify_token(&Secret::new(TOKEN), &mut request);
        request
    }

    async fn send(&self, mut request: Request) -> String {
        self.provider().sign(std::slice::from_ref(&self.private), "1", &mut request).unwrap();
        self.rig.receive(self.name, &request).await
    }

    /// The status of an event for `account`, under the key called `key`.
    async fn send_with(&self, key: &str, account: &str) -> String {
        let answer = self.send(self.rig.unsigned(json!({"account": account}).to_string(), &[("x-key", key)])).await;
        if answer.starts_with("200") { "200".into() } else { answer }
    }

    fn calls(&self) -> Vec<String> {
        self.rig.world.state().key_calls.iter().map(|call| format!("{} {}", call.method(), call.uri())).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_set_is_fetched_once_and_again_for_a_new_key_or_after_an_hour() {
    let acme = Sender::with_key_set();
    assert_eq!(acme.send_with("one", "another").await, "401 account_mismatch");
    assert!(acme.calls().is_empty());
    assert_eq!(join_all([0; 20].map(|_| acme.send_with("one", "acme"))).await, ["200"; 20]);
    assert_eq!(acme.calls(), [format!("GET {JWKS}")]);

    acme.publish_set(&["one", "two"]);
    assert_eq!((acme.send_with("two", "acme").await, acme.calls().len()), ("200".into(), 2));
    acme.publish_set(&["two"]);
    sleep(59 * MINUTE).await;
    assert_eq!(acme.send_with("one", "acme").await, "200");
    sleep(MINUTE).await;
    assert_eq!(acme.send_with("one", "acme").await, "401 key_untrusted");
    assert_eq!((acme.send_with("two", "acme").await, acme.calls().len()), ("200".into(), 3));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_replaced_under_its_id_is_fetched_again_and_forgeries_cost_a_fetch_a_minute() {
    let mut acme = Sender::with_key_set();
    assert_eq!(acme.send_with("one", "acme").await, "200");
    acme.private = acme.provider().generate_secret(&[8; 32]).unwrap();
    acme.publish(JWKS, 500, "");
    for _ in 0..150 {
        assert_eq!(acme.send_with("one", "acme").await, "401 signature_mismatch");
        sleep(SECOND).await;
    }
    assert_eq!(acme.calls().len(), 3);
    acme.public = acme.provider().public_key(&acme.private).unwrap();
    acme.publish_set(&["one"]);
    sleep(30 * SECOND).await;
    assert_eq!(acme.send_with("one", "acme").await, "200");
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_unknown_keys_is_refused_with_few_fetches_and_no_alarm_and_true_events_go_on() {
    let acme = Sender::with_key_set();
    for number in 0..600 {
        let refusal = acme.send_with(&format!("guess-{number}"), "acme").await;
        assert!(["401 key_untrusted", "503 key_unknown"].contains(&&*refusal), "{refusal}");
        if number % 100 == 0 {
            assert_eq!(acme.send_with("one", "acme").await, "200");
        }
        sleep(SECOND / 10).await;
    }
    assert_eq!(acme.calls().len(), 4 + 3);
    let readings = acme.rig.world.state().readings();
    assert!(!readings.contains(&(Metric::SignedRefused, 1.0)) && !readings.contains(&(Metric::Answered, 0.0)));

    acme.publish_set(&["two"]);
    sleep(15 * SECOND).await;
    assert_eq!(acme.send_with("two", "acme").await, "200");
}

#[tokio::test(start_paused = true)]
async fn a_failed_fetch_is_a_503_and_a_known_key_outlasts_it_for_a_day() {
    let acme = Sender::with_key_set();
    for (status, body) in [(500, ""), (404, ""), (302, ""), (200, "<html>"), (200, r#"{"keys":[]}"#), (0, "")] {
        acme.publish(JWKS, status, body);
        assert_eq!(acme.send_with("one", "acme").await, "503 key_unavailable", "{status} {body}");
        sleep(MINUTE).await;
    }
    assert!(acme.rig.world.state().readings().contains(&(Metric::SignedRefused, 1.0)));
    acme.publish_set(&["one"]);
    assert_eq!(acme.send_with("one", "acme").await, "200");

    acme.publish(JWKS, 500, "");
    sleep(23 * 60 * MINUTE).await;
    let before = acme.calls().len();
    assert_eq!([acme.send_with("one", "acme").await, acme.send_with("one", "acme").await], ["200"; 2]);
    assert_eq!(acme.calls().len(), before + 1);
    sleep(60 * MINUTE).await;
    assert_eq!(acme.send_with("one", "acme").await, "503 key_unavailable");
}

#[tokio::test(start_paused = true)]
async fn a_certificate_is_asked_for_at_no_look_alike_url() {
    const CERTS: &str = "/v1/notifications/certs";
    let paypal = Sender::new("paypal", "", "sample");
    let send = async |url: &str| {
        let mut request = paypal.sample(None);
        request.headers.insert("paypal-cert-url", url.parse().unwrap());
        paypal.send(request).await
    };
    for url in [
        format!("https://api.paypal.com.example.com{CERTS}/A"),
        format!("https://api.paypal.com@example.com{CERTS}/A"),
        format!("https://example.com/https://api.paypal.com{CERTS}/A"),
        format!("https://api-paypal.com{CERTS}/A"),
        format!("https://api.paypal.com:8443{CERTS}/A"),
        format!("http://api.paypal.com{CERTS}/A"),
        format!("https://api.paypal.com{CERTS}/../../redirect"),
        format!("https://api.paypal.com{CERTS}/A?to=example.com"),
        format!("https://api.sandbox.paypal.com{CERTS}/A"),
    ] {
        assert_eq!(send(&url).await, "401 key_untrusted", "{url}");
    }
    assert!(paypal.calls().is_empty());
    assert_eq!(send(&format!("https://api.paypal.com{CERTS}/A")).await, "401 key_untrusted");
    assert_eq!(paypal.calls(), [format!("GET https://api.paypal.com{CERTS}/A")]);

    let sns = Sender::new("amazon-sns", "", "arn:aws:sns:us-east-1:123456789012:orders");
    for host in
        ["sns.s3-us-west-2.amazonaws.com", "sns.us-east-2.amazonaws.com", "sns.us-east-1.amazonaws.com.example.com"]
    {
        let request = sns.sample(None);
        let body = String::from_utf8_lossy(&request.body).replace("sns.us-east-1.amazonaws.com", host);
        assert_eq!(sns.send(Request { body: body.into(), ..request }).await, "401 key_untrusted", "{host}");
    }
    assert!(sns.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_source_that_names_no_account_takes_nothing_under_the_providers_key() {
    let wise = Sender::new("wise", "", "");
    for secret in ["", &wise.public] {
        wise.rig.world.state().secrets.insert(SecretName::Source("wise".into()), Secret::new(secret));
        sleep(10 * MINUTE).await;
        assert_eq!(wise.send(wise.sample(None)).await, "503 secret_unset");
    }
}

#[tokio::test(start_paused = true)]
async fn an_api_is_asked_for_a_key_with_the_sources_credentials_and_only_behind_its_token() {
    const PLAID: &str = "https://sandbox.plaid.com/webhook_verification_key/get";
    let plaid = Sender::new("plaid", "sandbox = true", "client:se\"cret");
    plaid.publish(PLAID, 400, r#"{"error_code":"INVALID_API_KEYS"}"#);
    assert_eq!(
        plaid.send(Request { query: "token=a-guess".into(), ..plaid.sample(None) }).await,
        "403 verify_token_mismatch"
    );
    assert!(plaid.calls().is_empty());
    assert_eq!(plaid.send(plaid.sample(None)).await, "503 key_unavailable");
    let asked: serde_json::Value = serde_json::from_slice(plaid.rig.world.state().key_calls[0].body()).unwrap();
    assert_eq!(asked, json!({"client_id": "client", "secret": "se\"cret", "key_id": "sample"}));

    let point = BASE64_STANDARD.decode(&plaid.public).unwrap();
    let [x, y] = [64, 32].map(|from_end| BASE64_URL_SAFE_NO_PAD.encode(&point[point.len() - from_end..][..32]));
    let retired = plaid.rig.world.now().0 / 1000 + 60;
    plaid.publish(PLAID, 200, json!({"key": {"kty": "EC", "crv": "P-256", "x": x, "y": y, "expired_at": retired}}));
    assert_eq!(plaid.send(plaid.sample(None)).await, "200 accepted");
    sleep(2 * MINUTE).await;
    assert_eq!(plaid.send(plaid.sample(None)).await, "401 key_untrusted");

    let ebay = Sender::new("ebay", "", "app:cert");
    let mut request = ebay.sample(None);
    request.headers.insert("x-ebay-signature", BASE64_STANDARD.encode(r#"{"kid":"a/b"}"#).parse().unwrap());
    ebay.publish("https://api.ebay.com/identity/v1/oauth2/token", 200, json!({"access_token": "granted"}));
    ebay.publish("https://api.ebay.com/commerce/notification/v1/public_key/a%2Fb", 200, json!({"key": ebay.public}));
    assert_eq!(ebay.send(request).await, "200 accepted");
    let given: Vec<_> =
        ebay.rig.world.state().key_calls.iter().map(|call| call.headers()["authorization"].clone()).collect();
    assert_eq!(given, ["Basic YXBwOmNlcnQ=", "Bearer granted"]);
}

#[tokio::test(start_paused = true)]
async fn a_subscription_to_the_sources_own_topic_is_confirmed_at_its_own_region() {
    const TOPIC: &str = "arn:aws:sns:us-east-1:123456789012:orders";
    let sns = Sender::new("amazon-sns", "", "");
    let confirmation = |topic: &str| {
        let body = json!({"Type": "SubscriptionConfirmation", "MessageId": "1", "Token": "t&1", "TopicArn": topic, "Timestamp": "",
            "SubscribeURL": "https://example.com/", "SignatureVersion": "1"});
        sns.send(sns.rig.unsigned(body.to_string(), &[]))
    };
    let set = |secret: &str| {
        sns.rig.world.state().secrets.insert(SecretName::Source("amazon-sns".into()), Secret::new(secret))
    };
    set(&format!("{}\n{TOPIC}", sns.public));
    assert_eq!(confirmation(&TOPIC.replace("orders", "theirs")).await, "401 account_mismatch");
    assert!(sns.calls().is_empty());

    let url = format!(
        "https://sns.us-east-1.amazonaws.com/?Action=ConfirmSubscription&TopicArn={}&Token=t%261",
        TOPIC.replace(':', "%3A")
    );
    assert_eq!(confirmation(TOPIC).await, "503 key_unavailable");
    sns.publish(&url, 200, "");
    assert_eq!(confirmation(TOPIC).await, "200 handshake");
    assert_eq!(sns.calls(), [0; 2].map(|_| format!("GET {url}")));

    // A sample of Landfall's own calls nobody.
    set(sns.private.expose());
    sleep(10 * MINUTE).await;
    assert_eq!((confirmation(TOPIC).await, sns.calls().len()), ("200 handshake".into(), 2));
}

#[tokio::test(start_paused = true)]
async fn apples_sandbox_reaches_only_a_source_for_it() {
    for (setting, answers) in
        [("", ["200 accepted", "401 key_untrusted"]), ("sandbox = true", ["401 key_untrusted", "200 accepted"])]
    {
        let apple = Sender::new("apple-app-store", setting, "");
        let secret = format!("{}\ncom.example", apple.public);
        apple.rig.world.state().secrets.insert(SecretName::Source(apple.name.into()), Secret::new(&secret));
        for (environment, answer) in ["Production", "Sandbox"].into_iter().zip(answers) {
            let claims = json!({"notificationUUID": "1", "signedDate": 0, "data": {"bundleId": "com.example", "environment": environment}});
            assert_eq!(
                apple.send(apple.rig.unsigned(claims.to_string(), &[])).await,
                answer,
                "{setting} {environment}"
            );
        }
    }
}

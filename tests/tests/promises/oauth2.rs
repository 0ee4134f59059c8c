//! A destination's OAuth2 tokens.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use landfall_config::SecretName;
use landfall_core::delivery::State;
use landfall_providers::Secret;
use landfall_tests::attempts::{Reaction, Sent};
use landfall_tests::{HOUR, SECOND};
use serde_json::json;

use crate::rig::{Rig, http};

const CLIENT_SECRET: &str = "s3cr3t:+Zq81x";

/// The server at `id` issues `token-1`, `token-2` and so on for an hour each, and `app` reacts as given.
fn rig(more: &str, app: fn(&Sent) -> Reaction) -> Rig {
    let auth = format!(
        "type = 'oauth2', token_url = 'https://id.example.com/token', client_id = 'land fall', scope = 'a b'{more}"
    );
    let (rig, mut issued) = (Rig::new(&http("app", &format!("auth = {{ {auth} }}\nretry = []"))), 0);
    rig.world.state().secrets.insert(SecretName::Client("app".into()), Secret::new(CLIENT_SECRET));
    rig.world.on_send(move |sent| match &*sent.destination {
        "id" => {
            issued += 1;
            let token =
                json!({"access_token": format!("token-{issued}-Xk29fQ"), "token_type": "Bearer", "expires_in": "3600"});
            Reaction::status(200).after(SECOND).body(token)
        }
        _ => app(sent),
    });
    rig
}

/// Has one process deliver `ids` as a batch, and gives who has been sent which token so far.
async fn deliver(rig: &Rig, processor: &landfall_gateway::processor::Processor, ids: &[&str]) -> String {
    for id in ids {
        rig.accept(id).await;
    }
    tokio::time::sleep(SECOND).await;
    // A slow destination's batch comes again on the slow lane.
    while rig.record(ids[0]).await.deliveries.get("app").is_none_or(|it| it.attempts.is_empty()) {
        processor.process(&rig.world.next_batch().await).await;
    }
    let word = |sent: Sent| {
        sent.header("authorization")
            .and_then(|it| it.strip_prefix("Bearer token-"))
            .map_or("id".into(), |it| it[..1].to_owned())
    };
    rig.sent().into_iter().map(word).collect::<Vec<_>>().join(" ")
}

#[tokio::test(start_paused = true)]
async fn a_token_is_fetched_once_and_kept_until_shortly_before_its_end() {
    let rig = rig("", |_| Reaction::status(200));
    let processor = rig.dispatcher();
    assert_eq!(deliver(&rig, &processor, &["a", "b", "c"]).await, "id 1 1 1");
    tokio::time::sleep(HOUR - 90 * SECOND).await;
    assert_eq!(deliver(&rig, &processor, &["d"]).await, "id 1 1 1 1");
    tokio::time::sleep(45 * SECOND).await;
    assert_eq!(deliver(&rig, &processor, &["e"]).await, "id 1 1 1 1 id 2");
    let asked = &rig.sent()[0];
    assert_eq!(
        asked.header("authorization").unwrap(),
        format!("Basic {}", BASE64_STANDARD.encode("land+fall:s3cr3t%3A%2BZq81x"))
    );
    assert_eq!(asked.body, "grant_type=client_credentials&scope=a+b");
}

#[tokio::test(start_paused = true)]
async fn after_a_401_it_is_renewed_once_within_the_attempt() {
    let takes_only_the_second = |sent: &Sent| {
        let token = sent.header("authorization").unwrap();
        Reaction::status(if token.contains("token-2") && sent.event_id != "never" { 200 } else { 401 })
            .after(SECOND)
            .body(token)
    };
    let rig = rig(", credentials = 'body', audience = 'api'", takes_only_the_second);
    let processor = rig.dispatcher();
    assert_eq!(deliver(&rig, &processor, &["a", "b"]).await, "id 1 1 id 2 2");
    assert_eq!(rig.delivery("a", "app").await.attempts.len(), 1);
    assert_eq!(deliver(&rig, &processor, &["never"]).await, "id 1 1 id 2 2 2 id 3");
    let delivery = rig.delivery("never", "app").await;
    assert_eq!(
        (delivery.state, delivery.attempts[0].outcome.response.as_deref()),
        (State::Failed, Some("Bearer [redacted]"))
    );
    assert!(rig.sent()[0].body.ends_with(b"&audience=api&client_id=land+fall&client_secret=s3cr3t%3A%2BZq81x"));
}

#[tokio::test(start_paused = true)]
async fn with_no_token_nothing_is_sent_and_the_error_has_no_secret() {
    let rig = rig("", |_| Reaction::status(200));
    let refusal = json!({"error": "invalid_client", "error_description": format!("{CLIENT_SECRET} is wrong")});
    rig.world.on_send(move |_| Reaction::status(401).body(&refusal));
    assert_eq!(deliver(&rig, &rig.dispatcher(), &["a"]).await, "id");
    let error = rig.delivery("a", "app").await.attempts[0].outcome.error.clone().unwrap();
    assert_eq!(error, "cannot get a token: token_url answered HTTP 401 invalid_client [redacted] is wrong");

    rig.world.state().secrets.insert(SecretName::Client("app".into()), Secret::new(""));
    assert_eq!(deliver(&rig, &rig.dispatcher(), &["b"]).await, "id");
    let delivery = rig.delivery("b", "app").await;
    assert!(delivery.state == State::Pending && delivery.attempts[0].spared, "{delivery:?}");
}

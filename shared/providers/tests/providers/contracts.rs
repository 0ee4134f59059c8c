//! The providers that publish no vector, against their documented formulas.
//!
//! The signatures here were computed with Python's `hmac` and `cryptography`.

use landfall_providers::{EventKind, Refusal};

use crate::sending::{BODY, SECRET, provider, request, signed, verify};

const SIGNED: &[(&str, &[(&str, &str)])] = &[
    (
        "cleanedweb",
        &[
            ("webhook-id", "msg_1"),
            ("webhook-timestamp", "1780000000"),
            ("webhook-signature", "v1,aCoZp3fq6RwVFZ81YNzxd9i4vGNT7JhW94ZMRVaAQ8Q="),
        ],
    ),
    (
        "cleff",
        &[("x-cleff-signature", "t=1780000000,v1=5ad3ddf8814770f090ff9784b9d0c0e0b0cbc1e83dfc8fe39e01298130e58785")],
    ),
    (
        "clerk",
        &[
            ("svix-id", "msg_1"),
            ("svix-timestamp", "1780000000"),
            ("svix-signature", "v1,aCoZp3fq6RwVFZ81YNzxd9i4vGNT7JhW94ZMRVaAQ8Q="),
        ],
    ),
    (
        "cleversearch",
        &[("x-cleversearch-signature", "90bcbc5237e288807061af4ee838a5dc55526422c3222ad9998815807de6513c")],
    ),
    (
        "gitlab",
        &[
            ("webhook-id", "msg_1"),
            ("webhook-timestamp", "1780000000"),
            ("webhook-signature", "v1,aCoZp3fq6RwVFZ81YNzxd9i4vGNT7JhW94ZMRVaAQ8Q="),
        ],
    ),
    ("intercom", &[("x-hub-signature", "sha1=3985521eac31498c65d7228efdacced67510d21f")]),
    (
        "polar",
        &[
            ("webhook-id", "msg_1"),
            ("webhook-timestamp", "1780000000"),
            ("webhook-signature", "v1,aCoZp3fq6RwVFZ81YNzxd9i4vGNT7JhW94ZMRVaAQ8Q="),
        ],
    ),
    (
        "properly",
        &[
            ("webhook-id", "msg_1"),
            ("webhook-timestamp", "1780000000"),
            ("webhook-signature", "v1,8fZHA+fVqQaySLJ7vNKF5AIDMb5OwZpBRNnmsb2Uz7g="),
        ],
    ),
    (
        "resend",
        &[
            ("svix-id", "msg_1"),
            ("svix-timestamp", "1780000000"),
            ("svix-signature", "v1,aCoZp3fq6RwVFZ81YNzxd9i4vGNT7JhW94ZMRVaAQ8Q="),
        ],
    ),
    (
        "twitch",
        &[
            ("twitch-eventsub-message-id", "msg_1"),
            ("twitch-eventsub-message-timestamp", "2026-05-28T20:26:40Z"),
            (
                "twitch-eventsub-message-signature",
                "sha256=a7a2a39bf714e9a1acec8a6ba3cf399b50f802ecf4e543d2122692246c45f4b0",
            ),
        ],
    ),
    ("typeform", &[("typeform-signature", "sha256=kLy8UjfiiIBwYa9O6Dil3FVSZCLDIirZmYgVgH3mUTw=")]),
    ("woocommerce", &[("x-wc-webhook-signature", "kLy8UjfiiIBwYa9O6Dil3FVSZCLDIirZmYgVgH3mUTw=")]),
    ("xero", &[("x-xero-signature", "kLy8UjfiiIBwYa9O6Dil3FVSZCLDIirZmYgVgH3mUTw=")]),
    (
        "zendesk",
        &[
            ("x-zendesk-webhook-signature-timestamp", "2026-05-28T20:26:40Z"),
            ("x-zendesk-webhook-signature", "EVWQN+q3kfUrjNd4NJPGLAu/dm/PYMF0Tof5h0sohZc="),
        ],
    ),
    (
        "zoom",
        &[
            ("x-zm-request-timestamp", "1780000000"),
            ("x-zm-signature", "v0=6d4568da480665a693e8ce301995d5e15ccad1fdfdd92bb21e7af663d2e74a3d"),
        ],
    ),
];

#[test]
fn signs_and_verifies_as_each_contract_says() {
    for (name, headers) in SIGNED {
        let expected = request(headers, BODY);
        assert_eq!(verify(provider(name), SECRET, &expected), Ok(()), "{name}");
        assert_eq!(signed(provider(name), SECRET, request(&[], BODY)).headers, expected.headers, "{name}");
    }
}

#[test]
fn linear_signs_a_body_that_holds_the_time() {
    let signature = ("linear-signature", "ccca48f867ffbedeb811b3a11b18eeffe0a4016c3b9b76f03e2a1312a92c8b61");
    assert_eq!(
        verify(provider("linear"), SECRET, &request(&[signature], r#"{"webhookTimestamp":1780000000000}"#)),
        Ok(())
    );
}

#[test]
fn discord_signs_the_time_and_the_body_with_ed25519() {
    let key = "03a107bff3ce10be1d70dd18e74bc09967e4d6309ba50d5f1ddc8664125531b8";
    let signature = concat!(
        "3a5d7e23cd4fb502398978d7666196d3640e9dbef8f077d4b44636eb54298dec",
        "715614eec88767506d1f0267df977afa3420fac082e3f7b5c1d0d4c6d5d4d80d"
    );
    let request = request(&[("x-signature-ed25519", signature), ("x-signature-timestamp", "1780000000")], BODY);
    assert_eq!(verify(provider("discord"), key, &request), Ok(()));
}

#[test]
fn cleanedweb_admits_only_tests_and_its_own_version() {
    let admit = |body: &str| provider("cleanedweb").admit(&request(&[], body), body.as_bytes());
    assert_eq!(admit(r#"{"type":"webhook.test"}"#), Ok(EventKind::Test));
    assert_eq!(admit(r#"{"id":"a","schema_version":"property-event-v1"}"#), Ok(EventKind::Live));
    assert_eq!(admit(r#"{"schema_version":"property-event-v1"}"#), Err(Refusal::NoId));
    assert_eq!(admit(r#"{"id":"a","schema_version":"property-event-v1""#), Err(Refusal::NotJson));
    for other in [r#"{"id":"a"}"#, r#"{"id":"a","schema_version":"property-event-v2"}"#, "[]"] {
        assert!(matches!(admit(other), Err(Refusal::Version(..))), "{other}");
    }
}

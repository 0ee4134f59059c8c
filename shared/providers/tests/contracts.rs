//! The four providers against their contracts.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use landfall_providers::{
    KeyRule, Provider, Refusal, Sample, Scheme, Secret, Standing, VerifyError, catalog, diagnose,
};

const SECRET: &str = "whsec_c2VjcmV0LWtleS1mb3ItdGVzdHM=";
const BODY: &[u8] = br#"{"id":"evt_1"}"#;
const NOW: Timestamp = Timestamp::constant(1_780_000_000, 0);
const TOLERANCE: Duration = Duration::from_secs(300);

// Computed with Python's hmac module, from each contract's formula.
const CLEANEDWEB: &str = "aCoZp3fq6RwVFZ81YNzxd9i4vGNT7JhW94ZMRVaAQ8Q=";
const PROPERLY: &str = "8fZHA+fVqQaySLJ7vNKF5AIDMb5OwZpBRNnmsb2Uz7g=";
const CLEVERSEARCH: &str = "90bcbc5237e288807061af4ee838a5dc55526422c3222ad9998815807de6513c";
const CLEFF: &str = "5ad3ddf8814770f090ff9784b9d0c0e0b0cbc1e83dfc8fe39e01298130e58785";

fn provider(name: &str) -> &'static Provider {
    catalog::find(name).unwrap()
}

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect()
}

fn standard(signatures: &str) -> HeaderMap {
    headers(&[("webhook-id", "msg_1"), ("webhook-timestamp", "1780000000"), ("webhook-signature", signatures)])
}

fn verify(name: &str, headers: &HeaderMap, body: &[u8]) -> Result<(), VerifyError> {
    provider(name).scheme.verify(&[Secret::new(SECRET)], headers, body, NOW, TOLERANCE)
}

fn sign(scheme: &Scheme, secret: &str, at: Timestamp, body: &[u8]) -> HeaderMap {
    scheme.sign(&[Secret::new(secret)], "msg_1", at, body).unwrap()
}

#[test]
fn signs_and_verifies_as_each_contract_says() {
    for (name, expected) in [
        ("cleanedweb", standard(&format!("v1,{CLEANEDWEB}"))),
        ("properly", standard(&format!("v1,{PROPERLY}"))),
        ("cleversearch", headers(&[("x-cleversearch-signature", CLEVERSEARCH)])),
        ("cleff", headers(&[("x-cleff-signature", &format!("t=1780000000,v1={CLEFF}"))])),
    ] {
        assert_eq!(verify(name, &expected, BODY), Ok(()), "{name}");
        assert_eq!(sign(&provider(name).scheme, SECRET, NOW, BODY), expected, "{name}");
    }
}

#[test]
fn the_two_standard_webhooks_key_rules_do_not_mix() {
    assert_eq!(verify("cleanedweb", &standard(&format!("v1,{PROPERLY}")), BODY), Err(VerifyError::Mismatch));
    assert_eq!(verify("properly", &standard(&format!("v1,{CLEANEDWEB}")), BODY), Err(VerifyError::Mismatch));
}

#[test]
fn any_signature_and_any_secret_may_match() {
    let rotating = standard(&format!("v2,{CLEANEDWEB} v1,!! v1,{PROPERLY}  v1,{CLEANEDWEB}"));
    let secrets = ["not base64!", "whsec_b2xk", SECRET.trim_end_matches('=')].map(Secret::new);
    assert_eq!(provider("cleanedweb").scheme.verify(&secrets, &rotating, BODY, NOW, TOLERANCE), Ok(()));
    assert!(verify("cleanedweb", &standard(&format!("v2,{CLEANEDWEB}")), BODY).is_err());
}

#[test]
fn hex_counts_in_either_case_but_only_whole() {
    let with = |value: &str| verify("cleversearch", &headers(&[("x-cleversearch-signature", value)]), BODY);
    assert_eq!(with(&CLEVERSEARCH.to_uppercase()), Ok(()));
    assert_eq!(with(&CLEVERSEARCH[..62]), Err(VerifyError::Mismatch));
    assert_eq!(with(""), Err(VerifyError::Mismatch));
}

#[test]
fn an_empty_key_never_verifies() {
    for (name, secret) in [("cleff", ""), ("cleanedweb", ""), ("cleanedweb", "whsec_")] {
        let scheme = &provider(name).scheme;
        let signed = sign(scheme, SECRET, NOW, BODY);
        let result = scheme.verify(&[Secret::new(secret)], &signed, BODY, NOW, TOLERANCE);
        assert_eq!(result, Err(VerifyError::NoKey));
    }
}

#[test]
fn both_edges_of_the_window_hold() {
    for name in ["cleanedweb", "properly", "cleff"] {
        for age in [-301_i64, -300, 300, 301] {
            let at = Timestamp::from_second(NOW.as_second() - age).unwrap();
            let expected = if age.abs() > 300 { Err(VerifyError::Stale { age }) } else { Ok(()) };
            assert_eq!(verify(name, &sign(&provider(name).scheme, SECRET, at, BODY), BODY), expected);
        }
    }
}

#[test]
fn a_change_to_the_body_or_to_any_signed_header_fails() {
    let mut rng = fastrand::Rng::with_seed(1);
    for provider in catalog::all() {
        for _ in 0..100 {
            let mut body: Vec<u8> = (0..rng.usize(1..200)).map(|_| rng.u8(..)).collect();
            let signed = sign(&provider.scheme, SECRET, NOW, &body);
            assert_eq!(verify(provider.name, &signed, &body), Ok(()));

            for (name, value) in &signed {
                let mut bytes = value.as_bytes().to_vec();
                let at = rng.usize(..bytes.len());
                bytes[at] = if bytes[at] == b'7' { b'8' } else { b'7' };
                let mut altered = signed.clone();
                altered.insert(name, HeaderValue::from_bytes(&bytes).unwrap());
                assert!(verify(provider.name, &altered, &body).is_err(), "{altered:?}");
            }
            let at = rng.usize(..body.len());
            body[at] ^= 1 << rng.u8(..8);
            assert_eq!(verify(provider.name, &signed, &body), Err(VerifyError::Mismatch));
        }
    }
}

#[test]
fn arbitrary_requests_are_refused_without_a_panic() {
    let parts = ["t=", "v1=", "v1,", ",", " ", "9", "99999999999999999999", "é", "ab", "=", "-"];
    let tokens = ["{", "}", "[", "]", "\"", "\\", ":", ",", "\"id\"", "\"data\"", "1", " ", "\\ud800"];
    let mut rng = fastrand::Rng::with_seed(2);
    let mut jumble = |of: &[&str]| (0..rng.usize(..12)).map(|_| of[rng.usize(..of.len())]).collect::<String>();
    for provider in catalog::all() {
        for _ in 0..2000 {
            let mut headers = sign(&provider.scheme, SECRET, NOW, BODY);
            for value in headers.values_mut() {
                *value = HeaderValue::from_bytes(jumble(&parts).as_bytes()).unwrap();
            }
            let body = jumble(&tokens).into_bytes();
            let error = verify(provider.name, &headers, &body).unwrap_err();
            diagnose(provider, &[Secret::new(SECRET)], &headers, &body, &error);
            assert!(!provider.identify(&headers, &body).id.is_empty());
        }
    }
}

#[test]
fn the_id_is_the_one_that_retries_share() {
    let id = |name, body: &[u8]| String::from_utf8(provider(name).identify(&standard(""), body).id).unwrap();
    assert_eq!(id("properly", BODY), "msg_1");
    for name in ["cleanedweb", "cleversearch", "cleff"] {
        assert_eq!(id(name, BODY), "evt_1");
        assert_eq!(id(name, b""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    }
}

#[test]
fn cleanedweb_admits_only_tests_and_its_own_version() {
    let admit = |body: &str| provider("cleanedweb").admit(&HeaderMap::new(), body.as_bytes());
    assert_eq!(admit(r#"{"type":"webhook.test"}"#), Ok(Standing::Test));
    assert_eq!(admit(r#"{"id":"a","schema_version":"property-event-v1"}"#), Ok(Standing::Live));
    assert_eq!(admit(r#"{"schema_version":"property-event-v1"}"#), Err(Refusal::NoId));
    assert_eq!(admit(r#"{"id":"a","schema_version":"property-event-v1""#), Err(Refusal::NotJson));
    for other in [r#"{"id":"a"}"#, r#"{"id":"a","schema_version":"property-event-v2"}"#, "[]"] {
        assert!(matches!(admit(other), Err(Refusal::Version(..))), "{other}");
    }
}

#[test]
fn every_sample_is_admitted_under_its_id_and_type() {
    for provider in catalog::all() {
        for event_type in provider.sample_types {
            let body = (provider.sample)(&Sample { id: "msg_1", event_type, now: NOW }).into_bytes();
            let headers = sign(&provider.scheme, SECRET, NOW, &body);
            assert!(provider.admit(&headers, &body).is_ok());
            let identity = provider.identify(&headers, &body);
            assert_eq!(identity.id, b"msg_1");
            assert_eq!(identity.event_type.unwrap(), event_type.as_bytes());
        }
    }
}

#[test]
fn diagnosis_names_each_usual_mistake_and_no_secret() {
    let cleff = &provider("cleff").scheme;
    let decoded = Scheme { key: KeyRule::Base64, ..cleff.clone() };
    let compact = br#"{"z":[1.0,{}],"a":"x, \"y\": z"}"#.as_slice();
    let pretty = b"{\n  \"z\": [\n    1.0,\n    {}\n  ],\n  \"a\": \"x, \\\"y\\\": z\"\n}".as_slice();
    for (signed, body, expected) in [
        (sign(&decoded, SECRET, NOW, BODY), BODY, "base64-decoded"),
        (sign(cleff, &format!("{SECRET}\n"), NOW, BODY), BODY, "followed by whitespace"),
        (sign(cleff, &SECRET[6..], NOW, BODY), BODY, "without its whsec_ prefix"),
        (sign(cleff, SECRET, NOW, b"{}"), b"{}\n", "whitespace was added"),
        (sign(cleff, SECRET, NOW, compact), pretty, "re-serialised"),
        (sign(cleff, SECRET, NOW, pretty), compact, "re-serialised"),
        (sign(cleff, SECRET, NOW - 2 * TOLERANCE, BODY), BODY, "clock"),
        (sign(&provider("cleversearch").scheme, SECRET, NOW, BODY), BODY, "verifies as cleversearch"),
        (sign(&provider("cleversearch").scheme, "other", NOW, BODY), BODY, "that cleversearch sends"),
        (sign(cleff, "other", NOW, BODY), BODY, "the secret is another one"),
    ] {
        let error = verify("cleff", &signed, body).unwrap_err();
        let causes = diagnose(provider("cleff"), &[Secret::new(SECRET)], &signed, body, &error);
        assert!(matches!(&causes[..], [only] if only.contains(expected)), "{expected}: {causes:?}");
        assert!(!causes[0].contains(&SECRET[6..]));
    }
}

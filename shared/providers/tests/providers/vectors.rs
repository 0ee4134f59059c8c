//! The providers' published vectors, which are theirs and so not in this repository.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use landfall_providers::{Request, catalog};
use serde::Deserialize;

use crate::sending::{edited, provider, request, verify};

#[derive(Deserialize)]
struct Vector {
    provider: String,
    name: String,
    secret: String,
    now: i64,
    #[serde(default)]
    url: String,
    endpoint_id: Option<String>,
    headers: BTreeMap<String, String>,
    body_base64: String,
}

impl Vector {
    fn request(&self) -> Request {
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let (url, query) = self.url.split_once('?').unwrap_or((&self.url, ""));
        let sent = request(&headers, BASE64_STANDARD.decode(&self.body_base64).unwrap());
        Request { url: url.into(), query: query.into(), received: Timestamp::from_second(self.now).unwrap(), ..sent }
    }

    fn alterations(&self) -> Vec<Request> {
        let sent = self.request();
        let mut all = vec![match &*self.provider {
            "adyen" => edited(&sent, r#""success":""#, r#""success":"1"#),
            "mailgun" => edited(&sent, r#""token":""#, r#""token":"1"#),
            _ => Request { body: [&sent.body[..], b"1"].concat().into(), ..sent.clone() },
        }];
        let is_signed = |name: &str| ["signature", "hmac", "timestamp", "-id"].iter().any(|word| name.contains(word));
        for (name, value) in self.headers.iter().filter(|(name, _)| is_signed(name)) {
            // Inside the time, the id or the first signature.
            let (mut value, mut altered) = (value.clone(), sent.clone());
            value.replace_range(9..10, if &value[9..10] == "7" { "8" } else { "7" });
            *altered.headers.get_mut(name).unwrap() = value.parse().unwrap();
            all.push(altered);
        }
        all.extend((!self.url.is_empty()).then(|| Request { url: format!("{}1", sent.url), ..sent.clone() }));
        all
    }
}

#[test]
#[ignore = "needs the file that LANDFALL_VECTORS names"]
fn every_published_vector_verifies_and_fails_once_altered() {
    let file = std::fs::read(std::env::var("LANDFALL_VECTORS").unwrap()).unwrap();
    let vectors: Vec<Vector> = serde_json::from_slice(&file).unwrap();
    for vector in &vectors {
        let (mut provider, what) = (provider(&vector.provider).clone(), format!("{} {}", vector.provider, vector.name));
        provider.endpoint_id.clone_from(&vector.endpoint_id);
        assert_eq!(verify(&provider, &vector.secret, &vector.request()), Ok(()), "{what}");
        for altered in vector.alterations() {
            assert!(verify(&provider, &vector.secret, &altered).is_err(), "{what}: {altered:?}");
        }
    }
    let claimed =
        catalog::all().filter(|provider| provider.facts().checked.contains("vector")).map(|provider| provider.name);
    assert_eq!(vectors.iter().map(|vector| &*vector.provider).collect::<BTreeSet<_>>(), claimed.collect());
    println!("{} vectors", vectors.len());
}

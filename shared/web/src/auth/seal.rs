//! Values that a browser keeps for the console, and can neither change nor keep past their time.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use landfall_core::Time;
use landfall_providers::Secret;
use serde::Serialize;
use serde::de::DeserializeOwned;
use subtle::ConstantTimeEq;

/// Signs for one purpose, so that no value passes for another kind.
pub struct Seal {
    pub key: Secret,
    pub purpose: String,
}

impl Seal {
    fn signature(&self, payload: &str) -> String {
        self.key.keyed_hash(format!("{}\n{payload}", self.purpose).as_bytes())
    }

    pub fn close(&self, value: &impl Serialize, until: Time) -> serde_json::Result<String> {
        let payload = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&(until, value))?);
        Ok(format!("{payload}.{}", self.signature(&payload)))
    }

    pub fn open<T: DeserializeOwned>(&self, text: &str, now: Time) -> Option<T> {
        let (payload, signature) = text.split_once('.')?;
        bool::from(self.signature(payload).as_bytes().ct_eq(signature.as_bytes())).then_some(())?;
        let (until, value): (Time, T) = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        (now < until).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_unchanged_in_time_and_for_its_purpose() {
        let seal = |key, purpose: &str| Seal { key: Secret::new(key), purpose: purpose.into() };
        let (own, closed) = (seal("k", "session"), seal("k", "session").close(&"ada", Time(10)).unwrap());
        assert_eq!(own.open(&closed, Time(9)), Some("ada".to_owned()));
        let later = own.close(&"ada", Time(99)).unwrap();
        let spliced = format!("{}.{}", later.split_once('.').unwrap().0, closed.split_once('.').unwrap().1);
        for (seal, text, now) in [
            (&own, &closed, 10),
            (&own, &spliced, 9),
            (&seal("k", "login"), &closed, 9),
            (&seal("j", "session"), &closed, 9),
        ] {
            assert_eq!(seal.open::<String>(text, Time(now)), None);
        }
    }
}

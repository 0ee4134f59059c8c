//! Secrets, and how each provider turns one into a key.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use secrecy::{ExposeSecret, SecretSlice, SecretString};

/// Standard base64 that reads values with or without padding.
pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Stock Standard Webhooks libraries ignore a secret's unused trailing bits, so we must too.
const BASE64_KEY: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// A secret as its issuer shows it. `Debug` does not reveal it.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    /// Wraps `text`.
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// A secret that holds `random`, in a form that every [`KeyRule`] accepts.
    pub fn from_random(random: &[u8]) -> Self {
        Self::new(&format!("whsec_{}", BASE64.encode(random)))
    }

    /// The text itself.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// How a secret becomes the HMAC key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyRule {
    /// The whole secret, as text.
    Text,
    /// The base64 after an optional `whsec_`, decoded.
    Base64,
}

impl KeyRule {
    /// Whether `secret` yields a key under this rule.
    pub fn accepts(self, secret: &Secret) -> bool {
        self.key(secret).is_some()
    }

    /// Anyone can sign with an empty key, so that is no key.
    pub(crate) fn key(self, secret: &Secret) -> Option<SecretSlice<u8>> {
        let text = secret.expose();
        let key = match self {
            Self::Text => text.as_bytes().to_vec(),
            Self::Base64 => BASE64_KEY.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok()?,
        };
        (!key.is_empty()).then(|| key.into())
    }
}

//! What a client of the console or of `landfall store` proves that it is the owner with.

use anyhow::Result;
use landfall_core::label::digest;
use landfall_gateway::secrets;
use landfall_providers::Secret;
use subtle::ConstantTimeEq;

/// A secret that is safe in a header.
#[derive(Clone)]
pub struct Token(Secret);

impl Token {
    /// The token that an owner has written. None unless it is one line of ASCII.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty() && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))).then(|| Self(Secret::new(text)))
    }

    /// A new one.
    pub fn generate() -> Result<Self> {
        Ok(Self(Secret::new(&digest(&[&secrets::random()?]))))
    }

    /// Another token for `purpose`, from which this one cannot be worked out.
    pub(crate) fn derive(&self, purpose: &str) -> Self {
        Self(Secret::new(&digest(&[purpose.as_bytes(), self.expose().as_bytes()])))
    }

    /// Its text.
    pub fn expose(&self) -> &str {
        self.0.expose()
    }

    pub(crate) fn is(&self, presented: &str) -> bool {
        self.expose().as_bytes().ct_eq(presented.as_bytes()).into()
    }
}

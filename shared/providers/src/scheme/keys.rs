//! Which of a source's secrets are keys for which scheme.

use crate::description::Key;
use crate::{Provider, Scheme, Secret};

impl Provider {
    /// The key that `secret` is for `scheme`, if it is one.
    pub(crate) fn key(&self, scheme: &Scheme, secret: &Secret) -> Option<Key> {
        let is_its_own = match scheme.for_secrets.is_empty() {
            true => !self.schemes.iter().any(|other| other.claims(secret)),
            false => scheme.claims(secret),
        };
        let is_complete = self.endpoint_id.is_some() || !scheme.signs_endpoint();
        (is_its_own && is_complete).then(|| Key::read(scheme.algorithm, scheme.key, secret))?
    }

    /// Whether `secret` can verify requests.
    pub fn accepts(&self, secret: &Secret) -> bool {
        self.schemes.iter().any(|scheme| self.key(scheme, secret).is_some())
    }

    /// A secret of this provider's kind, for local use: a private key if it signs with one.
    pub fn generate_secret(&self, random: &[u8; 32]) -> Option<Secret> {
        let scheme = self.schemes.first()?;
        scheme.algorithm.generate(scheme.key, scheme.for_secrets.first().map(String::as_str), random)
    }

    /// The public half of a private key, as the provider would show it.
    pub fn public_key(&self, secret: &Secret) -> Option<String> {
        self.schemes.iter().find_map(|scheme| {
            let prefix = scheme.for_secrets.first().map_or("", String::as_str);
            Some(format!("{prefix}{}", self.key(scheme, secret)?.public_text(scheme.key)?))
        })
    }
}

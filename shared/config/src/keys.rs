//! A source's `keys`: the values by which its events are found.

use std::collections::BTreeMap;

use landfall_providers::{Locator, Provider};
use toml::Spanned;

use crate::error::Mistake;
use crate::values::{Name, hash};

/// Each costs a write for each event.
const MAX_KEYS: usize = 10;

/// A source's keys.
#[derive(Clone, Debug)]
pub struct Keys {
    /// Where each one's value is, by its name.
    pub by_name: BTreeMap<String, Locator>,
    /// Differs once a key is added, removed or changed.
    pub digest: String,
}

pub(crate) type RawKeys = BTreeMap<Spanned<Name>, Spanned<Locator>>;

pub(crate) fn read(raw: RawKeys, provider: &Provider) -> Result<Option<Keys>, Mistake> {
    if let Some(extra) = raw.keys().nth(MAX_KEYS) {
        return Err(Mistake::at(extra, format!("a source may have up to {MAX_KEYS} keys")));
    }
    if let Some(secret) = raw.values().find(|place| provider.is_secret(place.get_ref())) {
        return Err(Mistake::at(secret, format!("{} may hold a secret, and a key is stored", secret.get_ref())));
    }
    let by_name: BTreeMap<_, _> = raw.into_iter().map(|(name, at)| (name.into_inner().0, at.into_inner())).collect();
    let written: String = by_name.iter().map(|(name, place)| format!("{name}={place}\n")).collect();
    Ok((!by_name.is_empty()).then(|| Keys { digest: hash(&written)[..8].into(), by_name }))
}

//! An event's place in the console's URLs.

use anyhow::Result;
use axum::extract::Path;
use landfall_admin::Error;
use landfall_core::EventKey;
use landfall_core::record::Record;

use crate::site::Console;

/// The source and the hash of the id.
pub type Address = Path<(String, String)>;

pub fn event_url(key: &EventKey) -> String {
    format!("/events/{}/{}", key.source(), key.hash())
}

impl Console {
    pub(super) async fn record(&self, Path((source, hash)): &Address) -> Result<Record> {
        let missing = || Error::NotFound("There is no such event. It may have passed its source's retention.".into());
        let key = EventKey::from_parts(source, hash).ok_or_else(missing)?;
        Ok(self.session.store.load(&key).await?.ok_or_else(missing)?)
    }
}

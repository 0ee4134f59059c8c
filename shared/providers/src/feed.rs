//! Matches an event in a provider's feed with its webhook, where the two have different ids.

use jiff::Timestamp;

use crate::fingerprint::{digest, json_digest};
use crate::{Feed, Provider, Request, time};

impl Feed {
    /// When the event happened, and a digest that its two forms share.
    pub fn identify(&self, event: &[u8]) -> Option<(Timestamp, String)> {
        let at = time::parse(str::from_utf8(&self.time.text(event)?).ok()?)?;
        let values = self.same.iter().map(|path| json_digest(path.slice(event).unwrap_or(b"null"), &[], 0));
        Some((at, digest(values.chain([at.to_string()]))))
    }
}

impl Provider {
    /// `request` with `id` where the provider puts an event's id. None if it cannot go there.
    pub fn with_id(&self, request: &Request, id: &str) -> Option<Request> {
        let mut request = request.clone();
        self.id.as_ref()?.preferred_fields().next()?.write(self.prefixes(), &mut request, id)?;
        Some(request)
    }

    /// Its feed, unless the source has an id of its own, which then matches the two forms or does not.
    pub fn feed(&self) -> Option<&Feed> {
        self.feed.as_ref().filter(|_| !self.is_id_the_owners)
    }
}

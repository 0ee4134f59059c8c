//! Verifying.

use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use crate::description::StampLocation;
use crate::field::Field;
use crate::request::View;
use crate::{Provider, Request, Scheme, Secret, VerifyError};

/// What made a request hold.
#[derive(Debug)]
pub struct Verified {
    /// The secret that it was signed with.
    pub secret: Secret,
    /// If the signature does not cover the body, the value that must not come with another event.
    pub nonce: Option<Vec<u8>>,
    /// Which of the provider's schemes held.
    pub(crate) scheme: usize,
    /// A digest of the signed bytes, which few requests need.
    pub(crate) signed: OnceLock<Option<String>>,
}

impl Provider {
    /// Checks that some signature matches some secret, then that the signed time is within the
    /// tolerance of the time of receipt.
    pub fn verify(&self, secrets: &[Secret], request: &Request) -> Result<Verified, VerifyError> {
        let mut furthest = VerifyError::NoKey;
        for (index, scheme) in self.schemes.iter().enumerate() {
            match scheme.verify(self, secrets, self.whole(request)) {
                Ok(verified) => return Ok(Verified { scheme: index, ..verified }),
                Err(error) if error.progress() > furthest.progress() => furthest = error,
                Err(_) => {}
            }
        }
        Err(furthest)
    }
}

impl Scheme {
    fn verify(&self, provider: &Provider, secrets: &[Secret], view: View<'_>) -> Result<Verified, VerifyError> {
        let keys: Vec<_> = secrets.iter().filter_map(|secret| Some((secret, provider.key(self, secret)?))).collect();
        if keys.is_empty() {
            return Err(VerifyError::NoKey);
        }
        let bodies = if self.each { provider.elements(view.request).unwrap_or_default() } else { vec![view.body] };
        // A batch with no event has no signature.
        let mut verdict = Err(VerifyError::Missing(self.place.describe(view.prefixes)));
        for view in bodies.into_iter().map(|body| View { body, ..view }) {
            let signatures = self.signatures(view)?;
            let time = self.time(view)?;
            let urls = self.urls(view);
            let mut matched = None;
            for url in &urls {
                let message = self.message(view, url, time.as_ref().map_or("", |(text, _)| text))?;
                matched = keys.iter().find(|(_, key)| key.verifies(&message, &signatures));
                if matched.is_some() {
                    self.check_joins(view, &message)?;
                    break;
                }
            }
            let (secret, _) = matched.ok_or(VerifyError::Mismatch)?;
            if let Some((stamp, (_, signed))) = self.timestamp.as_ref().zip(time) {
                stamp.unit.check(signed, view.request.received, provider.tolerance())?;
            }
            let nonce = self.nonce.as_ref().map(|nonce| nonce.raw(view).unwrap_or_default().into_owned());
            verdict = Ok(Verified { secret: (*secret).clone(), nonce, scheme: 0, signed: OnceLock::new() });
        }
        verdict
    }

    /// What follows `prefix` in each entry that starts with it.
    fn entries(&self, view: View<'_>, prefix: &str) -> Result<Vec<String>, VerifyError> {
        let place = || self.place.describe(view.prefixes);
        let value = self.place.raw(view).ok_or_else(|| VerifyError::Missing(place()))?;
        let value = match &self.place {
            Field::Header(name) if !self.algorithm.is_token() => view.joined_header(name).into(),
            _ => value,
        };
        let value = str::from_utf8(&value).map_err(|_| VerifyError::Malformed(place()))?;
        let entries: Vec<_> = self.separator.as_ref().map_or(vec![value], |separator| value.split(separator).collect());
        if self.algorithm.is_token() {
            // HTTP's own "Basic" and "Bearer" count in any case.
            let cut = entries.into_iter().filter_map(|entry| entry.trim().split_at_checked(prefix.len()));
            let fitting = cut.filter(|(start, _)| start.eq_ignore_ascii_case(prefix));
            return Ok(fitting.map(|(_, rest)| rest.trim_start().to_owned()).collect());
        }
        // Senders and proxies also join entries with a comma, which no signature holds.
        let starts = entries
            .into_iter()
            .flat_map(|entry| [entry].into_iter().chain(entry.match_indices(',').map(|(at, _)| &entry[at + 1..])));
        let values = starts.filter_map(|start| start.trim_start().strip_prefix(prefix)?.split(',').next());
        Ok(values.map(|value| value.trim().to_owned()).collect())
    }

    /// A digest of the signed bytes, with the query in place of the URL, which has several spellings.
    pub(crate) fn signed_digest(&self, view: View<'_>) -> Option<String> {
        let time = self.time(view).ok()?.map(|(text, _)| text).unwrap_or_default();
        let query = if view.request.query.is_empty() { String::new() } else { format!("?{}", view.request.query) };
        let mut hash = Sha256::new();
        self.message(view, &query, &time).ok()?.iter().for_each(|part| hash.update(part));
        Some(hex::encode(&hash.finalize()[..16]))
    }

    fn signatures(&self, view: View<'_>) -> Result<Vec<Vec<u8>>, VerifyError> {
        let entries = self.entries(view, &self.prefix)?;
        let signatures: Vec<_> = entries.iter().filter_map(|entry| self.encoding.decode(entry)).collect();
        if signatures.is_empty() {
            return Err(VerifyError::Malformed(self.place.describe(view.prefixes)));
        }
        Ok(signatures)
    }

    /// The signed time, as received and as nanoseconds.
    fn time(&self, view: View<'_>) -> Result<Option<(String, i128)>, VerifyError> {
        let Some(stamp) = &self.timestamp else { return Ok(None) };
        let (field, text) = match &stamp.place {
            StampLocation::Entry(prefix) => (&self.place, self.entries(view, prefix)?.into_iter().next()),
            StampLocation::Field(field) => {
                let value = field.raw(view).ok_or_else(|| VerifyError::Missing(field.describe(view.prefixes)))?;
                (field, String::from_utf8(value.into()).ok())
            }
        };
        let time = text.and_then(|text| stamp.unit.read(&text).map(|nanoseconds| (text, nanoseconds)));
        time.map(Some).ok_or_else(|| VerifyError::Malformed(field.describe(view.prefixes)))
    }
}

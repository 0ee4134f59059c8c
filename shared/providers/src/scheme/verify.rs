//! Verifying.

use super::Scheme;
use super::stamp::StampPlace;
use crate::request::View;
use crate::{Provider, Request, Secret};

/// What made a request hold.
#[derive(Debug)]
pub struct Verified {
    /// The secret that it was signed with.
    pub secret: Secret,
    /// If the signature does not cover the body, the value that must not come with another event.
    pub nonce: Option<Vec<u8>>,
}

/// Why a request does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    /// No secret yields a key.
    #[error("no usable secret is set")]
    NoKey,
    /// Something that the scheme needs is absent.
    #[error("{0} is missing")]
    Missing(String),
    /// Something does not follow the scheme.
    #[error("{0} is malformed")]
    Malformed(String),
    /// No signature matches any secret.
    #[error("the signature does not match")]
    Mismatch,
    /// The signature holds, but its time is outside the tolerance.
    #[error("the signed time is {} s {} the request", .age.unsigned_abs(), if *.age > 0 { "before" } else { "after" })]
    Stale {
        /// Seconds from the signed time to the request; negative if it was signed in the future.
        age: i64,
    },
}

impl VerifyError {
    /// How far the check came.
    fn progress(&self) -> u8 {
        match self {
            Self::NoKey => 0,
            Self::Missing(_) => 1,
            Self::Malformed(_) => 2,
            Self::Mismatch => 3,
            Self::Stale { .. } => 4,
        }
    }
}

impl Provider {
    /// Checks that some signature matches some secret, then that the signed time is within the
    /// tolerance of the time of receipt.
    pub fn verify(&self, secrets: &[Secret], request: &Request) -> Result<Verified, VerifyError> {
        let mut furthest = VerifyError::NoKey;
        for scheme in self.schemes.iter() {
            match scheme.verify(secrets, self.whole(request)) {
                Ok(verified) => return Ok(verified),
                Err(error) if error.progress() > furthest.progress() => furthest = error,
                Err(_) => {}
            }
        }
        Err(furthest)
    }
}

impl Scheme {
    fn verify(&self, secrets: &[Secret], view: View<'_>) -> Result<Verified, VerifyError> {
        let keys: Vec<_> =
            secrets.iter().filter_map(|secret| Some((secret, view.provider.key(self, secret)?))).collect();
        if keys.is_empty() {
            return Err(VerifyError::NoKey);
        }
        let bodies = if self.each { view.provider.elements(view.request).unwrap_or_default() } else { vec![view.body] };
        // A batch with no event has no signature.
        let mut verdict = Err(VerifyError::Missing(self.place.describe(view.provider)));
        for view in bodies.into_iter().map(|body| View { body, ..view }) {
            let signatures = self.signatures(view)?;
            let time = self.time(view)?;
            let urls = self.urls(view);
            let mut matched = None;
            for url in &urls {
                let message = self.message(view, url, time.as_ref().map_or("", |(text, _)| text))?;
                matched = keys.iter().find(|(_, key)| key.verifies(&message, &signatures));
                if matched.is_some() {
                    break;
                }
            }
            let (secret, _) = matched.ok_or(VerifyError::Mismatch)?;
            if let Some((stamp, (_, signed))) = self.timestamp.as_ref().zip(time) {
                stamp.unit.check(signed, view.request.received, view.provider.tolerance())?;
            }
            let nonce = self.nonce.as_ref().map(|nonce| nonce.raw(view).unwrap_or_default().into_owned());
            verdict = Ok(Verified { secret: (*secret).clone(), nonce });
        }
        verdict
    }

    /// What follows `prefix` in each entry that starts with it.
    fn entries(&self, view: View<'_>, prefix: &str) -> Result<Vec<String>, VerifyError> {
        let place = || self.place.describe(view.provider);
        let value = self.place.raw(view).ok_or_else(|| VerifyError::Missing(place()))?;
        let value = str::from_utf8(&value).map_err(|_| VerifyError::Malformed(place()))?;
        let after_prefix = |entry: &str| {
            let (start, rest) = entry.trim().split_at_checked(prefix.len())?;
            // HTTP's own "Basic" and "Bearer" count in any case.
            let fits = start == prefix || self.algorithm.is_token() && start.eq_ignore_ascii_case(prefix);
            fits.then(|| rest.trim_start().to_owned())
        };
        Ok(match &self.separator {
            Some(separator) => value.split(separator).filter_map(after_prefix).collect(),
            None => after_prefix(value).into_iter().collect(),
        })
    }

    fn signatures(&self, view: View<'_>) -> Result<Vec<Vec<u8>>, VerifyError> {
        let entries = self.entries(view, &self.prefix)?;
        let signatures: Vec<_> = entries.iter().filter_map(|entry| self.encoding.decode(entry)).collect();
        if signatures.is_empty() {
            return Err(VerifyError::Malformed(self.place.describe(view.provider)));
        }
        Ok(signatures)
    }

    /// The signed time, as received and as nanoseconds.
    fn time(&self, view: View<'_>) -> Result<Option<(String, i128)>, VerifyError> {
        let Some(stamp) = &self.timestamp else { return Ok(None) };
        let (field, text) = match &stamp.place {
            StampPlace::Entry(prefix) => (&self.place, self.entries(view, prefix)?.into_iter().next()),
            StampPlace::Field(field) => {
                let value = field.raw(view).ok_or_else(|| VerifyError::Missing(field.describe(view.provider)))?;
                (field, String::from_utf8(value.into()).ok())
            }
        };
        let time = text.and_then(|text| stamp.unit.read(&text).map(|nanoseconds| (text, nanoseconds)));
        time.map(Some).ok_or_else(|| VerifyError::Malformed(field.describe(view.provider)))
    }
}

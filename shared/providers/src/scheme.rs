//! A signature scheme as data. One description both verifies and signs.

use std::time::Duration;

use base64::Engine;
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use sha2::Sha256;
use subtle::{Choice, ConstantTimeEq};

use crate::secret::{BASE64, KeyRule, Secret};

/// How a provider signs a request with HMAC-SHA256.
#[derive(Clone, Debug)]
pub struct Scheme {
    /// How the secret becomes the key.
    pub key: KeyRule,
    /// The header that holds the signatures.
    pub header: HeaderName,
    /// How that header is laid out.
    pub syntax: Syntax,
    /// How each signature is written.
    pub encoding: Encoding,
    /// Where the signed time is, if there is one.
    pub timestamp: Option<Stamp>,
    /// The signed bytes, in order.
    pub signed: Vec<Piece>,
}

/// The layout of a signature header.
#[derive(Clone, Debug)]
pub enum Syntax {
    /// The header is one signature.
    Bare,
    /// The header is a list of labelled fields, such as `t=1,v1=ab` or `v1,ab v1,cd`.
    Fields {
        /// What stands between fields.
        separator: char,
        /// What a signature's field starts with. Other fields are skipped.
        prefix: String,
    },
}

/// How a signature is written.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// Hexadecimal, in either case.
    Hex,
    /// Standard base64.
    Base64,
}

/// Where the signed time is, in Unix seconds.
#[derive(Clone, Debug)]
pub enum Stamp {
    /// In a header of its own.
    Header(HeaderName),
    /// In the field of the signature header that starts with this.
    Field(String),
}

/// A part of the signed bytes.
#[derive(Clone, Debug)]
pub enum Piece {
    /// Fixed text.
    Literal(String),
    /// The value of the header that names the message.
    MessageId(HeaderName),
    /// The time, as the text received.
    Timestamp,
    /// The raw body.
    Body,
}

/// Why a request does not verify.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    /// No secret yields a key.
    #[error("no usable secret is set")]
    NoKey,
    /// A header that the scheme needs is absent.
    #[error("the {0} header is missing")]
    Missing(HeaderName),
    /// A header does not follow the scheme.
    #[error("the {0} header is malformed")]
    Malformed(HeaderName),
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

/// Why a request cannot be signed.
#[derive(Debug, thiserror::Error)]
pub enum SignError {
    /// No secret yields a key.
    #[error("no usable secret is set")]
    NoKey,
    /// The message id cannot be a header value.
    #[error("the id is not valid header text")]
    BadId(#[from] http::header::InvalidHeaderValue),
}

impl Scheme {
    /// Standard Webhooks `v1`, with the given key rule.
    pub fn standard_webhooks(key: KeyRule) -> Self {
        Self {
            key,
            header: HeaderName::from_static("webhook-signature"),
            syntax: Syntax::Fields { separator: ' ', prefix: "v1,".into() },
            encoding: Encoding::Base64,
            timestamp: Some(Stamp::Header(HeaderName::from_static("webhook-timestamp"))),
            signed: vec![
                Piece::MessageId(HeaderName::from_static("webhook-id")),
                Piece::Literal(".".into()),
                Piece::Timestamp,
                Piece::Literal(".".into()),
                Piece::Body,
            ],
        }
    }

    /// Checks that some signature matches some secret, then that the signed time is within
    /// `tolerance` of `received`.
    pub fn verify(
        &self,
        secrets: &[Secret],
        headers: &HeaderMap,
        body: &[u8],
        received: Timestamp,
        tolerance: Duration,
    ) -> Result<(), VerifyError> {
        let keys: Vec<_> = secrets.iter().filter_map(|secret| self.key.key(secret)).collect();
        if keys.is_empty() {
            return Err(VerifyError::NoKey);
        }
        let presented = self.signatures(headers)?;
        let stamp = self.stamp(headers)?;
        let id = self.id_header().map(|name| required(headers, name)).transpose()?;

        let mut matched = Choice::from(0);
        for key in &keys {
            let time = stamp.map_or("", |(text, _)| text);
            let expected = self.mac(key.expose_secret(), id.unwrap_or_default(), time, body);
            for signature in &presented {
                matched |= signature.as_slice().ct_eq(&expected);
            }
        }
        if !bool::from(matched) {
            return Err(VerifyError::Mismatch);
        }
        match stamp.map(|(_, seconds)| received.as_second().saturating_sub(seconds)) {
            Some(age) if age.unsigned_abs() > tolerance.as_secs() => Err(VerifyError::Stale { age }),
            _ => Ok(()),
        }
    }

    /// The headers that sign `body`, with every secret if the header has room for several.
    pub fn sign(
        &self,
        secrets: &[Secret],
        message_id: &str,
        now: Timestamp,
        body: &[u8],
    ) -> Result<HeaderMap, SignError> {
        let time = now.as_second().to_string();
        let mut signatures = secrets
            .iter()
            .filter_map(|secret| self.key.key(secret))
            .map(|key| self.mac(key.expose_secret(), message_id.as_bytes(), &time, body))
            .map(|mac| match self.encoding {
                Encoding::Hex => hex::encode(mac),
                Encoding::Base64 => BASE64.encode(mac),
            });
        let first = signatures.next().ok_or(SignError::NoKey)?;
        let value = match &self.syntax {
            Syntax::Bare => first,
            Syntax::Fields { separator, prefix } => {
                let mut fields = Vec::new();
                if let Some(Stamp::Field(label)) = &self.timestamp {
                    fields.push(format!("{label}{time}"));
                }
                fields.extend([first].into_iter().chain(signatures).map(|s| format!("{prefix}{s}")));
                fields.join(&separator.to_string())
            }
        };

        let mut headers = HeaderMap::new();
        if let Some(name) = self.id_header() {
            headers.insert(name, HeaderValue::from_str(message_id)?);
        }
        if let Some(Stamp::Header(name)) = &self.timestamp {
            headers.insert(name, now.as_second().into());
        }
        headers.insert(&self.header, HeaderValue::from_str(&value)?);
        Ok(headers)
    }

    fn id_header(&self) -> Option<&HeaderName> {
        self.signed.iter().find_map(|piece| match piece {
            Piece::MessageId(name) => Some(name),
            _ => None,
        })
    }

    fn mac(&self, key: &[u8], id: &[u8], time: &str, body: &[u8]) -> [u8; 32] {
        let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
        for piece in &self.signed {
            mac.update(match piece {
                Piece::Literal(text) => text.as_bytes(),
                Piece::MessageId(_) => id,
                Piece::Timestamp => time.as_bytes(),
                Piece::Body => body,
            });
        }
        mac.finalize().into_bytes().into()
    }

    fn fields<'a>(&self, headers: &'a HeaderMap, label: &str) -> Result<Vec<&'a str>, VerifyError> {
        let value = str::from_utf8(required(headers, &self.header)?)
            .map_err(|_| VerifyError::Malformed(self.header.clone()))?;
        Ok(match &self.syntax {
            Syntax::Bare => vec![value],
            Syntax::Fields { separator, .. } => {
                value.split(*separator).filter_map(|field| field.trim().strip_prefix(label)).collect()
            }
        })
    }

    fn signatures(&self, headers: &HeaderMap) -> Result<Vec<Vec<u8>>, VerifyError> {
        let label = match &self.syntax {
            Syntax::Bare => "",
            Syntax::Fields { prefix, .. } => prefix,
        };
        let decode = |text| match self.encoding {
            Encoding::Hex => hex::decode(text).ok(),
            Encoding::Base64 => BASE64.decode(text).ok(),
        };
        let signatures: Vec<_> = self.fields(headers, label)?.into_iter().filter_map(decode).collect();
        if signatures.is_empty() {
            return Err(VerifyError::Malformed(self.header.clone()));
        }
        Ok(signatures)
    }

    /// The signed time, as received and as seconds.
    fn stamp<'a>(&self, headers: &'a HeaderMap) -> Result<Option<(&'a str, i64)>, VerifyError> {
        let (header, text) = match &self.timestamp {
            None => return Ok(None),
            Some(Stamp::Header(name)) => (name, str::from_utf8(required(headers, name)?).ok()),
            Some(Stamp::Field(label)) => (&self.header, self.fields(headers, label)?.first().copied()),
        };
        text.filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
            .and_then(|text| Some((text, text.parse().ok()?)))
            .map(Some)
            .ok_or_else(|| VerifyError::Malformed(header.clone()))
    }
}

fn required<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<&'a [u8], VerifyError> {
    let value = headers.get(name).ok_or_else(|| VerifyError::Missing(name.clone()))?;
    Ok(value.as_bytes().trim_ascii())
}

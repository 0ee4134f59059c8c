//! Compares two requests that have the same id: whether they are two events, and if not, whether they say the same.

use std::collections::BTreeMap;

use http::HeaderName;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::description::Aspect;
use crate::field::Field;
use crate::json::{self, Path};
use crate::request::View;
use crate::step::Step;
use crate::{Distinct, Provider, Request, Secret, Volatile, catalog, form};

/// Deeper JSON is compared byte for byte, which bounds the stack and the passes over a body.
const MAX_DEPTH: usize = 16;
/// A header with one of these words in its name is about the attempt, and not about the event.
const ATTEMPT_WORDS: [&str; 15] = [
    "attempt",
    "attempts",
    "retry",
    "retries",
    "try",
    "delivery",
    "redelivery",
    "request",
    "trace",
    "traceparent",
    "nonce",
    "sent",
    "time",
    "timestamp",
    "date",
];

/// Where the body is a token, these claims are about the token, and not about the event.
const TOKEN_CLAIMS: [&str; 4] = ["iat", "nbf", "exp", "jti"];

/// What is stored of an event.
#[derive(Clone, Copy, Debug)]
pub struct Kept<'a> {
    /// The stored id, which may have a suffix.
    pub id: &'a str,
    /// The stored headers. One that is absent may not have been kept.
    pub headers: &'a BTreeMap<String, String>,
    /// The stored type.
    pub event_type: &'a str,
    /// What [`Provider::query_digest`] gave, if that was stored.
    pub query_digest: Option<&'a str>,
    /// The event's bytes.
    pub body: &'a [u8],
}

impl Kept<'_> {
    /// A request with these headers and this body.
    pub fn request(&self, received: Timestamp) -> Request {
        let headers = self.headers.iter();
        let headers = headers.filter_map(|(name, value)| Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?)));
        Request { headers: headers.collect(), ..Request::post(self.body.to_vec(), received) }
    }
}

/// Digests of some parts of an event, of which any may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(Vec<Option<String>>);

impl Fingerprint {
    /// Whether a part that both know differs.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|pair| matches!(pair, (Some(ours), Some(theirs)) if ours != theirs))
    }

    /// The same, such that nobody can test a guess against it without `key`.
    pub fn keyed(self, key: &Secret) -> Self {
        Self(self.0.into_iter().map(|part| Some(digest([key.keyed_hash(part?.as_bytes())]))).collect())
    }

    /// One digest of all the parts, in hex.
    pub fn digest(&self) -> String {
        digest(self.0.iter().map(|part| part.as_deref().unwrap_or_default()))
    }
}

/// 128 bits of the hash of `parts`, in hex. No two lists of parts hash the same bytes.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..16])
}

impl Provider {
    /// What tells apart events that share an id: the values in `distinct`, and with no id the type, the query and
    /// the signed headers.
    pub fn distinction(&self, kept: &Kept<'_>) -> Fingerprint {
        let request = kept.request(Timestamp::UNIX_EPOCH);
        let view = self.whole(&request);
        // The id may have come in a header or the query that is not kept.
        let has_id = self.own_id(view).is_some() || !kept.id.starts_with(&self.body_id(view));
        let part = |Distinct(aspect): &Distinct| match aspect {
            Aspect::Body => Some(self.body_digest(view)),
            Aspect::Query | Aspect::Field(Field::Query(_)) => kept.query_digest.map(Into::into),
            Aspect::Field(header @ Field::Header(_)) => header_digest(header, view),
            Aspect::Field(Field::Json(path)) => Some(json_digest(path.slice(view.body).unwrap_or(b"null"), &[], 0)),
            Aspect::Field(field) => Some(digest(field.read(view))),
        };
        let [event_type, query] = self.outside_body(view, kept);
        let without_id = [event_type, query.filter(|query| self.tells_apart(query))].map(|it| it.filter(|_| !has_id));
        let is_signed = |header: &Field| !has_id && self.schemes.iter().all(|scheme| scheme.covers(header));
        let signed = self.event_headers().filter(is_signed).map(|header| header_digest(&header, view));
        Fingerprint(without_id.into_iter().chain(self.distinct.iter().map(part)).chain(signed).collect())
    }

    /// What an event says, less what the provider's retries change.
    pub fn content(&self, kept: &Kept<'_>) -> Fingerprint {
        let request = kept.request(Timestamp::UNIX_EPOCH);
        let view = self.whole(&request);
        let headers = self.event_headers().map(|header| header_digest(&header, view));
        Fingerprint(
            [Some(self.body_digest(view))].into_iter().chain(self.outside_body(view, kept)).chain(headers).collect(),
        )
    }

    /// The source's own stored headers that say something of the event. A built-in lists those in `distinct`.
    fn event_headers(&self) -> impl Iterator<Item = Field> {
        let own = self.headers.iter().skip(catalog::find(self.name).map_or(0, |built_in| built_in.headers.len()));
        let is_of_attempt = |name: &HeaderName| name.as_str().split(['-', '_']).any(|it| ATTEMPT_WORDS.contains(&it));
        own.filter(move |header| !is_of_attempt(&header.0)).map(|header| Field::Header(header.0.clone())).filter(
            |header| {
                !self.retries_change.iter().any(|Volatile(field)| field == header)
                    && !self.schemes.iter().any(|scheme| scheme.uses(header))
            },
        )
    }

    /// The id of an event that has none: the hash of its body, less what the owner says that retries change.
    ///
    /// A built-in's own list is not left out, since such a time may be all that tells two of its events apart.
    pub(crate) fn body_id(&self, view: View<'_>) -> String {
        let built_in = catalog::find(self.name).map_or(0, |built_in| built_in.retries_change.len());
        hex::encode(match self.retries_change.iter().skip(built_in).any(|Volatile(field)| field.is_in_body()) {
            true => Sha256::digest(self.body_digest(view)),
            // A token has many spellings.
            false => Sha256::digest(self.body_claims(view).as_deref().unwrap_or(view.body)),
        })
    }

    /// The claims of the token that the body is or holds.
    fn body_claims(&self, view: View<'_>) -> Option<Vec<u8>> {
        let mut tokens = self.schemes.iter().filter(|scheme| scheme.is_jwt() && scheme.place.is_in_body());
        tokens.find_map(|scheme| Step::Jwt.read(&scheme.place.raw(view)?, false))
    }

    /// The type, unless the body alone says it, and the query.
    fn outside_body(&self, view: View<'_>, kept: &Kept<'_>) -> [Option<String>; 2] {
        let [_, event_type] = self.locators(view);
        let is_outside = event_type.is_some_and(|locator| !locator.fields().all(Field::is_in_body));
        [is_outside.then(|| digest([kept.event_type])), kept.query_digest.map(Into::into)]
    }

    /// The same for a body whose JSON or form is written in another order or spelling.
    pub(crate) fn body_digest(&self, view: View<'_>) -> String {
        let of_case = self.case(view).map(|case| &case.retries_change[..]).unwrap_or_default();
        let volatile = self.retries_change.iter().chain(of_case).map(|Volatile(field)| field);
        if let Some(claims) = self.body_claims(view) {
            let own = volatile.filter_map(|field| match field {
                Field::Inner(_, steps) => match &steps[..] {
                    [Step::Jwt, Step::Json(path)] => Some(path.steps().collect()),
                    _ => None,
                },
                _ => None,
            });
            let paths: Vec<Vec<_>> = own.chain(TOKEN_CLAIMS.map(|name| vec![name])).collect();
            return json_digest(claims.trim_ascii(), &paths.iter().map(Vec::as_slice).collect::<Vec<_>>(), 0);
        }
        if json::is_valid(view.body) {
            let paths = volatile.filter_map(|field| if let Field::Json(path) = field { Some(path) } else { None });
            let paths: Vec<Vec<_>> = paths.map(|path| path.steps().collect()).collect();
            return json_digest(view.body.trim_ascii(), &paths.iter().map(Vec::as_slice).collect::<Vec<_>>(), 0);
        }
        let Some(mut fields) = form::all(view.request.content_type(), view.body) else { return digest([view.body]) };
        fields.retain(|(name, _)| {
            !volatile.clone().any(|field| matches!(field, Field::Form(own) if own.as_bytes() == &**name))
        });
        fields.sort_by(|(a, _), (b, _)| a.cmp(b));
        digest(fields.into_iter().flat_map(|(name, value)| [name, value]))
    }
}

/// None for a header that is absent, since it may only not have been kept.
fn header_digest(header: &Field, view: View<'_>) -> Option<String> {
    header.read(view).map(|value| digest([value]))
}

/// A digest of `value` without what is at the paths `skipped`.
pub(crate) fn json_digest(value: &[u8], skipped: &[&[&str]], depth: usize) -> String {
    let inner = |key: &[u8], value: &[u8]| {
        let paths = skipped.iter().filter_map(|path| path.split_first());
        let rest: Vec<_> =
            paths.filter(|(step, _)| **step == "*" || step.as_bytes() == key).map(|(_, rest)| rest).collect();
        rest.iter().all(|path| !path.is_empty()).then(|| digest([key, json_digest(value, &rest, depth + 1).as_bytes()]))
    };
    let (kind, mut parts): (_, Vec<_>) = match value.first() {
        Some(b'{') if depth < MAX_DEPTH => {
            ("object", json::member_values(value).filter_map(|(key, value)| inner(&key, value)).collect())
        }
        Some(b'[') if depth < MAX_DEPTH => {
            let Some(elements) = Path::ROOT.elements(value, usize::MAX) else { return digest([value]) };
            let elements = elements.into_iter().enumerate();
            ("array", elements.filter_map(|(index, value)| inner(index.to_string().as_bytes(), value)).collect())
        }
        Some(b'"') => return digest([b"string".as_slice(), json::unquote(value).as_deref().unwrap_or(value)]),
        _ => return digest([value]),
    };
    parts.sort_unstable();
    digest([kind].into_iter().chain(parts.iter().map(String::as_str)))
}

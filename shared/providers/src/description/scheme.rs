//! How a description says that requests are signed.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use http::header::AUTHORIZATION;
use serde::Deserialize;

use super::Algorithm;
use super::stamp::{Stamp, StampLocation, Unit};
use crate::field::Field;
use crate::request::View;
use crate::secret::{BASE64, KeyRule};
use crate::template::{self, Part};
use crate::{Header, Secret};

/// One way in which a provider shows that a request is its own.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "RawScheme")]
pub struct Scheme {
    pub(crate) algorithm: Algorithm,
    pub(crate) key: KeyRule,
    /// Secrets that start with one of these are for this scheme, and for none that lists no prefix.
    pub(crate) for_secrets: Vec<String>,
    /// Where the signatures are.
    pub(crate) place: Field,
    /// What stands between the entries there, if there can be several.
    pub(crate) separator: Option<String>,
    /// What a signature's entry starts with. Other entries are skipped.
    pub(crate) prefix: String,
    pub(crate) encoding: Encoding,
    pub(crate) signed: Vec<Part<Piece>>,
    /// The one signed field that may hold the text that joins them.
    pub(crate) free_text: Option<Field>,
    pub(crate) timestamp: Option<Stamp>,
    /// A signed value that is good for one event only, where the body itself is not signed.
    pub(crate) nonce: Option<Field>,
    /// Whether each event of a batch has its own signature.
    pub(crate) each: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    Hex,
    Base64,
    Base64url,
    #[serde(skip)]
    Plain,
}

const BASE64_URL: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    GeneralPurposeConfig::new().with_encode_padding(false).with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

impl Encoding {
    pub(crate) fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Hex => hex::encode(bytes),
            Self::Base64 => BASE64.encode(bytes),
            Self::Base64url => BASE64_URL.encode(bytes),
            Self::Plain => String::from_utf8_lossy(bytes).into(),
        }
    }

    pub(crate) fn decode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Hex => hex::decode(text).ok(),
            Self::Base64 => BASE64.decode(text).ok(),
            Self::Base64url => BASE64_URL.decode(text).ok(),
            Self::Plain => Some(text.into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawScheme {
    #[serde(default)]
    algorithm: Algorithm,
    #[serde(default)]
    key: KeyRule,
    #[serde(default)]
    for_secrets: Vec<String>,
    header: Option<Header>,
    field: Option<Field>,
    separator: Option<String>,
    prefix: Option<String>,
    encoding: Option<Encoding>,
    signed: Option<Signed>,
    free_text: Option<Field>,
    timestamp: Option<Field>,
    timestamp_prefix: Option<String>,
    timestamp_unit: Option<Unit>,
    nonce: Option<Field>,
    #[serde(default)]
    each: bool,
}

impl TryFrom<RawScheme> for Scheme {
    type Error = &'static str;

    fn try_from(raw: RawScheme) -> Result<Self, Self::Error> {
        let (is_basic, is_token) = (raw.algorithm == Algorithm::Basic, raw.algorithm.is_token());
        let place = match (raw.header, raw.field) {
            (Some(Header(name)), None) => Field::Header(name),
            (None, Some(field)) if !matches!(field, Field::Body | Field::Hash(_)) => field,
            (None, None) if is_basic => Field::Header(AUTHORIZATION),
            _ => return Err("say where the signature is, with either header = \"NAME\" or field = \"PATH\""),
        };
        if is_token && place.is_in_body() {
            return Err(
                "a token in the body would be stored with it; have the provider send it in a header or the query",
            );
        }
        if is_token && raw.signed.is_some() {
            return Err("a token signs nothing; remove signed");
        }
        let encoding = match (raw.encoding, raw.algorithm) {
            (Some(encoding), _) => encoding,
            (None, Algorithm::Token) => Encoding::Plain,
            (None, Algorithm::Basic) => Encoding::Base64,
            (None, _) => {
                return Err("add how the signature is written: encoding = \"hex\", \"base64\" or \"base64url\"");
            }
        };
        let stamp_place = match (raw.timestamp, raw.timestamp_prefix) {
            (None, None) if raw.timestamp_unit.is_none() => None,
            (Some(field), None) => Some(StampLocation::Field(field)),
            (None, Some(prefix)) if raw.separator.is_some() => Some(StampLocation::Entry(prefix)),
            _ => {
                return Err("say where the time is, with either timestamp = \"header:NAME\", \
                            or timestamp_prefix = \"t=\" and a separator");
            }
        };
        let body = (!is_token).then_some(Part::Value(Piece::Body));
        let scheme = Self {
            algorithm: raw.algorithm,
            key: raw.key,
            for_secrets: raw.for_secrets,
            place,
            separator: raw.separator,
            prefix: raw.prefix.unwrap_or_else(|| if is_basic { "Basic ".into() } else { String::new() }),
            encoding,
            signed: raw.signed.map_or(body.into_iter().collect(), |signed| signed.0),
            timestamp: stamp_place.map(|place| Stamp { place, unit: raw.timestamp_unit.unwrap_or_default() }),
            free_text: raw.free_text,
            nonce: raw.nonce,
            each: raw.each,
        };
        scheme.flaw().map_or(Ok(scheme), Err)
    }
}

impl Scheme {
    /// Why it could never verify, or would protect less than it seems to.
    fn flaw(&self) -> Option<&'static str> {
        let time_is_signed = self.timestamp.as_ref().is_none_or(|stamp| {
            self.signs(&Piece::Timestamp) || matches!(&stamp.place, StampLocation::Field(field) if self.covers(field))
        });
        let signs_content = self.nonce.is_some()
            || self.covers(&Field::Body)
            || self.pieces().any(|piece| matches!(piece, Piece::Field(field) if field.is_in_body()));
        let is_text = matches!(self.key, KeyRule::Text | KeyRule::HtmlText);
        let is_listed = |separator: &String| separator.is_empty() || self.prefix.contains(separator);
        let flaws = [
            (self.separator.as_ref().is_some_and(is_listed), "separator cannot be empty, or part of prefix"),
            (self.algorithm.is_public() && is_text, "add how the public key is written: key = \"hex\" or \"base64\""),
            (!time_is_signed, "a time that is not signed bounds nothing; put {timestamp} in signed, or remove it"),
            (
                self.signs(&Piece::Timestamp) && self.timestamp.is_none(),
                "signed has {timestamp}; say where it is, with timestamp = \"header:NAME\" or timestamp_prefix = \"t=\"",
            ),
            (
                !self.algorithm.is_token() && !signs_content,
                "signed must have {body} or fields of it; if the provider signs neither, name its one-time value as nonce",
            ),
            (self.covers(&self.place), "a signature cannot sign itself; name the signed fields, as in {json:id}"),
            (self.nonce.as_ref().is_some_and(|nonce| !self.covers(nonce)), "the nonce must be in signed"),
            (
                self.free_text.as_ref().is_some_and(|free| !self.signs(&Piece::Field(free.clone()))),
                "free_text must be one of the values in signed",
            ),
            (self.each && !matches!(self.place, Field::Json(_)), "each needs field, the path in each event"),
        ];
        flaws.into_iter().find_map(|(is_flawed, flaw)| is_flawed.then_some(flaw))
    }

    pub(crate) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        template::values(&self.signed)
    }

    pub(crate) fn signs(&self, piece: &Piece) -> bool {
        self.pieces().any(|signed| signed == piece)
    }

    /// Whether a change to `field` breaks the signature.
    pub(crate) fn covers(&self, field: &Field) -> bool {
        self.pieces().any(|piece| match piece {
            Piece::Body | Piece::Parameters | Piece::Field(Field::Hash(None)) => field.is_in_body(),
            Piece::Url(_) => matches!(field, Field::Query(_)),
            Piece::Field(signed) => signed == field,
            Piece::Timestamp | Piece::Method | Piece::EndpointId => false,
        })
    }

    /// Whether `field` is as much the sender's as the body is.
    pub(crate) fn vouches_for(&self, field: &Field) -> bool {
        self.algorithm.is_token() || self.covers(field)
    }

    /// Whether `field` is its signature, its time or its nonce.
    pub(crate) fn uses(&self, field: &Field) -> bool {
        let is_time = |stamp: &Stamp| matches!(&stamp.place, StampLocation::Field(own) if own == field);
        self.place == *field || self.nonce.as_ref() == Some(field) || self.timestamp.as_ref().is_some_and(is_time)
    }

    /// Whether it signs the source's `endpoint_id`.
    pub fn signs_endpoint(&self) -> bool {
        self.signs(&Piece::EndpointId)
    }

    /// Whether it signs the URL.
    pub fn signs_url(&self) -> bool {
        self.pieces().any(|piece| matches!(piece, Piece::Url(_)))
    }

    /// Whether it needs the provider to have a batch.
    pub fn is_per_event(&self) -> bool {
        self.each
    }

    /// Whether a value must be remembered to stop a signature being used again.
    pub fn has_nonce(&self) -> bool {
        self.nonce.is_some()
    }

    /// Whether a request carries a time that is checked.
    pub fn signs_time(&self) -> bool {
        self.timestamp.is_some()
    }

    /// Whether it is HTTP's Basic authentication.
    pub fn is_basic(&self) -> bool {
        self.algorithm == Algorithm::Basic
    }

    pub(crate) fn is_presented(&self, view: View<'_>) -> bool {
        self.place.raw(view).is_some()
    }

    pub(crate) fn claims(&self, secret: &Secret) -> bool {
        self.for_secrets.iter().any(|prefix| secret.expose().starts_with(prefix))
    }
}

/// A placeholder in `signed`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Body,
    /// The time, as the text received.
    Timestamp,
    Method,
    Url(UrlRule),
    EndpointId,
    /// Twilio's: a form's sorted names and values, or nothing where the URL has the body's hash.
    Parameters,
    Field(Field),
}

/// The other spellings of the URL that a provider may have signed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum UrlRule {
    Exact,
    /// Twilio's: with or without the port. It also sorts the query after signing it.
    AnyPort,
    /// HubSpot's: with some escapes undone.
    Unescaped,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Signed(Vec<Part<Piece>>);

impl TryFrom<String> for Signed {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let piece = |name: &str| {
            Ok(match name {
                "body" | "raw:body" => Piece::Body,
                "timestamp" => Piece::Timestamp,
                "method" => Piece::Method,
                "url" => Piece::Url(UrlRule::Exact),
                "url:any-port" => Piece::Url(UrlRule::AnyPort),
                "url:unescaped" => Piece::Url(UrlRule::Unescaped),
                "endpoint_id" => Piece::EndpointId,
                "parameters" => Piece::Parameters,
                _ if name.contains(':') => Piece::Field(name.parse()?),
                _ => {
                    return Err(format!(
                        "signed cannot have {{{name}}}; use {{body}}, {{timestamp}}, {{url}}, {{method}}, \
                         {{header:NAME}} or {{json:PATH}}"
                    ));
                }
            })
        };
        template::parse(&text, piece).map(Self)
    }
}

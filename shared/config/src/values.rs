//! The kinds of value that several settings share.

use std::ops::RangeInclusive;
use std::time::Duration;

use landfall_deploy::plan::logical_id;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::Spanned;

use crate::error::Mistake;

/// The most bytes of a name.
pub const MAX_NAME: usize = 40;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Gives the text of a file that the configuration names.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&str) -> std::io::Result<String>;

/// A source's, destination's or environment's name. It must fit URLs, variables and logical ids.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        check_name(&name).map(|()| Self(name))
    }
}

/// Says why `name` cannot name a source, a destination or an environment.
pub fn check_name(name: &str) -> Result<(), String> {
    let fits = name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    fits.then_some(()).ok_or_else(|| {
        format!(
            "{name:?} cannot be a name: use up to {MAX_NAME} letters, digits, - and _, starting with a letter or digit"
        )
    })
}

/// Variables and logical ids drop case or punctuation, so names must differ in more than those.
pub(crate) fn distinct<'a>(names: impl Iterator<Item = &'a Spanned<Name>>) -> Result<(), Mistake> {
    let mut seen = std::collections::BTreeMap::new();
    for name in names {
        let text = &name.get_ref().0;
        if let Some(other) = seen.insert(bare_name(text), text) {
            let message = format!("{text:?} and {other:?} differ only in case or punctuation; rename one");
            return Err(Mistake::at(name, message));
        }
    }
    Ok(())
}

/// A name without its case and its punctuation, which no two may share.
pub fn bare_name(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}

/// A name as it ends a variable's.
pub(crate) fn in_variable(name: &str) -> String {
    name.to_uppercase().replace('-', "_")
}

/// A secret that a gateway may hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretName {
    /// What the named source's provider signs with.
    Source(String),
    /// What the named source's provider presents in its handshake.
    VerifyToken(String),
    /// What the named source is reconciled with.
    ApiKey(String),
    /// What the named source's hashes of redacted values are keyed with.
    HashKey(String),
    /// What we sign the named destination's requests with.
    Signing(String),
    /// The extra headers of the named destination.
    Headers(String),
    /// The OAuth2 client secret of the named destination.
    Client(String),
    /// What the team console signs its cookies with.
    ConsoleKey,
    /// The team console's OAuth2 client secret, if its issuer wants one.
    ConsoleClient,
}

impl SecretName {
    fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Source(name) => ("SECRET", name),
            Self::VerifyToken(name) => ("VERIFY_TOKEN", name),
            Self::ApiKey(name) => ("API_KEY", name),
            Self::Signing(name) => ("SIGNING_SECRET", name),
            Self::Headers(name) => ("HEADERS", name),
            Self::HashKey(name) => ("HASH_KEY", name),
            Self::Client(name) => ("CLIENT_SECRET", name),
            Self::ConsoleKey => ("CONSOLE", "key"),
            Self::ConsoleClient => ("CONSOLE", "client-secret"),
        }
    }

    fn suffix(&self) -> String {
        let (kind, name) = self.parts();
        format!("{kind}_{}", in_variable(name))
    }

    /// The variable whose value wins over the stored one.
    pub fn variable(&self) -> String {
        format!("LANDFALL_{}", self.suffix())
    }

    /// The variable that gives a deployed function the secret's ARN.
    pub fn arn_variable(&self) -> String {
        format!("LANDFALL_ARN_{}", self.suffix())
    }

    /// The secret's logical id in the template, and the output that holds its ARN.
    pub fn logical_id(&self) -> String {
        match self {
            Self::Source(name) => logical_id("Source", name, "Secret"),
            Self::VerifyToken(name) => logical_id("Source", name, "VerifyToken"),
            Self::ApiKey(name) => logical_id("Source", name, "ApiKey"),
            Self::Signing(name) => logical_id("Destination", name, "Secret"),
            Self::Headers(name) => logical_id("Destination", name, "Headers"),
            Self::HashKey(name) => logical_id("Source", name, "HashKey"),
            Self::Client(name) => logical_id("Destination", name, "ClientCredentials"),
            Self::ConsoleKey => "ConsoleKey".into(),
            Self::ConsoleClient => "ConsoleClientSecret".into(),
        }
    }
}

/// A rate limit, such as `"10/s"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rate {
    /// The time from one attempt to the next.
    pub interval: Duration,
}

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let interval = text.split_once('/').and_then(|(count, unit)| {
            parse_duration(&format!("1{}", unit.trim()))?.checked_div(count.trim().parse().ok()?)
        });
        // One counter paces a destination, and a DynamoDB item takes 1,000 writes a second.
        interval
            .filter(|interval| (Duration::from_millis(5)..=DAY).contains(interval))
            .map(|interval| Self { interval })
            .ok_or("write a rate such as \"10/s\", \"300/m\" or \"1000/h\", from \"1/d\" to \"200/s\"")
    }
}

/// Reads a duration such as `5m`. `5M` is refused, since it would be months where minutes were meant.
pub fn parse_duration(text: &str) -> Option<Duration> {
    humantime::parse_duration(text).ok().filter(|_| !text.contains('M'))
}

/// A duration as written, such as `"5m"`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Span(pub Duration);

impl TryFrom<toml::Value> for Span {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let duration = value.as_str().and_then(parse_duration);
        duration.map(Self).ok_or("write a duration in quotes with its unit, such as \"30s\", \"5m\", \"2h\" or \"90d\"")
    }
}

pub(crate) fn duration_in(
    key: &str,
    value: &Spanned<Span>,
    range: RangeInclusive<Duration>,
) -> Result<Duration, Mistake> {
    let show = |duration: &Duration| match duration.as_secs() / DAY.as_secs() {
        0 => humantime::format_duration(*duration).to_string(),
        days => format!("{days}d"),
    };
    let duration = value.get_ref().0;
    if !range.contains(&duration) {
        let (least, most) = (show(range.start()), show(range.end()));
        return Err(Mistake::at(value, format!("{key} must be from \"{least}\" to \"{most}\"")));
    }
    Ok(duration)
}

pub(crate) fn count_in(
    key: &str,
    value: Option<Spanned<i64>>,
    range: RangeInclusive<u32>,
) -> Result<Option<u32>, Mistake> {
    let check = |value: Spanned<i64>| {
        let count = u32::try_from(*value.get_ref()).ok().filter(|count| range.contains(count));
        count.ok_or_else(|| Mistake::at(&value, format!("{key} must be from {} to {}", range.start(), range.end())))
    };
    value.map(check).transpose()
}

/// Tells one text of the configuration from another.
pub(crate) fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// A policy can name neither a key's alias nor its bare id.
pub(crate) fn arn(key: &str, value: &Spanned<String>, service: &str, kind: &str) -> Result<String, Mistake> {
    let arn = value.get_ref().trim();
    let is_plain = arn.chars().all(|c| c.is_ascii_alphanumeric() || "+=,.@_-/:".contains(c));
    match arn.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", _, of, _, _, name] if is_plain && of == service && name.starts_with(&format!("{kind}/")) => {
            Ok(arn.into())
        }
        _ => Err(Mistake::at(value, format!("{key} must be a whole ARN, as in \"arn:aws:{service}:…:{kind}/…\""))),
    }
}

//! The types of destination. Each has a file here, with its keys, its grants and its secrets.

mod auth;
mod commit;
mod eventbridge;
mod handler;
mod http;
mod keys;
mod lambda;
mod s3;
mod settings;
mod sns;
mod sqs;

use std::fmt;
use std::ops::Deref;

use toml::Spanned;
use toml::de::DeTable;

pub use auth::{AuthConfig, CredentialsIn, OAuth2Config, SigV4Config};
pub use commit::{Commit, KeyAttribute, table_name};
pub use eventbridge::EventBridgeConfig;
pub use handler::HandlerConfig;
pub use http::HttpConfig;
pub use lambda::LambdaConfig;
pub use s3::S3Config;
pub use settings::SinkSettings;
pub use sns::SnsConfig;
pub use sqs::SqsConfig;

use crate::error::Mistake;
use crate::unknown;
use keys::Keys;

/// A destination's type, with the settings that only it has. It dereferences to what they all offer.
#[derive(Clone)]
pub enum SinkConfig {
    /// A signed POST.
    Http(HttpConfig),
    /// An SQS message.
    Sqs(SqsConfig),
    /// An EventBridge event.
    EventBridge(EventBridgeConfig),
    /// A call of a Lambda function.
    Lambda(LambdaConfig),
    /// An SNS message.
    Sns(SnsConfig),
    /// An S3 object.
    S3(S3Config),
    /// A Rust handler.
    Handler(HandlerConfig),
}

type Read = fn(&Keys<'_>) -> Result<SinkConfig, Mistake>;

/// Each type's name and keys, and how those are read.
const TYPES: &[(&str, &[&str], Read)] = &[
    (http::TYPE, http::KEYS, |keys| http::read(keys).map(SinkConfig::Http)),
    (sqs::TYPE, sqs::KEYS, |keys| sqs::read(keys).map(SinkConfig::Sqs)),
    (eventbridge::TYPE, eventbridge::KEYS, |keys| eventbridge::read(keys).map(SinkConfig::EventBridge)),
    (lambda::TYPE, lambda::KEYS, |keys| lambda::read(keys).map(SinkConfig::Lambda)),
    (sns::TYPE, sns::KEYS, |keys| sns::read(keys).map(SinkConfig::Sns)),
    (s3::TYPE, s3::KEYS, |keys| s3::read(keys).map(SinkConfig::S3)),
    (handler::TYPE, handler::KEYS, |keys| handler::read(keys).map(SinkConfig::Handler)),
];

impl Deref for SinkConfig {
    type Target = dyn SinkSettings;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Http(settings) => settings,
            Self::Sqs(settings) => settings,
            Self::EventBridge(settings) => settings,
            Self::Lambda(settings) => settings,
            Self::Sns(settings) => settings,
            Self::S3(settings) => settings,
            Self::Handler(settings) => settings,
        }
    }
}

impl SinkConfig {
    /// Reads a destination's `table`, in which every key must be one of `shared` or of its type's.
    pub(crate) fn read(kind: &Spanned<String>, table: &DeTable<'_>, shared: &[&str]) -> Result<Self, Mistake> {
        let name = kind.get_ref().trim();
        let Some((_, own, read)) = TYPES.iter().find(|(known, ..)| *known == name) else {
            return Err(Mistake::at(kind, unknown("type", name, TYPES.iter().map(|(known, ..)| *known))));
        };
        let known = || shared.iter().chain(*own).copied();
        let Some(stray) = table.keys().find(|key| known().all(|known| known != key.get_ref())) else {
            return read(&Keys { kind, table });
        };
        let key = &**stray.get_ref();
        let owners = TYPES.iter().filter(|(_, keys, _)| keys.contains(&key)).map(|(owner, ..)| format!("{owner:?}"));
        let owners = owners.collect::<Vec<_>>().join(" or ");
        if owners.is_empty() {
            return Err(Mistake::at(stray, unknown("key", key, known())));
        }
        // Another type's key may stand in for one that is missing.
        read(&Keys { kind, table })?;
        Err(Mistake::at(stray, format!("{key} is only for type = {owners}; remove it")))
    }

    /// Its settings, if it is an HTTP destination.
    pub fn http(&self) -> Option<&HttpConfig> {
        if let Self::Http(settings) = self { Some(settings) } else { None }
    }

    /// Its settings, if it is a Rust handler.
    pub fn handler(&self) -> Option<&HandlerConfig> {
        if let Self::Handler(settings) = self { Some(settings) } else { None }
    }
}

/// It leaves out whatever may be a token.
impl fmt::Debug for SinkConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.target())
    }
}

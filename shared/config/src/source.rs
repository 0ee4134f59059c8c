//! `[sources.<name>]`

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use landfall_core::address;
use landfall_providers::{
    Batch, Case, Distinct, Field, Gzip, Handshake, Header, ListedUrl, Locator, OneOrMore, Predicate, Provider,
    RedactedPath, Redaction, Reply, RetryAfter, Scheme, Split, Volatile,
};
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use crate::error::Mistake;
use crate::keys::{self, Keys, RawKeys};
use crate::values::{DAY, MINUTE, ReadFile, SECOND, SecretName, Span, count_in, duration_in, hash, parse_duration};
use crate::{Account, Senders, allow_from, redact, retention};

/// Lambda takes no larger event.
const LARGEST_MAX_BODY: u64 = 6 * 1024 * 1024;

const WITH_FEEDS: [&str; 3] = ["github", "properly", "stripe"];

/// A configured route.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name, and the last segment of its path.
    pub name: String,
    /// Who sends to it, and how.
    pub provider: Provider,
    /// The addresses that may call it, if not all.
    pub allow_from: Option<Senders>,
    /// The largest body, in bytes.
    pub max_body: usize,
    /// How long a finished event is kept and deduplicated.
    pub retention: Duration,
    /// How long its body is, if that is less.
    pub body_retention: Option<Duration>,
    /// The values by which its events are found.
    pub keys: Option<Keys>,
    /// What it is for and who looks after it, for people.
    pub description: Option<String>,
    /// The origin of the provider's management API.
    pub api_url: Option<Url>,
    /// What its webhook belongs to there.
    pub account: Option<Account>,
    /// How often the provider is asked for what was missed.
    pub reconcile: Option<Duration>,
    /// What a live event's body must satisfy.
    pub schema: Option<Schema>,
    /// The values that are never stored.
    pub redact: Redaction,
    /// The concurrency that Lambda reserves for its function.
    pub reserved_concurrency: Option<u32>,
    /// How long it may be silent before that raises an alarm.
    pub expect_every: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [sources.payouts] with a provider")]
pub(crate) struct RawSource {
    pub provider: Spanned<String>,
    pub enabled: Option<bool>,
    pub signature: Option<Spanned<OneOrMore<Scheme>>>,
    pub tolerance: Option<Spanned<Span>>,
    pub public_url: Option<Spanned<String>>,
    pub endpoint_id: Option<Spanned<String>>,
    pub sandbox: Option<Spanned<bool>>,
    pub keys_url: Option<Spanned<ListedUrl>>,
    pub verify_token: Option<Spanned<Field>>,
    pub gzip: Option<Gzip>,
    pub payload: Option<Spanned<Field>>,
    pub batch: Option<Spanned<Batch>>,
    pub split: Option<Spanned<Split>>,
    pub id: Option<Spanned<Locator>>,
    pub distinct: Option<Vec<Spanned<Distinct>>>,
    pub retries_change: Option<Vec<Volatile>>,
    #[serde(rename = "type")]
    pub event_type: Option<Spanned<Locator>>,
    pub occurred_at: Option<Spanned<Locator>>,
    pub sequence: Option<Spanned<Locator>>,
    pub order: Option<Spanned<toml::Value>>,
    pub headers: Option<Vec<Spanned<Header>>>,
    pub ping: Option<Predicate>,
    pub test: Option<OneOrMore<Predicate>>,
    pub answer: Option<Reply>,
    pub deadline: Option<Spanned<Span>>,
    pub retry_after: Option<RetryAfter>,
    pub case: Option<Spanned<OneOrMore<Case>>>,
    pub handshake: Option<Spanned<OneOrMore<Handshake>>>,
    allow_from: Option<Spanned<toml::Value>>,
    max_body: Option<Spanned<toml::Value>>,
    retention: Option<Spanned<toml::Value>>,
    #[serde(default)]
    keys: RawKeys,
    description: Option<String>,
    api_url: Option<Spanned<String>>,
    repository: Option<Spanned<String>>,
    organization: Option<Spanned<String>>,
    shop: Option<Spanned<String>>,
    reconcile: Option<Spanned<toml::Value>>,
    schema: Option<Spanned<String>>,
    #[serde(default)]
    redact: Vec<Spanned<RedactedPath>>,
    reserved_concurrency: Option<Spanned<i64>>,
    expect_every: Option<Spanned<Span>>,
}

impl Source {
    /// Whether its sender may wait for `WWW-Authenticate`, which a Function URL renames and the HTTP API passes on.
    pub fn needs_api_route(&self) -> bool {
        self.provider.schemes.iter().any(Scheme::is_basic)
    }

    /// The secrets that its requests need.
    pub fn secrets(&self) -> Vec<SecretName> {
        let token = self.provider.has_verify_token().then(|| SecretName::VerifyToken(self.name.clone()));
        [SecretName::Source(self.name.clone())].into_iter().chain(token).chain(self.hash_key()).collect()
    }

    /// The key of its hashes, if it redacts.
    pub fn hash_key(&self) -> Option<SecretName> {
        (!self.redact.is_empty()).then(|| SecretName::HashKey(self.name.clone()))
    }

    /// Whether what `locator` reads may be stored only as a keyed hash.
    pub fn hides(&self, locator: &Locator) -> bool {
        self.redact.is_read_by(locator)
    }

    /// The key to the provider's management API. Commands take it from its variable.
    pub fn api_key(&self) -> SecretName {
        SecretName::ApiKey(self.name.clone())
    }

    /// Every secret that is stored for it.
    pub fn stored_secrets(&self) -> Vec<SecretName> {
        self.secrets().into_iter().chain(self.reconcile.map(|_| self.api_key())).collect()
    }

    /// Whether its provider says what it has sent.
    pub fn can_reconcile(&self) -> bool {
        WITH_FEEDS.contains(&self.provider.name)
    }
}

impl RawSource {
    pub fn check(self, name: String, read: ReadFile<'_>) -> Result<Source, Mistake> {
        let max_body = self.max_body.as_ref().map_or(Ok(LARGEST_MAX_BODY), max_body)? as usize;
        let mut provider = self.provider()?;
        provider.max_body = Some(max_body);
        let account = Account::read(provider.name, [&self.repository, &self.organization, &self.shop])?;
        let reconcile = self.reconcile.as_ref().map(|value| reconcile(value, &provider, account.is_some()));
        // An alarm looks back at most a week.
        let silence = self.expect_every.map(|span| duration_in("expect_every", &span, 10 * MINUTE..=7 * DAY));
        let (retention, body_retention) = retention::read(self.retention.as_ref(), &provider)?;
        Ok(Source {
            name,
            allow_from: self.allow_from.as_ref().map(allow_from::read).transpose()?.flatten(),
            max_body,
            retention,
            body_retention,
            keys: keys::read(self.keys, &provider)?,
            description: self.description,
            api_url: self.api_url.as_ref().map(api_url).transpose()?,
            account,
            reconcile: reconcile.transpose()?.flatten(),
            schema: self.schema.map(|file| Schema::load(&file, read)).transpose()?,
            redact: redact::read(self.redact, &provider)?,
            reserved_concurrency: count_in("reserved_concurrency", self.reserved_concurrency, 1..=100_000)?,
            expect_every: silence.transpose()?,
            provider,
        })
    }
}

fn max_body(value: &Spanned<toml::Value>) -> Result<u64, Mistake> {
    let bytes = match value.get_ref() {
        toml::Value::String(text) => text.trim().parse::<ByteSize>().ok().map(|size| size.as_u64()),
        other => other.as_integer().and_then(|bytes| bytes.try_into().ok()),
    };
    bytes.filter(|bytes| (1..=LARGEST_MAX_BODY).contains(bytes)).ok_or_else(|| {
        Mistake::at(value, "max_body must be a size such as \"256KiB\", up to Lambda's limit of \"6MiB\"")
    })
}

/// `false` is for an environment that is to do without.
fn reconcile(
    value: &Spanned<toml::Value>,
    provider: &Provider,
    has_account: bool,
) -> Result<Option<Duration>, Mistake> {
    let interval = value.get_ref().as_str().and_then(|text| parse_duration(text.trim()));
    let problem = match interval.filter(|interval| (SECOND..=DAY).contains(interval)) {
        _ if value.get_ref().as_bool() == Some(false) => return Ok(None),
        _ if !WITH_FEEDS.contains(&provider.name) => {
            format!("{} does not say what it has sent; reconcile is for {}", provider.name, WITH_FEEDS.join(", "))
        }
        _ if provider.name == "github" && !has_account => {
            "reconcile needs the hook's place: add repository = \"OWNER/NAME\" or organization = \"NAME\"".into()
        }
        None => "reconcile must be a duration such as \"15m\", up to \"1d\", or false".into(),
        interval => return Ok(interval),
    };
    Err(Mistake::at(value, problem))
}

fn api_url(value: &Spanned<String>) -> Result<Url, Mistake> {
    Url::parse(value.get_ref())
        .ok()
        .filter(|url| url.scheme() == "https" || url.scheme() == "http" && address::is_loopback(url))
        .ok_or_else(|| Mistake::at(value, "api_url must start with https://, or with http:// on loopback"))
}

/// A compiled JSON Schema.
#[derive(Clone)]
pub struct Schema {
    compiled: Arc<(boon::Schemas, boon::SchemaIndex)>,
    pub(crate) fingerprint: String,
}

impl Schema {
    fn load(file: &Spanned<String>, read: ReadFile<'_>) -> Result<Self, Mistake> {
        const LOCATION: &str = "landfall:///schema.json";
        let name = file.get_ref();
        let mistake = |problem: String| Mistake::at(file, format!("the schema {name} {problem}"));
        let text = read(name)
            .map_err(|error| mistake(format!("cannot be read ({error}); give its path from this file's folder")))?;
        let document: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| mistake(format!("is not JSON: {error}")))?;
        let fingerprint = hash(&document.to_string());

        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        // A deployed function has no other files to follow a $ref into.
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let invalid = |error| mistake(format!("must be a valid JSON Schema in one file: {error:#}"));
        compiler.add_resource(LOCATION, document).map_err(invalid)?;
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self { compiled: Arc::new((schemas, index)), fingerprint })
    }

    /// Says where `body` first breaks the schema, without quoting its values or a key inside one that is `redacted`.
    pub fn validate(&self, body: &[u8], redacted: &Redaction) -> Result<(), String> {
        let document = serde_json::from_slice(body).map_err(|error| format!("the body is not JSON: {error}"))?;
        let (schemas, index) = &*self.compiled;
        schemas.validate(&document, *index).map_err(|error| {
            let mut cause = &error;
            while let Some(inner) = cause.causes.first() {
                cause = inner;
            }
            let keyword = cause.kind.keyword_path().map(|path| path.to_string()).unwrap_or_default();
            let location = cause.instance_location.to_string();
            let steps: Vec<_> = location.split('/').collect();
            let is_hidden = |end: &usize| redacted.hides(&steps[1..*end]);
            let shown = steps[..(1..steps.len()).find(is_hidden).unwrap_or(steps.len())].join("/");
            format!("the body breaks the schema's {keyword:?} rule at {shown:?}")
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Schema")
    }
}

//! `[sources.<name>]`

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use landfall_providers::json::Path;
use landfall_providers::{Order, Provider, catalog};
use serde::Deserialize;
use toml::Spanned;
use url::{Host, Url};

use crate::error::{Mistake, unknown};
use crate::values::{BodyPath, DAY, SECOND, Span, count_in, duration_in};

const DEFAULT_MAX_BODY: u64 = 4 * 1024 * 1024;
/// Lambda takes no larger event.
const LARGEST_MAX_BODY: u64 = 6 * 1024 * 1024;

/// A configured route.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name, and the last segment of its path.
    pub name: String,
    /// Who sends to it.
    pub provider: &'static Provider,
    /// How far a signed time may be from the time of receipt.
    pub tolerance: Duration,
    /// The largest body, in bytes.
    pub max_body: usize,
    /// How long a finished event is kept and deduplicated.
    pub retention: Duration,
    /// The URL as registered with the provider.
    pub public_url: Option<Url>,
    /// The origin of the provider's management API.
    pub api_url: Option<Url>,
    /// What a live event's body must satisfy.
    pub schema: Option<Schema>,
    /// The order among its events.
    pub order: Option<Order>,
    /// The concurrency that Lambda reserves for its function.
    pub reserved_concurrency: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [sources.payouts] with a provider")]
pub(crate) struct RawSource {
    provider: Spanned<String>,
    tolerance: Option<Spanned<Span>>,
    max_body: Option<Spanned<toml::Value>>,
    retention: Option<Spanned<Span>>,
    public_url: Option<Spanned<String>>,
    api_url: Option<Spanned<String>>,
    schema: Option<Spanned<String>>,
    order: Option<Spanned<toml::Value>>,
    reserved_concurrency: Option<Spanned<i64>>,
}

/// Gives the text of a file that the configuration names.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&str) -> std::io::Result<String>;

impl RawSource {
    pub fn check(self, name: String, read: ReadFile<'_>) -> Result<Source, Mistake> {
        let provider = catalog::find(self.provider.get_ref().trim()).ok_or_else(|| {
            let known = catalog::all().iter().map(|provider| provider.name);
            Mistake::at(&self.provider, unknown("provider", self.provider.get_ref(), known))
        })?;
        let tolerance = self.tolerance.map(|value| duration_in("tolerance", &value, SECOND..=3650 * DAY));
        Ok(Source {
            name,
            provider,
            tolerance: tolerance.transpose()?.unwrap_or(300 * SECOND),
            max_body: self.max_body.as_ref().map_or(Ok(DEFAULT_MAX_BODY), max_body)? as usize,
            retention: self.retention.map_or(Ok(90 * DAY), |value| retention(&value, provider))?,
            public_url: self.public_url.as_ref().map(public_url).transpose()?,
            api_url: self.api_url.as_ref().map(api_url).transpose()?,
            schema: self.schema.map(|file| Schema::load(&file, read)).transpose()?,
            order: self.order.map_or(Ok(provider.order.clone()), |value| order(&value))?,
            reserved_concurrency: count_in("reserved_concurrency", self.reserved_concurrency, 1..=100_000)?,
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

fn retention(value: &Spanned<Span>, provider: &Provider) -> Result<Duration, Mistake> {
    let mut retention = duration_in("retention", value, provider.horizon..=3650 * DAY);
    if let Err(mistake) = &mut retention {
        mistake.message += &format!(": with less, a retry or replay by {} could count as new", provider.name);
    }
    retention
}

fn public_url(value: &Spanned<String>) -> Result<Url, Mistake> {
    Url::parse(value.get_ref())
        .ok()
        .filter(|url| matches!(url.scheme(), "https" | "http") && url.query().is_none())
        .ok_or_else(|| Mistake::at(value, "public_url must be the https:// URL as registered, without its query"))
}

fn api_url(value: &Spanned<String>) -> Result<Url, Mistake> {
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    Url::parse(value.get_ref())
        .ok()
        .filter(|url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(url))
        .ok_or_else(|| Mistake::at(value, "api_url must start with https://, or with http:// on loopback"))
}

fn order(value: &Spanned<toml::Value>) -> Result<Option<Order>, Mistake> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct RawOrder {
        entity: BodyPath,
        by: Vec<BodyPath>,
    }
    if value.get_ref().as_bool() == Some(false) {
        return Ok(None);
    }
    let raw = value.get_ref().clone().try_into::<RawOrder>().ok().filter(|raw| (1..=4).contains(&raw.by.len()));
    let raw = raw.ok_or_else(|| {
        let form = "{ entity = \"results.0.id\", by = [\"createdAt\"] }";
        Mistake::at(value, format!("order must be false, or like {form} with one to four paths in by"))
    })?;
    let path = |path: BodyPath| Path::new(path.0);
    Ok(Some(Order { entity: path(raw.entity), by: raw.by.into_iter().map(path).collect() }))
}

/// A compiled JSON Schema.
#[derive(Clone)]
pub struct Schema(Arc<(boon::Schemas, boon::SchemaIndex)>);

impl Schema {
    fn load(file: &Spanned<String>, read: ReadFile<'_>) -> Result<Self, Mistake> {
        const LOCATION: &str = "landfall:///schema.json";
        let name = file.get_ref();
        let mistake = |problem: String| Mistake::at(file, format!("the schema {name} {problem}"));
        let text = read(name)
            .map_err(|error| mistake(format!("cannot be read ({error}); give its path from this file's folder")))?;
        let document = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| mistake(format!("is not JSON: {error}")))?;

        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        // A deployed function has no other files to follow a $ref into.
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let invalid = |error| mistake(format!("must be a valid JSON Schema in one file: {error:#}"));
        compiler.add_resource(LOCATION, document).map_err(invalid)?;
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok(Self(Arc::new((schemas, index))))
    }

    /// Says where `body` first breaks the schema, without quoting its values.
    pub fn validate(&self, body: &[u8]) -> Result<(), String> {
        let document = serde_json::from_slice(body).map_err(|error| format!("the body is not JSON: {error}"))?;
        let (schemas, index) = &*self.0;
        schemas.validate(&document, *index).map_err(|error| {
            let mut cause = &error;
            while let Some(inner) = cause.causes.first() {
                cause = inner;
            }
            let keyword = cause.kind.keyword_path().map(|path| path.to_string()).unwrap_or_default();
            format!("the body breaks the schema's {keyword:?} rule at {:?}", cause.instance_location.to_string())
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Schema")
    }
}

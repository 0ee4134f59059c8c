//! `[destinations.<name>]`

use std::collections::BTreeMap;
use std::time::Duration;

use landfall_providers::{Predicate, Selector};
use serde::Deserialize;
use toml::Spanned;
use toml::de::DeTable;

use crate::error::{Mistake, unknown};
use crate::filter::{self, EventType, Pattern};
use crate::order::{self, OrderChoice};
use crate::script::{Expression, Script};
use crate::sink::{HandlerConfig, SinkConfig};
use crate::values::{DAY, MINUTE, ReadFile, SECOND, Span, count_in, duration_in};
use crate::{Rate, SecretName, Source};

/// The destination that `--forward-to` stands for.
pub const FORWARD: &str = "forward";
/// The destination of a drill's events, and of no others. No configured one has this name.
pub const DRILL: &str = "_drill";

const DEFAULT_RETRY_SECONDS: [u64; 9] = [5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400];
/// Standard Webhooks tells a consumer that it has this long.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RETRIES: usize = 100;

/// Somewhere that events are delivered.
#[derive(Clone, Debug)]
pub struct Destination {
    /// Its name.
    pub name: String,
    /// Its type, and that type's settings.
    pub sink: SinkConfig,
    /// What it is for and who looks after it, for people.
    pub description: Option<String>,
    /// The sources that it wants, if not all.
    pub sources: Option<Vec<String>>,
    /// Its `events`.
    pub types: Predicate<EventType>,
    /// Its `where`.
    pub values: Predicate<Selector>,
    /// Its `filter`.
    pub filter: Option<Expression>,
    /// Its `transform`.
    pub transform: Option<Script>,
    /// Whether it gets a provider's test events even though it commits writes.
    pub tests: bool,
    /// The wait before each retry.
    pub retry: Vec<Duration>,
    /// How long one attempt may take.
    pub timeout: Duration,
    /// What happens to an event that is older than one already sent.
    pub stale: Stale,
    /// Which order it keeps.
    pub order: OrderChoice,
    /// Whether an entity's later events wait while an earlier one is retried or has failed.
    pub in_order: bool,
    /// How long an ordered event waits after its receipt, for older ones to come.
    pub settle: Option<Duration>,
    /// How often attempts may start.
    pub rate: Option<Rate>,
    /// How many attempts may run at once.
    pub max_in_flight: Option<u32>,
}

/// What happens to an event that is older than one already sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stale {
    /// It is delivered, marked stale.
    #[default]
    Deliver,
    /// It becomes `superseded`.
    Skip,
}

impl Destination {
    /// A destination that wants everything, with the default settings.
    pub fn new(name: &str, sink: SinkConfig) -> Self {
        Self {
            name: name.into(),
            sink,
            description: None,
            sources: None,
            types: Predicate::default(),
            values: Predicate::default(),
            filter: None,
            transform: None,
            tests: false,
            retry: DEFAULT_RETRY_SECONDS.map(Duration::from_secs).into(),
            timeout: DEFAULT_TIMEOUT,
            stale: Stale::default(),
            order: OrderChoice::default(),
            in_order: false,
            settle: None,
            rate: None,
            max_in_flight: None,
        }
    }

    pub(crate) fn of_drill() -> Self {
        Self { retry: vec![SECOND], ..Self::new(DRILL, SinkConfig::Handler(HandlerConfig::built_in(DRILL))) }
    }

    /// The secrets that its deliveries need.
    pub fn secrets(&self) -> Vec<SecretName> {
        self.sink.secrets(&self.name)
    }
}

const SHARED_KEYS: [&str; 18] = [
    "type",
    "description",
    "enabled",
    "sources",
    "events",
    "where",
    "filter",
    "transform",
    "transform_env",
    "tests",
    "retry",
    "timeout",
    "stale",
    "order",
    "in_order",
    "settle",
    "rate",
    "max_in_flight",
];

/// The keys that every type has.
#[derive(Deserialize)]
#[serde(expecting = "a table such as [destinations.app] with a type")]
pub(crate) struct RawDestination {
    #[serde(rename = "type")]
    kind: Spanned<String>,
    pub enabled: Option<bool>,
    description: Option<String>,
    sources: Option<Spanned<Vec<Spanned<String>>>>,
    events: Option<Spanned<Vec<Pattern>>>,
    #[serde(rename = "where")]
    value_filters: Option<Spanned<toml::Table>>,
    filter: Option<Spanned<String>>,
    transform: Option<Spanned<String>>,
    transform_env: Option<Spanned<BTreeMap<String, String>>>,
    #[serde(default)]
    tests: bool,
    retry: Option<Spanned<Vec<Spanned<Span>>>>,
    timeout: Option<Spanned<Span>>,
    #[serde(default)]
    stale: Stale,
    order: Option<Spanned<toml::Value>>,
    #[serde(default)]
    in_order: bool,
    settle: Option<Spanned<Span>>,
    rate: Option<Rate>,
    max_in_flight: Option<Spanned<i64>>,
}

impl RawDestination {
    pub fn check(
        self,
        name: &str,
        table: &DeTable<'_>,
        sources: &BTreeMap<String, Source>,
        read: ReadFile<'_>,
    ) -> Result<Destination, Mistake> {
        let mut destination = Destination::new(name, SinkConfig::read(&self.kind, table, &SHARED_KEYS)?);
        destination.description = self.description;
        if let Some(wanted) = self.sources {
            let known = |source: Spanned<String>| match sources.get(source.get_ref().trim()) {
                Some(known) => Ok(known.name.clone()),
                None => {
                    Err(Mistake::at(&source, unknown("source", source.get_ref(), sources.keys().map(String::as_str))))
                }
            };
            destination.sources = Some(non_empty("sources", wanted)?.into_iter().map(known).collect::<Result<_, _>>()?);
        }
        if let Some(table) = &self.value_filters {
            destination.values =
                filter::compile_where(table.get_ref().clone()).map_err(|message| Mistake::at(table, message))?;
        }
        if let Some(waits) = self.retry {
            if waits.get_ref().len() > MAX_RETRIES {
                return Err(Mistake::at(&waits, format!("retry may list up to {MAX_RETRIES} waits")));
            }
            let wait = |wait| duration_in("each wait in retry", wait, Duration::ZERO..=30 * DAY);
            destination.retry = waits.get_ref().iter().map(wait).collect::<Result<_, _>>()?;
        }
        if let Some(timeout) = self.timeout {
            destination.timeout = duration_in("timeout", &timeout, SECOND / 10..=60 * SECOND)?;
        }
        let spans = [self.events.as_ref().map(Spanned::span), self.value_filters.as_ref().map(Spanned::span)];
        if let Some(events) = self.events {
            destination.types = filter::compile_events(non_empty("events", events)?);
        }
        destination.check_filters(sources.values()).map_err(|dead| Mistake {
            span: spans[usize::from(dead.is_where)].clone().unwrap_or(self.kind.span()),
            message: dead.message,
        })?;
        destination.filter = self.filter.map(Expression::read).transpose()?.flatten();
        destination.transform = match (&self.transform, self.transform_env) {
            (Some(path), env) => Script::read(path, env.map(Spanned::into_inner).unwrap_or_default(), read)?,
            (None, Some(env)) => return Err(Mistake::at(&env, "transform_env needs a transform")),
            (None, None) => None,
        };
        destination.tests = self.tests;
        destination.stale = self.stale;
        if let Some(value) = &self.order {
            let own = sources.values().filter(|source| destination.takes_source(&source.name));
            destination.order = order::of_destination(value, own)?;
        }
        destination.in_order = self.in_order;
        // With "0s" an environment turns the base's off.
        let settle = self.settle.map(|settle| duration_in("settle", &settle, Duration::ZERO..=15 * MINUTE));
        destination.settle = settle.transpose()?.filter(|settle| !settle.is_zero());
        destination.rate = self.rate;
        destination.max_in_flight = count_in("max_in_flight", self.max_in_flight, 1..=1000)?;
        Ok(destination)
    }
}

fn non_empty<T>(key: &str, list: Spanned<Vec<T>>) -> Result<Vec<T>, Mistake> {
    if list.get_ref().is_empty() {
        return Err(Mistake::at(&list, format!("an empty {key} would match nothing; remove the key to match all")));
    }
    Ok(list.into_inner())
}

//! A source's `retention`: one duration, or one for its ids and a shorter one for its bodies.

use std::time::Duration;

use landfall_providers::Provider;
use serde::Deserialize;
use toml::Spanned;

use crate::error::Mistake;
use crate::values::{DAY, MINUTE, Span, duration_in};

const DEFAULT: Duration = Duration::from_hours(90 * 24);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parts {
    ids: Option<Span>,
    bodies: Option<Span>,
}

/// How long ids are kept, and how long bodies are, if that is less.
pub(crate) fn read(
    value: Option<&Spanned<toml::Value>>,
    provider: &Provider,
) -> Result<(Duration, Option<Duration>), Mistake> {
    let Some(value) = value else { return Ok((DEFAULT, None)) };
    let Parts { ids, bodies } = match value.get_ref().clone() {
        table @ toml::Value::Table(_) => table.try_into().map_err(|error: toml::de::Error| {
            let example = "retention = { ids = \"90d\", bodies = \"7d\" }";
            Mistake::at(value, format!("{}; an example is {example}", error.message()))
        })?,
        one => Parts { ids: Some(Span::try_from(one).map_err(|why| Mistake::at(value, why))?), bodies: None },
    };
    let within = |key, span, range| duration_in(key, &Spanned::new(value.span(), span), range);
    let ids = ids.map_or(Ok(DEFAULT), |ids| within("retention", ids, provider.horizon_days * DAY..=3650 * DAY));
    let ids = ids.map_err(|mut mistake| {
        mistake.message += &format!(": with less, a retry or replay by {} could count as new", provider.name);
        mistake
    })?;
    let bodies = bodies.map(|bodies| within("retention.bodies", bodies, MINUTE..=ids)).transpose()?;
    Ok((ids, bodies.filter(|bodies| *bodies < ids)))
}

//! The filters that commands, pages and the API share, as they are typed.

use landfall_config::filter::Pattern;
use landfall_config::{Source, unknown};
use landfall_core::delivery::{State, cause_id};
use landfall_core::lookup::Field;
use landfall_gateway::ops::Filter;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::audit::mask;
use crate::error::{refuse, require};
use crate::views::When;
use crate::{Error, Result, Session};

/// Which events. Every filter that is given must hold.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// Only this source's.
    pub source: Option<String>,
    /// Only this type: exact, or with a last `*` for any rest.
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>")]
    pub event_type: Option<Pattern>,
    /// Only those with a delivery to this destination. `state` is then that delivery's.
    pub destination: Option<String>,
    /// Only in this state.
    pub state: Option<State>,
    /// Only those with a delivery that fails for this cause, given by its text or its id.
    pub cause: Option<String>,
    /// Only those received since.
    pub since: Option<When>,
    /// Only those received until.
    pub until: Option<When>,
    /// Only those with this value of one of their source's `keys`, as `NAME=VALUE`.
    #[serde(default)]
    pub key: Vec<String>,
    /// Only this entity's.
    pub entity: Option<String>,
    /// Only those that have this value in any key, or as their entity, among the sources with `keys`.
    pub value: Option<String>,
    /// Only the one that was sent with this `webhook-id`.
    pub webhook_id: Option<String>,
    /// Only those whose body has this text, in either case. It reads every body, so add `since`.
    pub search: Option<String>,
}

/// A selection, as the gateway takes it.
pub struct Resolved {
    /// Its filter.
    pub filter: Filter,
    /// Why it may miss events, with what to do about that.
    pub gaps: Vec<String>,
}

/// The name and the value in `NAME=VALUE`.
pub(crate) fn split_key(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    Some((name.trim(), value.trim())).filter(|(name, value)| !name.is_empty() && !value.is_empty())
}

fn has_key(source: &Source, name: &str) -> bool {
    source.keys.as_ref().is_some_and(|keys| keys.by_name.contains_key(name))
}

pub(crate) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Selection {
    /// Its filters in words, with a hash for each value that may be a person's. Empty if it has none.
    pub fn describe(&self) -> String {
        let keys = self.key.iter().filter_map(|key| split_key(key));
        let keys = keys.map(|(name, value)| ("key", Some(format!("{name}={}", mask(value)))));
        let masked = [("entity", &self.entity), ("value", &self.value), ("search", &self.search)];
        let plain = [
            ("source", self.source.clone()),
            ("type", self.event_type.clone().map(String::from)),
            ("destination", self.destination.clone()),
            ("state", self.state.map(|state| state.name().into())),
            ("cause", self.cause_id()),
            ("since", self.since.map(|time| time.0.to_string())),
            ("until", self.until.map(|time| time.0.to_string())),
            ("webhook-id", self.webhook_id.clone()),
        ];
        let all = plain.into_iter().chain(keys).chain(masked.map(|(name, value)| (name, value.as_deref().map(mask))));
        all.filter_map(|(name, value)| Some(format!("{name} {}", value?))).collect::<Vec<_>>().join(", ")
    }

    fn cause_id(&self) -> Option<String> {
        self.cause.as_deref().map(str::trim).map(|cause| if is_hex(cause, 8) { cause.into() } else { cause_id(cause) })
    }

    /// Fails if it names a key that no source has.
    pub async fn resolve(&self, session: &Session) -> Result<Resolved> {
        if self.search.is_some() && !session.actor.sees_bodies {
            return Err(Error::Forbidden("bodies are hidden from viewers, and so cannot be searched".into()));
        }
        let texts =
            [&self.source, &self.destination, &self.cause, &self.entity, &self.value, &self.webhook_id, &self.search];
        // An unset variable in a script must not widen an erase to every event.
        require!(texts.into_iter().flatten().all(|text| !text.trim().is_empty()), "a filter is empty; leave it out");
        let is_asked = |source: &&Source| self.source.as_ref().is_none_or(|name| *name == source.name);
        let all = session.config.sources.values().chain(session.config.disabled.sources.values());
        let sources: Vec<_> = all.filter(is_asked).collect();

        let mut wanted = Vec::new();
        for key in &self.key {
            let Some((name, value)) = split_key(key) else {
                refuse!("write a key as NAME=VALUE, such as customer=cus_1")
            };
            let having: Vec<_> = sources.iter().copied().filter(|source| has_key(source, name)).collect();
            require!(!having.is_empty(), "{}", no_such_key(name, &sources));
            wanted.push((Field::Key(name.into()), value, having));
        }
        let others =
            [(Field::Indexed, &self.value), (Field::Entity, &self.entity), (Field::WebhookId, &self.webhook_id)];
        wanted.extend(
            others.into_iter().filter_map(|(field, value)| Some((field, value.as_deref()?.trim(), sources.clone()))),
        );

        let mut filter = Filter {
            source: self.source.clone(),
            event_type: self.event_type.clone(),
            destination: self.destination.clone(),
            state: self.state,
            cause: self.cause_id(),
            since: self.since.map(|time| time.0),
            until: self.until.map(|time| time.0),
            text: self.search.clone(),
            ..Filter::default()
        };
        let mut gaps = Vec::new();
        for (field, value, sources) in &wanted {
            let (lookup, unread) = session.ops.lookup(field.clone(), value, sources).await;
            filter.lookups.push(lookup);
            gaps.extend(unread.iter().filter(|_| !is_hex(value, 32)).map(|name| {
                format!("{name} keeps a redacted value as a hash, whose key cannot be read from here; give the hash that one of its events shows, or use the command line")
            }));
        }
        let indexed = filter.indexed_lookup(&session.config).map(|lookup| &lookup.field);
        let relied_on = wanted.iter().filter(|(field, ..)| Some(field) == indexed || matches!(field, Field::Key(_)));
        for source in relied_on.flat_map(|(.., sources)| sources) {
            if !session.ops.is_indexed(source).await? {
                let index = session.command(&format!("events index --source {}", source.name));
                gaps.push(format!(
                    "{}'s events from before its keys were set are not indexed; run: {index}",
                    source.name
                ));
            }
        }
        gaps.sort();
        gaps.dedup();
        Ok(Resolved { filter, gaps })
    }
}

fn no_such_key(name: &str, sources: &[&Source]) -> String {
    let mut known: Vec<_> = sources.iter().flat_map(|it| &it.keys).flat_map(|keys| keys.by_name.keys()).collect();
    known.sort();
    known.dedup();
    if !known.is_empty() {
        return unknown("key", name, known.into_iter().map(String::as_str));
    }
    let suggested =
        sources.iter().find_map(|it| Some(format!("[sources.{}]: {}", it.name, it.provider.suggested_keys()?)));
    let example = suggested.unwrap_or(format!("the source: keys = {{ {name} = \"data.{name}\" }}"));
    format!("there is no key {name:?}, since no source that is asked has keys. Add them to {example}")
}

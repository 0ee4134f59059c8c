//! The filters of the events page, which live in its URL.

use std::str::FromStr;

use anyhow::Result;
use landfall_admin::Error;
use landfall_admin::activity::Range;
use landfall_admin::selection::Selection;
use landfall_admin::views::When;
use landfall_core::delivery::State;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use crate::html::{date, text};

/// A search reads every body in its range, so it has one unless it is given another.
const SEARCH_RANGE: &str = "24h";

/// Each value as it was typed. An empty one is not set.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    pub source: String,
    #[serde(rename = "type")]
    pub event_type: String,
    pub destination: String,
    pub state: String,
    pub cause: String,
    pub since: String,
    pub until: String,
    pub q: String,
    pub key: String,
    pub entity: String,
    pub value: String,
    pub webhook_id: String,
    /// What was typed into the search box.
    pub id: String,
    /// Where a later page starts.
    pub from: String,
    /// Whether a replay takes finished deliveries too.
    pub force: String,
    /// When the count of a change to many events was shown.
    pub counted: String,
    /// That count, if it was whole.
    pub total: String,
}

fn given(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !value.is_empty())
}

/// The value of the field called `label`, if it is set.
pub fn parse<T: FromStr<Err: ToString>>(label: &str, value: &str) -> Result<Option<T>, Error> {
    given(value)
        .map(str::parse)
        .transpose()
        .map_err(|error: T::Err| Error::Refused(format!("{label}: {}", error.to_string())))
}

impl Query {
    pub fn with_search_range(mut self) -> Self {
        if given(&self.q).is_some() && given(&self.since).is_none() && given(&self.until).is_none() {
            self.since = SEARCH_RANGE.into();
        }
        self
    }

    /// The same, looking for what `found` does in place of what was typed into the search box.
    pub fn with_found(self, found: Selection) -> Self {
        let [entity, value, webhook_id] = [found.entity, found.value, found.webhook_id].map(Option::unwrap_or_default);
        Self { id: String::new(), key: found.key.concat(), entity, value, webhook_id, ..self }
    }

    /// The value that it looks up, if it does.
    pub fn looked_up(&self) -> Option<&str> {
        [&self.key, &self.entity, &self.value, &self.webhook_id].into_iter().find_map(|value| given(value))
    }

    /// The names and values that are set.
    pub fn pairs(&self) -> Vec<(String, String)> {
        let all = serde_json::to_value(self).unwrap_or_default();
        let pairs = all.as_object().into_iter().flatten();
        pairs.filter_map(|(name, value)| Some((name.clone(), given(value.as_str()?)?.into()))).collect()
    }

    pub fn url(&self, path: &str) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(self.pairs()).finish();
        if query.is_empty() { path.into() } else { format!("{path}?{query}") }
    }

    pub fn selection(&self) -> Result<Selection> {
        let owned = |value| given(value).map(String::from);
        let state = |name| State::ALL.into_iter().find(|state| state.name() == name);
        let unknown = || Error::Refused("State: there is no such state".into());
        Ok(Selection {
            source: owned(&self.source),
            event_type: parse("Type", &self.event_type)?,
            destination: owned(&self.destination),
            state: given(&self.state).map(|name| state(name).ok_or_else(unknown)).transpose()?,
            cause: owned(&self.cause),
            since: parse("Since", &self.since)?,
            until: parse("Until", &self.until)?,
            key: owned(&self.key).into_iter().collect(),
            entity: owned(&self.entity),
            value: owned(&self.value),
            webhook_id: owned(&self.webhook_id),
            search: owned(&self.q),
        })
    }

    /// Each of its filters, in words.
    pub fn chips(&self) -> Vec<Markup> {
        let labels = [
            ("source", &self.source),
            ("type", &self.event_type),
            ("destination", &self.destination),
            ("state", &self.state),
            ("cause", &self.cause),
            ("key", &self.key),
            ("entity", &self.entity),
            ("key or entity", &self.value),
            ("webhook-id", &self.webhook_id),
            ("body contains", &self.q),
        ];
        let chip = |label: &str, value: Markup| html! { span.chip { (label) " " b { (value) } } };
        let texts = labels.into_iter().filter_map(|(label, value)| Some(chip(label, html! { (text(given(value)?)) })));
        let time =
            |(label, value): (_, &String)| Some(chip(label, html! { (date(value.parse::<When>().ok()?.0)) " UTC" }));
        texts
            .chain([("received since", &self.since), ("received until", &self.until)].into_iter().filter_map(time))
            .collect()
    }
}

/// The range that a page's charts or counts are for.
#[derive(Deserialize)]
pub struct Chosen {
    range: Option<String>,
}

impl Chosen {
    /// Local work is minutes old, and a stack's is days.
    pub fn or_usual(&self, is_stack: bool) -> Range {
        let named = Range::ALL.into_iter().find(|range| Some(range.name()) == self.range.as_deref());
        named.unwrap_or(if is_stack { Range::Day } else { Range::Hour })
    }
}

/// The links to the page at `path` for each range.
pub fn range_switch(path: &str, chosen: Range) -> Markup {
    html! { nav.switch.push aria-label="Time range" { @for range in Range::ALL {
        a href={(path) "?range=" (range.name())} aria-current=[(range == chosen).then_some("true")] { (range.name()) }
    } } }
}

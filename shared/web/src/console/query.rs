//! The filters of the events page, which live in its URL.

use anyhow::Result;
use landfall_admin::Error;
use landfall_admin::events::parse_time;
use landfall_core::Time;
use landfall_core::delivery::State;
use landfall_gateway::ops::Filter;
use serde::{Deserialize, Serialize};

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
    pub since: String,
    pub until: String,
    pub q: String,
    pub entity: String,
    pub id: String,
    /// Where a later page starts.
    pub from: String,
    /// Whether a replay takes finished deliveries too.
    pub force: String,
    /// When a replay's count was shown.
    pub counted: String,
}

fn given(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !value.is_empty())
}

impl Query {
    pub fn with_search_range(mut self) -> Self {
        if given(&self.q).is_some() && given(&self.since).is_none() && given(&self.until).is_none() {
            self.since = SEARCH_RANGE.into();
        }
        self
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

    pub fn filter(&self) -> Result<Filter> {
        let invalid = |label: &str, problem: String| Error::Refused(format!("{label}: {problem}"));
        let instant =
            |label, value| given(value).map(parse_time).transpose().map_err(|error| invalid(label, error.to_string()));
        let state = |name| State::ALL.into_iter().find(|state| state.name() == name).ok_or("there is no such state");
        let (until, from): (Option<Time>, _) = (instant("Until", &self.until)?, instant("The page", &self.from)?);
        Ok(Filter {
            source: given(&self.source).map(Into::into),
            event_type: given(&self.event_type).map(str::parse).transpose().map_err(|error| invalid("Type", error))?,
            destination: given(&self.destination).map(Into::into),
            state: given(&self.state).map(state).transpose().map_err(|error| invalid("State", error.into()))?,
            since: instant("Since", &self.since)?,
            until: until.into_iter().chain(from).min(),
            entity: given(&self.entity).map(Into::into),
            text: given(&self.q).map(Into::into),
        })
    }
}

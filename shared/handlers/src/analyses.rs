//! The state of each CleverSearch analysis.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::types::TransactWriteItem;
use jiff::Timestamp;
use landfall_gateway::sinks::{Handler, Incoming};
use serde::{Deserialize, Serialize};

use crate::payloads::{CleverSearch, Payload};
use crate::rows::{self, Row};

/// The handler's name in `landfall.toml`.
pub const NAME: &str = "cleversearch-analyses";

/// Keeps an [`Analysis`] for each analysis and type of event, so that an older event can still give the URL.
pub struct CleverSearchAnalyses;

/// An analysis, as of one event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    /// The source that reports it.
    pub source: String,
    /// CleverSearch's id.
    pub analysis_id: String,
    /// The event's type.
    pub state: String,
    /// The page that was analysed.
    pub url: Option<String>,
    /// When the event happened.
    pub updated_at: Timestamp,
}

impl Row for Analysis {
    const KIND: &str = "analyses";

    fn key(&self) -> Vec<&str> {
        vec![&self.analysis_id, &self.state]
    }

    fn time(&self) -> Timestamp {
        self.updated_at
    }
}

#[async_trait]
impl Handler for CleverSearchAnalyses {
    async fn handle(&self, incoming: &Incoming<'_>) -> Result<Vec<TransactWriteItem>> {
        if incoming.event.provider != "cleversearch" {
            return Ok(Vec::new());
        }
        let event = CleverSearch::parse(incoming.body)?;
        let text = |name: &str| event.data[name].as_str().map(String::from);
        // The contract promises an analysis only in analysis.completed.
        let Some(analysis_id) = text("analysis_id") else { return Ok(Vec::new()) };
        let (source, url) = (incoming.event.source.clone(), text("url"));
        let updated_at = rows::credible_time(incoming, event.created_at)?;
        let analysis = Analysis { source, analysis_id, state: event.event_type, url, updated_at };
        rows::keep_newest(incoming, analysis).await
    }
}

/// Each analysis as of its newest event, with the newest URL that any gave.
pub async fn read(dynamodb: &Client, table: &str) -> Result<Vec<Analysis>> {
    let mut steps = Vec::new();
    rows::read(dynamodb, table, |step: Analysis| steps.push(step)).await?;
    steps.sort_by(|a, b| (a.updated_at, &a.state).cmp(&(b.updated_at, &b.state)));
    let mut analyses = BTreeMap::<_, Analysis>::new();
    for step in steps {
        let key = (step.analysis_id.clone(), step.source.clone());
        let earlier_url = analyses.remove(&key).and_then(|earlier| earlier.url);
        analyses.insert(key, Analysis { url: step.url.or(earlier_url), ..step });
    }
    Ok(analyses.into_values().collect())
}

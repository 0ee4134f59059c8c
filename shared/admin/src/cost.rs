//! A month's estimated bill.

use std::time::Duration;

use landfall_config::cost::{Load, Standing, Usage};
use landfall_config::{Config, unknown};
use landfall_deploy::plan::Architecture;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::require;
use crate::{Error, Result};

/// What the owner expects in a month.
pub struct Traffic {
    /// How many events.
    pub events: u64,
    /// The source that gets them all. With none, they are spread evenly.
    pub source: Option<String>,
    /// A body's size in bytes.
    pub size: usize,
    /// How many a processor gets at once.
    pub batch: u32,
    /// How long a destination takes.
    pub answer_time: Duration,
}

/// A month's cost in dollars, as `cost` gives it.
#[derive(Serialize, JsonSchema)]
pub struct CostRow {
    /// What the functions run on.
    pub architecture: &'static str,
    /// What the events use, by service.
    pub events: Vec<CostPart>,
    /// What the stack costs beside them.
    pub stack: Vec<CostPart>,
    /// What the events use, for a million.
    pub per_million: f64,
    /// What keeping them costs, once as many expire as come.
    pub storage: f64,
    /// All of it.
    pub total: f64,
}

/// One line of it.
#[derive(Serialize, JsonSchema)]
pub struct CostPart {
    /// What it is for.
    pub name: &'static str,
    /// How many there are, if they are priced by the piece.
    pub count: Option<usize>,
    /// Dollars.
    pub dollars: f64,
}

/// What `traffic` would cost on the stack of `config`.
pub fn estimate(config: &Config, traffic: &Traffic) -> Result<CostRow> {
    let mut sources = Vec::from_iter(config.sources.values());
    if let Some(name) = &traffic.source {
        let missing = || Error::NotFound(unknown("source", name, config.sources.keys().map(String::as_str)));
        sources = vec![config.sources.get(name).ok_or_else(missing)?];
    }
    require!(!sources.is_empty(), "the configuration has no enabled source, so it would have no stack");
    let (load, mut each) =
        (Load { size: traffic.size, batch: traffic.batch, answer_time: traffic.answer_time }, Usage::default());
    for source in &sources {
        let (name, most) = (&source.name, source.max_body);
        require!(load.size <= most, "{name} refuses a body of over {most} bytes, which is its max_body");
        each = each + load.usage(config, source) * (sources.len() as f64).recip();
    }
    let architecture: Architecture = config.stack.architecture.unwrap_or_default();
    let bill = (each * traffic.events as f64).bill(architecture);
    let services = bill.services.into_iter().filter(|(_, dollars)| *dollars > 0.0);
    let standing = Standing::all(config, architecture, traffic.events);
    Ok(CostRow {
        architecture: architecture.name(),
        events: services.map(|(name, dollars)| CostPart { name, count: None, dollars }).collect(),
        per_million: (each * 1e6).bill(architecture).total(),
        storage: bill.storage,
        total: bill.total() + bill.storage + standing.iter().map(|part| part.dollars).sum::<f64>(),
        stack: standing
            .into_iter()
            .map(|Standing { name, count, dollars }| CostPart { name, count, dollars })
            .collect(),
    })
}

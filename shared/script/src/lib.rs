//! Runs destinations' filters, which are CEL, and their transforms, which are JavaScript. Ingest does not link it.

mod documents;
mod filter;
mod runs;
mod transform;

use std::sync::Arc;

use landfall_config::{Config, Destination, ScriptError};
use landfall_gateway::scripts::Scripts;

pub use runs::has_abandoned_a_run;
use runs::{Runs, Turn};

/// The filters and transforms of `config`. Each is compiled when it is first used, and fails there if it is wrong.
pub fn load(config: &Config) -> Arc<Scripts> {
    // Only one runs at a time, so that none has its second or its memory cut by another.
    let (turn, mut scripts) = (Turn::default(), Scripts::default());
    let runs = || Runs::new(turn.clone());
    for (name, destination) in &config.destinations {
        if let Some(expression) = &destination.filter {
            scripts.filters.insert(name.clone(), Arc::new(filter::CelFilter::new(&expression.text, runs())));
        }
        if let Some(script) = &destination.transform {
            scripts.transforms.insert(name.clone(), Arc::new(transform::JsTransform::new(name, script, runs())));
        }
    }
    scripts.into()
}

/// Fails if `destination`'s filter or transform cannot run, or if the filter reads what no event of its sources has.
pub fn check(config: &Config, destination: &Destination) -> Result<(), ScriptError> {
    if let Some(expression) = &destination.filter {
        let sources: Vec<_> = config.sources.values().filter(|source| destination.takes_source(&source.name)).collect();
        filter::check(&expression.text, &sources)?;
    }
    destination.transform.as_ref().map_or(Ok(()), |script| transform::check(script).map_err(ScriptError::Transform))
}

//! A destination's `filter`.

mod budget;
mod compile;
mod evaluate;
mod functions;
mod optional;
mod projection;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use bytes::Bytes;
use landfall_config::{ScriptError, Source};
use landfall_core::event::Event;
use landfall_core::label::shorten;
use landfall_gateway::scripts::{Filter, Verdict};
use landfall_providers::Selector;
use serde_json::value::RawValue;

use crate::runs::Runs;
use compile::{Compiled, Problem, Read, compile};
use evaluate::{document, evaluate};

/// With no loop and no pattern, a filter on a body up to this size takes less time than a thread takes to start.
const SMALL_BODY: usize = 64 * 1024;
const MOST_SHOWN: usize = 200;

pub struct CelFilter {
    text: String,
    compiled: OnceLock<Result<Arc<Compiled>, Problem>>,
    runs: Runs,
}

impl CelFilter {
    pub fn new(text: &str, runs: Runs) -> Self {
        Self { text: text.into(), compiled: OnceLock::new(), runs }
    }

    fn compiled(&self) -> Result<&Arc<Compiled>, &Problem> {
        self.compiled.get_or_init(|| compile(&self.text).map(Arc::new)).as_ref()
    }
}

#[async_trait]
impl Filter for CelFilter {
    fn reads_body(&self) -> bool {
        self.compiled().is_ok_and(|compiled| compiled.wanted.contains_key("body"))
    }

    async fn judge(&self, event: &Event, body: &Bytes) -> Verdict {
        let compiled = match self.compiled() {
            Ok(compiled) if !compiled.may_be_slow && body.len() <= SMALL_BODY => {
                return evaluate(compiled, event, body);
            }
            Ok(compiled) => compiled.clone(),
            Err(problem) => return Verdict::Error(problem.message.clone()),
        };
        let (own_event, body) = (event.clone(), body.clone());
        self.runs.run(event, move || (evaluate(&compiled, &own_event, &body), ())).await.unwrap_or_else(Verdict::Error)
    }

    fn values(&self, event: &Event, body: &[u8]) -> Vec<(String, Option<String>)> {
        let value = |Read { steps, .. }: &Read| {
            let whole = document(&steps[0], event, body);
            let descend = |outer: &str, step: &String| {
                Some(serde_json::from_str::<HashMap<String, &RawValue>>(outer).ok()?.get(step)?.get().to_owned())
            };
            let text = steps[1..].iter().try_fold(whole.into_owned(), |outer, step| descend(&outer, step))?;
            Some(if text.len() > MOST_SHOWN { format!("{}…", shorten(&text, MOST_SHOWN)) } else { text })
        };
        self.compiled()
            .iter()
            .flat_map(|compiled| &compiled.reads)
            .map(|read| (read.to_string(), value(read)))
            .collect()
    }
}

/// Fails if `text` is no filter, or reads what no event of any of `sources` has.
pub fn check(text: &str, sources: &[&Source]) -> Result<(), ScriptError> {
    let located = |Problem { line, message }| ScriptError::Filter { line, message };
    for read in &compile(text).map_err(located)?.reads {
        let reasons: Option<Vec<_>> = sources.iter().map(|source| never_found(read, source)).collect();
        if let Some(reason) = reasons.and_then(|reasons| reasons.into_iter().next()) {
            return Err(ScriptError::Filter {
                line: read.line,
                message: format!("{read} can match no event: {reason}"),
            });
        }
    }
    Ok(())
}

fn never_found(read: &Read, source: &Source) -> Option<String> {
    let steps: Vec<_> = read.steps.iter().map(String::as_str).collect();
    match steps[..] {
        ["headers", name, ..] => {
            format!("header:{name}").parse().and_then(|it: Selector| it.check(&source.provider)).err()
        }
        ["body", ref path @ ..] => {
            // Whether it is there still shows, unless it is inside a redacted value.
            let hidden = &path[..path.len().saturating_sub(read.is_presence.into())];
            source.redact.hides(hidden).then(|| "it is redacted before any filter sees it".into())
        }
        _ => None,
    }
}

//! `landfall check`: what routes where, and the settings that have no effect.

use anyhow::Result;
use landfall_admin::project::{warnings, warnings_of_events};
use landfall_config::{Config, Warning};
use landfall_core::printable::count;
use landfall_providers::{Matcher, Term};
use serde_json::json;

use crate::home;
use crate::options::Options;
use crate::output::{json_line, note, report, say, warn};

pub async fn run(options: &Options) -> Result<()> {
    options.refuse_stack("check")?;
    let project = options.project_to_run()?;
    let config = project.environment(options.env.as_deref())?;
    let environment = options.environment();
    let file = (!options.is_demo()).then(|| options.config_path().display().to_string());
    let what = file.as_deref().unwrap_or("The demo configuration");
    let heading = json!({"kind": "configuration", "file": file, "environment": environment});
    report(options.json, &heading, &format!("{what}, in the environment {environment}\n"))?;
    print_sources(&config, options.json)?;
    print_destinations(&config, options.json)?;

    let mut warnings = warnings(&project, &config);
    // The file is valid or not whatever the state of the data.
    match of_local_events(options).await {
        Ok(more) => warnings.extend(more),
        Err(error) => note(&format!("note: the local events were not looked at: {error:#}")),
    }
    if options.json {
        let row = |Warning { subject, message }| json!({"kind": "warning", "subject": subject, "message": message});
        return Ok(warnings.into_iter().try_for_each(|warning| json_line(&row(warning)))?);
    }
    warn(&warnings);
    Ok(say(&format!("It is valid, with {}.", count(warnings.len(), "warning", "warnings")))?)
}

async fn of_local_events(options: &Options) -> Result<Vec<Warning>> {
    if !options.data_path().exists() {
        return Ok(Vec::new());
    }
    Ok(warnings_of_events(&home::open(options).await?).await?)
}

fn print_sources(config: &Config, json: bool) -> Result<()> {
    for (name, source) in config.sources.iter().chain(&config.disabled.sources) {
        let (provider, is_enabled) = (source.provider.name, config.sources.contains_key(name));
        let routes: Vec<_> = config.destinations_of(source).filter(|_| is_enabled).collect();
        let mut text = format!("source {name} ({provider})");
        let redacted: Vec<_> = source.redact.0.iter().map(ToString::to_string).collect();
        text.extend((is_enabled && !redacted.is_empty()).then(|| format!(", without {}", redacted.join(", "))));
        let keys: Vec<_> = source.keys.iter().flat_map(|keys| keys.by_name.keys().cloned()).collect();
        text.extend((is_enabled && !keys.is_empty()).then(|| format!(", found by {}", keys.join(", "))));
        let allowed = source.allow_from.as_ref().map(|it| Vec::from_iter(it.0.iter().map(ToString::to_string)));
        text.extend(allowed.as_ref().filter(|_| is_enabled).map(|all| format!(", only from {}", all.join(", "))));
        for to in &routes {
            text += &format!("\n  → {}: {}", to.name, to.describe_filters());
            text.extend(to.describe_order(source).map(|order| format!("\n      {order}")));
        }
        text.extend(routes.is_empty().then_some(if is_enabled { "\n  routes nowhere" } else { " is disabled" }));
        let names: Vec<_> = routes.iter().map(|to| &to.name).collect();
        let order = source.provider.order.as_ref().map(ToString::to_string);
        let row = json!({"kind": "source", "name": name, "provider": provider, "enabled": is_enabled, "destinations": names, "redact": redacted, "order": order, "keys": keys, "allow_from": allowed});
        report(json, &row, &text)?;
    }
    Ok(if json { Ok(()) } else { say("") }?)
}

fn print_destinations(config: &Config, json: bool) -> Result<()> {
    for (name, destination) in config.destinations.iter().chain(&config.disabled.destinations) {
        let (sink, is_enabled) = (&destination.sink, config.destinations.contains_key(name));
        let sources: Vec<_> = config.sources_of(destination).filter(|_| is_enabled).map(|from| &from.name).collect();
        let events: Vec<_> = destination.patterns().iter().map(ToString::to_string).collect();
        let written = |term: &Term<_>| json!(term.any_of.iter().map(Matcher::written).collect::<Vec<_>>());
        let filters = destination.values.terms.iter().map(|term| (term.subject.to_string(), written(term)));
        let row = json!({
            "kind": "destination",
            "name": name,
            "enabled": is_enabled,
            "type": sink.kind(),
            "target": sink.target(),
            "sources": sources,
            "events": if events.is_empty() { vec!["*".into()] } else { events },
            "where": filters.collect::<serde_json::Map<_, _>>(),
            "filter": destination.filter.as_ref().map(|filter| &filter.text),
            "transform": destination.transform.as_ref().map(|script| &script.path),
            "auth": sink.http().and_then(|http| http.auth.as_ref()).map(|auth| auth.kind()),
            "commits": sink.commits_writes(),
            "in_order": destination.in_order,
            "settle_seconds": destination.settle.map(|settle| settle.as_secs_f64()),
        });
        let state = if is_enabled { format!(": {} {}", sink.kind(), sink.target()) } else { " is disabled".into() };
        report(json, &row, &format!("destination {name}{state}"))?;
    }
    Ok(if json { Ok(()) } else { say("") }?)
}

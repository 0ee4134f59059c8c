//! What `dev` says when it starts, and after an edit.

use std::net::SocketAddr;

use anyhow::Result;
use landfall_admin::Session;
use landfall_admin::project::warnings;
use landfall_admin::secrets::overriding_variables;
use landfall_config::Warning;
use landfall_config::sink::{LambdaConfig, SinkConfig, table_name};
use landfall_core::address;
use landfall_local::Folder;
use serde_json::json;

use crate::output::{Table, json_line, note, say, warn};

pub fn print(
    session: &Session,
    address: SocketAddr,
    folder: &Folder,
    console: Option<String>,
    json: bool,
) -> Result<()> {
    let (config, environment) = (&session.config, session.home.environment());
    let url = format!("http://{address}");
    if json {
        json_line(&json!({"message": "listening", "url": url, "environment": environment, "console": console}))?;
    } else {
        let data = folder.path.display();
        say(&format!("Landfall is listening on {url}, as the environment {environment}, with its data in {data}\n"))?;
    }
    note_shared_secrets(session);
    warn(&all_warnings(session));
    let mut routes = Table::new(json, ["SOURCE", "PROVIDER", "URL"]);
    for (name, source) in &config.sources {
        let (provider, url) = (source.provider.name, format!("{url}/webhooks/{name}"));
        routes.row(
            &json!({"message": "route", "source": name, "provider": provider, "url": url}),
            [name, provider, &url],
        )?;
    }
    routes.flush()?;
    if json {
        return Ok(());
    }
    say("")?;
    for (name, destination) in &config.destinations {
        let target = match &destination.sink {
            sink @ (SinkConfig::Http(_) | SinkConfig::Handler(_)) => sink.target(),
            SinkConfig::Lambda(LambdaConfig { local_url: Some(url), .. }) => address::redact(url),
            _ => format!("outbox/{name}.jsonl in the data folder"),
        };
        say(&format!("Delivering to {name}: {} {target}", destination.sink.kind()))?;
    }
    say(&match console {
        Some(link) => format!("The console is at {link}"),
        None => format!("The console is not served on this address. For one, run: {}", session.command("console")),
    })?;
    Ok(say(&match config.sources.keys().next() {
        Some(source) => format!("Try it with: {}\n", session.command(&format!("send {source}"))),
        None => format!("There is no source yet. Add one with: {}\n", session.command("add <provider>")),
    })?)
}

/// Logs that `session` has taken the place of `before`, with the routes and the warnings that are new.
pub fn reloaded(before: &Session, session: &Session, address: SocketAddr) {
    tracing::info!(file = session.home.config_path().display().to_string(), "reloaded");
    for source in session.config.sources.keys().filter(|name| !before.config.sources.contains_key(*name)) {
        tracing::info!(source, url = format!("http://{address}/webhooks/{source}"), "route");
    }
    let known = all_warnings(before);
    warn(&Vec::from_iter(all_warnings(session).into_iter().filter(|warning| !known.contains(warning))));
}

/// The configuration's, and those for writes that have nowhere to go on this machine.
fn all_warnings(session: &Session) -> Vec<Warning> {
    let (config, mut all) = (&session.config, warnings(&session.project, &session.config));
    let is_created = |table| {
        config.destinations.values().filter_map(|it| it.sink.commit()).any(|it| it.local_keys.contains_key(table))
    };
    for (name, destination) in &config.destinations {
        let Some(commit) = destination.sink.commit() else { continue };
        let messages = match &destination.sink {
            SinkConfig::Lambda(LambdaConfig { local_url: None, .. }) => vec!["with no local_url, nothing is committed here".into()],
            _ => Vec::from_iter(commit.tables.iter().map(|it| table_name(it)).filter(|it| !is_created(*it)).map(|table| {
                format!("for the table {table} to exist here, add local_keys = {{ {table} = [\"its partition key\", \"any sort key\"] }}")
            })),
        };
        all.extend(messages.into_iter().map(|message| Warning { subject: format!("destinations.{name}"), message }));
    }
    all
}

/// A variable belongs to the shell, and so may have been set for another environment.
fn note_shared_secrets(session: &Session) {
    let variables = overriding_variables(session);
    if !variables.is_empty() && session.project.environments().len() > 1 {
        let (environment, variables) = (session.home.environment(), variables.join(", "));
        note(&format!("note: these variables are set, and win over the secrets of {environment}: {variables}"));
    }
}

//! What `dev` says when it starts.

use std::net::SocketAddr;

use anyhow::Result;
use landfall_admin::Session;
use landfall_admin::project::warnings;
use landfall_admin::secrets::overriding_variables;
use landfall_config::sink::SinkConfig;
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
    warn(&warnings(&session.project, config));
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

/// A variable belongs to the shell, and so may have been set for another environment.
fn note_shared_secrets(session: &Session) {
    let variables = overriding_variables(session);
    if !variables.is_empty() && session.project.environments().len() > 1 {
        let (environment, variables) = (session.home.environment(), variables.join(", "));
        note(&format!("note: these variables are set, and win over the secrets of {environment}: {variables}"));
    }
}

//! `landfall store`: the local data behind the few AWS calls that the functions make.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use landfall_admin::Session;
use landfall_aws::stack::sam_environment;
use landfall_config::Config;
use landfall_core::address;
use landfall_core::printable::quoted;
use landfall_deploy::plan::logical_id;
use landfall_local::endpoint::{self, Endpoint};
use landfall_local::{Folder, TABLE_NAME, private};
use landfall_providers::Secret;
use landfall_web::auth::Token;
use landfall_web::server;
use serde_json::{Value, json};

use crate::home;
use crate::options::Options;
use crate::output::{note, report};

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on: loopback, or on Linux Docker's bridge
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8788")]
    listen: String,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("store")?;
    refuse_public(&args.listen).await?;
    let session = home::open(options).await?;
    let (config, folder) = (Config::clone(&session.config), &Folder::open(&options.data_path(), &session.config)?);
    // This creates the handlers' tables.
    folder.sinks(&folder.services(config)?, options.app.handlers()).await?;
    let listener = server::listen(&args.listen).await?;
    let (address, token) = (listener.local_addr()?, Token::generate()?);
    let file = write_variables(&session, folder, address, &token)?;

    let (url, commands) = (format!("http://{address}"), invocations(options, &session, &file));
    let text = format!("Serving {} at {url}. Invoke a function with:\n{}", folder.path.display(), commands.join("\n"));
    report(options.json, &json!({"url": url, "env_vars": file, "commands": commands}), &text)?;
    if cfg!(target_os = "linux") && address.ip().is_loopback() {
        let on_bridge = session.command(&format!("store --listen 172.17.0.1:{}", address.port()));
        note(&format!("note: only Docker Desktop's containers reach loopback. Otherwise use the bridge: {on_bridge}"));
    }
    let json = options.json;
    let on_message = Box::new(move |operation: &str, request: &Value| {
        let text = format!("{operation} (not passed on): {request}");
        Ok(report(json, &json!({"operation": operation, "request": request}), &text)?)
    });
    let (secrets, token) = (session.config.secrets(), Secret::new(token.expose()));
    server::serve(listener, endpoint::router(Endpoint { folder: folder.clone(), secrets, token, on_message })).await
}

/// Nothing is encrypted, so the token and the secrets must not cross the internet.
async fn refuse_public(address: &str) -> Result<()> {
    // What is wrong with any other address is said when it is listened on.
    let mut found = tokio::net::lookup_host(address).await.into_iter().flatten().map(|found| found.ip().to_canonical());
    ensure!(
        !found.any(|ip| ip.is_unspecified() || address::is_public(ip)),
        "{address} is open to other machines; give --listen loopback or Docker's bridge, as in 172.17.0.1:8788"
    );
    Ok(())
}

/// Writes the functions' variables for `sam local invoke`: those of `events/env.json`, and the way to this store.
fn write_variables(session: &Session, folder: &Folder, address: SocketAddr, token: &Token) -> Result<PathBuf> {
    let own = session.home.config_path().with_file_name("events").join("env.json");
    let read = || anyhow::Ok(serde_json::from_str(std::fs::read_to_string(&own)?.trim_start_matches('\u{feff}'))?);
    let mut sections: BTreeMap<String, BTreeMap<String, Value>> = match own.exists() {
        true => read().with_context(|| format!("cannot read {} as variables for SAM", own.display()))?,
        false => BTreeMap::new(),
    };
    let host = match address.ip().is_loopback() {
        true => format!("host.docker.internal:{}", address.port()),
        false => address.to_string(),
    };
    // The SDK puts an endpoint's path in front of every request's, and for S3 adds no slash to it.
    let endpoint = format!("http://{host}/{}/", token.expose());
    sections.entry("Parameters".into()).or_default();
    // A function's own section wins over the common one.
    for variables in sections.values_mut() {
        variables.insert("LANDFALL_LOCAL_ENDPOINT".into(), endpoint.as_str().into());
        variables.insert("LANDFALL_TABLE".into(), TABLE_NAME.into());
        variables.insert("LANDFALL_ENV".into(), session.home.environment().into());
    }
    let file = folder.path.join("sam-env.json");
    private::replace(&file, format!("{:#}\n", json!(sections)).as_bytes())?;
    Ok(file)
}

/// The commands that run each function on its sample event.
fn invocations(options: &Options, session: &Session, variables: &Path) -> Vec<String> {
    let flags =
        format!("-n {}{}", quoted(&variables.display().to_string()), sam_environment(session.home.environment()));
    let change = options.change_to_project().map(|change| format!("{change} && ")).unwrap_or_default();
    let invoke =
        |function: &str, event: &str| format!("{change}sam local invoke {function} -e events/{event}.json {flags}");
    let ingest = |name: &String| invoke(&logical_id("Source", name, "Function"), name);
    session.config.sources.keys().map(ingest).chain([invoke("ProcessorFunction", "sqs")]).collect()
}

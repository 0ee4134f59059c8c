//! `landfall dev`: ingest, processor and sweeper in one process.

mod run_file;
mod server;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use landfall_config::{Config, Target};
use landfall_local::Folder;
use serde_json::json;
use tokio::net::TcpListener;

pub use run_file::{FORWARD, RunFile, forward_url, is_running};

use crate::output::{Table, json_line, say};
use crate::session::{Home, Options, Session, check_handlers, local_gateway, local_processor};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Also deliver every event to this URL, as the destination "forward"
    #[arg(long, value_name = "URL")]
    forward_to: Option<String>,
    /// Serve only the webhook routes, as behind a tunnel that passes raw TCP
    #[arg(long)]
    no_console: bool,
}

pub async fn listen(address: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}; give a free HOST:PORT with --listen"))
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("dev")?;
    let project = options.project()?;
    check_handlers(&project)?;
    let mut config = project.environment(options.env.as_deref())?;
    ensure!(
        args.forward_to.is_none() || !config.destinations.contains_key(FORWARD),
        "--forward-to adds a destination called \"forward\", and the configuration has one; rename that"
    );
    let mut run_file = RunFile { address: None, forward_to: args.forward_to };
    run_file.add_forwarding(&mut config)?;

    let folder = Folder::open(&options.data, &config)?;
    let _alone = run_file::lock(&folder).await?;
    let listener = listen(&args.listen).await?;
    let address = listener.local_addr()?;
    run_file.address = Some(address);
    run_file.write(&folder)?;

    let (doorbell, lanes) = workers::channels();
    let mut gateway = local_gateway(config, &folder, Arc::new(doorbell))?;
    gateway.alone_since = Some(gateway.now());
    let gateway = Arc::new(gateway);
    let processor = Arc::new(local_processor(&gateway, &folder).await?);
    let session = Arc::new(Session::new(options, gateway.clone(), Home::Local(folder.clone()))?);
    let has_console = address.ip().is_loopback() && !args.no_console;
    let service = server::router(session, has_console).into_make_service_with_connect_info::<SocketAddr>();
    print_routes(&gateway.config, address, &folder, has_console, options.json)?;

    for lane in lanes {
        tokio::spawn(workers::process(processor.clone(), lane));
    }
    // Stopping is the same as being killed: the next start picks up whatever was unfinished.
    tokio::select! {
        served = axum::serve(listener, service) => Ok(served?),
        never = workers::sweep(&gateway, &folder.table) => match never {},
        stopped = tokio::signal::ctrl_c() => Ok(stopped?),
    }
}

fn print_routes(config: &Config, address: SocketAddr, folder: &Folder, has_console: bool, json: bool) -> Result<()> {
    if json {
        json_line(&json!({"message": "listening", "url": format!("http://{address}")}))?;
    } else {
        say(&format!("Landfall is listening on http://{address}, with its data in {}\n", folder.path.display()))?;
    }
    let mut routes = Table::new(json, ["SOURCE", "PROVIDER", "URL"]);
    for (name, source) in &config.sources {
        let (provider, url) = (source.provider.name, format!("http://{address}/webhooks/{name}"));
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
        let target = match &destination.target {
            Target::Sqs { .. } | Target::EventBridge { .. } => format!("outbox/{name}.jsonl in the data folder"),
            target => target.to_string(),
        };
        say(&format!("Delivering to {name}: {} {target}", destination.target.kind()))?;
    }
    say(&match has_console {
        true => format!("The console is at http://{address}/"),
        false => "The console is not served on this address. For one, run: landfall console".into(),
    })?;
    Ok(say(&match config.sources.keys().next() {
        Some(source) => format!("Try it with: landfall send {source}\n"),
        None => "There is no source yet. Add one with: landfall add <provider>\n".into(),
    })?)
}

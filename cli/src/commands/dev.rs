//! `landfall dev`: ingest, processor and sweeper in one process.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use landfall_config::{FORWARD, Project};
use landfall_core::Time;
use landfall_gateway::ingest::Ingest;
use landfall_gateway::sweep::Sweeper;
use landfall_local::{DEFAULT_ADDRESS, RunFile, workers};
use landfall_web::auth::link;
use landfall_web::server::{listen, serve};
use landfall_web::webhooks;

use super::{banner, console};
use crate::home;
use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve on
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Also deliver every event to this URL, as the destination "forward"
    #[arg(long, value_name = "URL")]
    forward_to: Option<String>,
    /// Serve only the webhook routes
    #[arg(long)]
    no_console: bool,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("dev")?;
    let project = options.project_to_run()?;
    let mut config = project.environment(options.env.as_deref())?;
    ensure!(
        args.forward_to.is_none() || !config.destinations.contains_key(FORWARD),
        "--forward-to adds a destination called \"forward\", and the configuration has one; rename that"
    );
    let mut run_file = RunFile { address: None, forward_to: args.forward_to };
    run_file.add_forwarding(&mut config)?;

    let folder = home::open_folder(options, &project, &config).await?;
    let _alone = folder.lock().await?;
    let listener = listen(&args.listen).await?;
    let address = listener.local_addr()?;
    run_file.address = Some(address);
    run_file.write(&folder)?;

    let (queue, lanes) = workers::channels();
    let services = folder.services_alone(config, Arc::new(queue))?;
    let (session, sweeper) =
        (Arc::new(home::running(options, project, services.clone(), folder.clone())), Sweeper::new(&services));
    session.ops.pause_for_new_secrets().await?;
    sweeper.migrate(Time::END).await?;
    let dispatcher = Arc::new(home::local_dispatcher(options, &services, &folder).await?);
    let has_console = address.ip().is_loopback() && !args.no_console;
    let token = has_console.then(|| console::token(&folder.path)).transpose()?;
    banner::print(&session, address, &folder, token.as_ref().map(|token| link(address, token)), options.json)?;
    let router = webhooks::router(session.clone(), Ingest::new(&services), folder.path.clone(), token);

    for lane in lanes {
        tokio::spawn(workers::process(dispatcher.clone(), lane));
    }
    // Stopping is the same as being killed: the next start picks up whatever was unfinished.
    tokio::select! {
        stopped = serve(listener, router) => stopped,
        never = workers::sweep(&sweeper, &folder.table) => match never {},
        never = watch_configuration(options, &session.project) => match never {},
    }
}

/// Says so after each edit of the configuration, which is read only at the start.
async fn watch_configuration(options: &Options, loaded: &Project) -> Infallible {
    let mut reported = None;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let edit = options.edit_since(loaded);
        if edit.is_some() && edit != reported {
            let file = options.config_path().display();
            tracing::warn!("{file} has changed since this started; restart it to use the change");
        }
        reported = edit;
    }
}

//! `landfall dev`: ingest, processor and sweeper in one process.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use landfall_admin::Session;
use landfall_admin::backfill::reconcile;
use landfall_config::{Config, FORWARD, Project};
use landfall_core::Time;
use landfall_gateway::Services;
use landfall_gateway::ingest::Ingest;
use landfall_gateway::processor::Processor;
use landfall_gateway::sweep::Sweeper;
use landfall_local::{DEFAULT_ADDRESS, Folder, RunFile, workers};
use landfall_web::auth::{Token, link};
use landfall_web::server::{Router, listen, serve_latest};
use landfall_web::webhooks;
use tokio::sync::watch;

use super::{banner, console};
use crate::edits::Edits;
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

/// What stays the same through every edit of the configuration.
struct Dev<'a> {
    options: &'a Options,
    run_file: RunFile,
    folder: Folder,
    /// Its store and its queue are those of every configuration, so that work in flight goes on.
    first: Services,
    token: Option<Token>,
}

/// The gateway for one configuration.
struct Parts {
    session: Arc<Session>,
    sweeper: Sweeper,
    processor: Arc<Processor>,
    router: Router,
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    options.refuse_stack("dev")?;
    let (project, mut run_file) = (options.project_to_run()?, RunFile { address: None, forward_to: args.forward_to });
    let config = config(options, &project, &run_file)?;
    let folder = home::open_folder(options, &project, &config).await?;
    let _alone = folder.lock().await?;
    let listener = listen(&args.listen).await?;
    let address = listener.local_addr()?;
    run_file.address = Some(address);

    let (queue, lanes) = workers::channels();
    let first = folder.services_alone(config, Arc::new(queue))?;
    let has_console = address.ip().is_loopback() && !args.no_console;
    let token = has_console.then(|| console::token(&folder.path)).transpose()?;
    let dev = Dev { options, run_file, folder, first, token };
    let parts = dev.build(project).await?;
    banner::print(&parts.session, address, &dev.folder, dev.token.as_ref().map(|it| link(address, it)), options.json)?;

    let (processor, router) = (watch::Sender::new(parts.processor.clone()), watch::Sender::new(parts.router.clone()));
    for lane in lanes {
        tokio::spawn(workers::process(processor.subscribe(), lane));
    }
    let take_up = |parts: &Parts| {
        // The processor first, or a new source's event could meet one that has no destination for it.
        processor.send_replace(parts.processor.clone());
        _ = router.send_replace(parts.router.clone());
    };
    // Stopping is the same as being killed: the next start picks up whatever was unfinished.
    tokio::select! {
        stopped = serve_latest(listener, router.subscribe()) => stopped,
        never = dev.follow_edits(parts, address, take_up) => match never {},
    }
}

/// Stands in for the sources' schedules. An error is told once, however often it comes again.
async fn reconcile(session: &Session) -> Infallible {
    let schedules = session.config.sources.values().filter_map(|source| Some((source, source.reconcile?)));
    let runs = schedules.map(async |(source, interval)| {
        let mut told = None;
        loop {
            let error = reconcile::run(session, source, Duration::MAX).await.error.map(|error| format!("{error:#}"));
            if let Some(error) = error.as_ref().filter(|_| error != told) {
                tracing::warn!(source = source.name, error, "not reconciled");
            }
            told = error;
            tokio::time::sleep(interval).await;
        }
    });
    join_all(runs).await;
    std::future::pending().await
}

fn config(options: &Options, project: &Project, run_file: &RunFile) -> Result<Config> {
    let mut config = project.environment(options.env.as_deref())?;
    ensure!(
        run_file.forward_to.is_none() || !config.destinations.contains_key(FORWARD),
        "--forward-to adds a destination called \"forward\", and the configuration has one; rename that"
    );
    run_file.add_forwarding(&mut config)?;
    Ok(config)
}

impl Dev<'_> {
    async fn build(&self, project: Project) -> Result<Parts> {
        let config = config(self.options, &project, &self.run_file)?;
        let (folder, Services { store, queue, .. }) = (self.folder.for_config(&config), self.first.clone());
        let services = Services { store, queue, ..folder.services(config)? };
        let processor =
            Arc::new(Processor::new(&services, home::local_dispatcher(self.options, &services, &folder).await?));
        let session = Arc::new(home::running(self.options, project, services.clone(), folder.clone()));
        let sweeper = Sweeper::new(&services);
        self.run_file.write(&folder)?;
        session.ops.pause_for_new_secrets().await?;
        sweeper.migrate(Time::END).await?;
        let router = webhooks::router(session.clone(), Ingest::new(&services), folder.path, self.token.clone());
        Ok(Parts { session, sweeper, processor, router })
    }

    /// Sweeps, and has `take_up` called after each edit that is valid.
    async fn follow_edits(&self, mut parts: Parts, address: SocketAddr, take_up: impl Fn(&Parts)) -> Infallible {
        workers::recover(&parts.sweeper).await;
        let mut edits = Edits::new(self.options);
        loop {
            let next = async {
                loop {
                    match async { self.build(edits.next(&parts.session.project).await?).await }.await {
                        Ok(next) => break next,
                        Err(error) => tracing::warn!(
                            error = format!("{error:#}"),
                            "not reloaded; the last good configuration still runs"
                        ),
                    }
                }
            };
            let next = tokio::select! {
                never = workers::sweep(&parts.sweeper, &self.folder.table) => match never {},
                never = reconcile(&parts.session) => match never {},
                next = next => next,
            };
            take_up(&next);
            banner::reloaded(&parts.session, &next.session, address);
            parts = next;
        }
    }
}

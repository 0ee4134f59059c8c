//! The `landfall` command: its arguments, and how it shows what `landfall-admin` returns.

mod commands;
mod edits;
mod handlers;
mod home;
mod log;
mod options;
mod output;
mod progress;
mod prompt;
mod release;
mod stack_home;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use landfall_core::printable::safe;
use landfall_handlers::App;

use commands::{
    audit, backfill, build, check, console, cost, destinations, dev, dlq, doctor, drill, entities, events, import,
    init, items, jobs, listen, payouts, providers, recipe, register, replay, rows, secret, send, setup, sources, store,
    trial, verify,
};
use options::Options;

/// Each reserves a stack. Files and the table take a few, and the rest are for looking up host names.
const BLOCKING_THREADS: usize = 32;

/// A webhook inbox that runs in your own AWS account
#[derive(Parser)]
#[command(name = "landfall", bin_name = "landfall", version = release::RELEASE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Start a project: landfall.toml, and all that deploys it
    Init(init::Args),
    /// Run the whole gateway on this machine
    Dev(dev::Args),
    /// Serve the console and its API, for this machine's browser
    Console(console::Args),
    /// Sign and send a sample event or your own body
    Send(send::Args),
    /// Check the signature and freshness of a captured API Gateway event
    Verify(verify::Args),
    /// Show whether a destination's filters match an event, and what it would be sent
    Try(trial::Args),
    /// Find, show, export, import and erase events
    #[command(subcommand)]
    Events(events::Command),
    /// See the entities whose events wait behind an older one, and reset an entity's position
    #[command(subcommand)]
    Entities(entities::Command),
    /// Start a new retry cycle for failed deliveries
    Replay(replay::Args),
    /// Follow and cancel the replays, dismissals and erasures of many events
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// Show who changed what, and when
    Audit(audit::Args),
    /// See the sources
    #[command(subcommand)]
    Sources(sources::Command),
    /// See, pause, resume and test destinations, and manage their secrets
    #[command(subcommand)]
    Destinations(destinations::Command),
    /// Give a provider the source's URL, and store the secret that it issues
    Register(register::RegisterArgs),
    /// Replace the secret that a provider signs with, and lose no event
    Rotate(register::RotateArgs),
    /// Have a provider stop sending
    Unregister(register::UnregisterArgs),
    /// Fetch the events that Stripe, GitHub or Properly did not deliver
    Backfill(backfill::Args),
    /// Check the secrets, URLs, subscriptions, destinations and backlog, and name each fix
    Doctor,
    /// Prove that a stack accepts, deduplicates, orders, retries and recovers events, and that its alarms are heard
    Drill(drill::Args),
    /// See and redrive a stack's dead letters
    #[command(subcommand)]
    Dlq(dlq::Command),
    /// Send copies of a stack's events to a program on this machine
    Listen(listen::Args),
    /// Show the items that destinations with commit = true have written
    Items(items::Args),
    /// Show the current state of Cleff payouts
    Payouts(payouts::Args),
    /// Show each Properly account's latest event of each kind
    Accounts(rows::Args),
    /// Show each day's CleanedWeb events, records and units
    Activity,
    /// Show the state of CleverSearch analyses
    Analyses(rows::Args),
    /// Check landfall.toml, show what routes where, and warn of settings that have no effect
    Check,
    /// Estimate what the stack costs in a month
    Cost(cost::Args),
    /// Add a source to landfall.toml
    Add(setup::AddArgs),
    /// Add the connections of another gateway to landfall.toml
    #[command(subcommand)]
    Import(import::Command),
    /// Write template.yaml, and the Terraform module if there is one, from landfall.toml
    Template(setup::TemplateArgs),
    /// Make the zip files that the Terraform module deploys
    Build(build::Args),
    /// Set the secret that a provider signs with
    #[command(subcommand)]
    Secret(secret::Command),
    /// Write a transform to start from, with its types
    Recipe(recipe::Args),
    /// List, search or describe the built-in providers
    Providers(providers::Args),
    /// Serve the local data in place of AWS, for `sam local invoke`
    Store(store::Args),
    /// Print the completions for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    /// Whether it can only show or change what is stored already, and so has no use for a new data folder.
    fn needs_no_folder(&self) -> bool {
        let imports = matches!(self, Self::Events(events::Command::Import(_)));
        !imports
            && matches!(
                self,
                Self::Events(_)
                    | Self::Jobs(_)
                    | Self::Audit(_)
                    | Self::Sources(_)
                    | Self::Entities(_)
                    | Self::Replay(_)
                    | Self::Destinations(destinations::Command::List | destinations::Command::Show(_))
                    | Self::Verify(_)
                    | Self::Try(_)
                    | Self::Doctor
                    | Self::Drill(_)
                    | Self::Dlq(_)
                    | Self::Items(_)
                    | Self::Payouts(_)
                    | Self::Accounts(_)
                    | Self::Activity
                    | Self::Analyses(_)
                    | Self::Check
            )
    }

    /// Whether it runs handlers on this machine, or must know which there are.
    fn needs_handlers(&self, options: &Options) -> bool {
        match self {
            Self::Dev(_)
            | Self::Store(_)
            | Self::Check
            | Self::Add(_)
            | Self::Import(_)
            | Self::Template(_)
            | Self::Build(_) => true,
            Self::Console(_) | Self::Destinations(destinations::Command::Test { .. }) => options.stack.is_none(),
            _ => false,
        }
    }
}

async fn run(Cli { command, mut options }: Cli) -> Result<()> {
    options.needs_no_folder = command.needs_no_folder();
    log::start(matches!(command, Command::Dev(_)), options.json, options.app.crates());
    match command {
        Command::Init(args) => init::run(&options, args),
        Command::Dev(args) => dev::run(&options, args).await,
        Command::Console(args) => console::run(&options, args).await,
        Command::Send(args) => send::run(&options, args).await,
        Command::Verify(args) => verify::run(&options, args).await,
        Command::Try(args) => trial::run(&options, args).await,
        Command::Events(command) => events::run(&options, command).await,
        Command::Entities(command) => entities::run(&options, command).await,
        Command::Replay(args) => replay::run(&options, args).await,
        Command::Jobs(command) => jobs::run(&options, command).await,
        Command::Audit(args) => audit::run(&options, args).await,
        Command::Sources(command) => sources::run(&options, command).await,
        Command::Destinations(command) => destinations::run(&options, command).await,
        Command::Register(args) => register::register(&options, args).await,
        Command::Rotate(args) => register::rotate(&options, args).await,
        Command::Unregister(args) => register::unregister(&options, args).await,
        Command::Backfill(args) => backfill::run(&options, args).await,
        Command::Doctor => doctor::run(&options).await,
        Command::Drill(args) => drill::run(&options, args).await,
        Command::Dlq(command) => dlq::run(&options, command).await,
        Command::Listen(args) => listen::run(&options, args).await,
        Command::Items(args) => items::run(&options, args).await,
        Command::Payouts(args) => payouts::run(&options, args).await,
        Command::Accounts(args) => rows::accounts(&options, args).await,
        Command::Activity => rows::activity(&options).await,
        Command::Analyses(args) => rows::analyses(&options, args).await,
        Command::Check => check::run(&options).await,
        Command::Cost(args) => cost::run(&options, args).await,
        Command::Add(args) => setup::add(&options, args),
        Command::Import(command) => import::run(&options, command),
        Command::Template(args) => setup::template(&options, args),
        Command::Build(args) => build::run(&options, args),
        Command::Secret(command) => secret::run(&options, command).await,
        Command::Recipe(args) => recipe::run(&options, args),
        Command::Providers(args) => providers::run(&options, args),
        Command::Store(args) => store::run(&options, args).await,
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: Shell) -> Result<()> {
    // The generator panics if its reader goes away.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "landfall", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// `own` is the owner's app, if this is their build of the command.
fn start(own: Option<App>) -> Result<ExitCode> {
    let mut cli = Cli::parse();
    if !matches!(cli.command, Command::Init(_) | Command::Completions { .. }) {
        cli.options.find_project()?;
    }
    let layout = cli.options.layout();
    match own {
        Some(app) => cli.options.app = app,
        None if layout.has_handlers && cli.command.needs_handlers(&cli.options) => {
            if matches!(cli.command, Command::Template(_)) {
                handlers::note_other_release(&layout);
            }
            return handlers::run_own_command(&layout);
        }
        None => {}
    }
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.max_blocking_threads(BLOCKING_THREADS).enable_all().build()?.block_on(run(cli))?;
    Ok(ExitCode::SUCCESS)
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    conclude(start(None))
}

/// Runs the `landfall` command that the process's arguments name, with the handlers of `app`.
pub fn main_with(app: App) -> ExitCode {
    conclude(start(Some(app)))
}

fn conclude(result: Result<ExitCode>) -> ExitCode {
    match result {
        Ok(code) => code,
        // The reader, such as `head`, has all that it wants.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", safe(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let error = if let Some(landfall_admin::Error::Failed(inner)) = error.downcast_ref() { inner } else { error };
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

//! The `landfall` command: its arguments, and how it shows what `landfall-admin` returns.

mod commands;
mod home;
mod log;
mod options;
mod output;
mod prompt;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use landfall_core::printable::safe;

use commands::{
    backfill, check, console, destinations, dev, dlq, doctor, events, listen, payouts, providers, register, replay,
    rows, secret, send, setup, store, verify,
};
use options::Options;

/// Each reserves a stack. Files and the table take a few, and the rest are for looking up host names.
const BLOCKING_THREADS: usize = 32;

/// A webhook inbox that runs in your own AWS account
#[derive(Parser)]
#[command(name = "landfall", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole gateway on this machine
    Dev(dev::Args),
    /// Serve pages to see, search and replay events, for this machine's browser
    Console(console::Args),
    /// Sign and send a sample event or your own body
    Send(send::Args),
    /// Check the signature and freshness of a captured API Gateway event
    Verify(verify::Args),
    /// List, show and export events
    #[command(subcommand)]
    Events(events::Command),
    /// Start a new retry cycle for failed deliveries
    Replay(replay::Args),
    /// See, pause, resume and test destinations, and manage their secrets
    #[command(subcommand)]
    Destinations(destinations::Command),
    /// Give a provider the source's URL, and store the secret that it issues
    Register(register::RegisterArgs),
    /// Replace the secret that a provider signs with, and lose no event
    Rotate(register::RotateArgs),
    /// Have a provider stop sending
    Unregister(register::UnregisterArgs),
    /// Re-enable a Properly subscription, and fetch the events that were missed
    Backfill(backfill::Args),
    /// Check the secrets, URLs, subscriptions, destinations and backlog, and name each fix
    Doctor,
    /// See and redrive a stack's dead letters
    #[command(subcommand)]
    Dlq(dlq::Command),
    /// Send copies of a stack's events to a program on this machine
    Listen(listen::Args),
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
    /// Add a source to landfall.toml
    Add(setup::AddArgs),
    /// Write template.yaml from landfall.toml
    Template(setup::TemplateArgs),
    /// Set the secret that a provider signs with
    #[command(subcommand)]
    Secret(secret::Command),
    /// Describe the built-in providers
    Providers(providers::Args),
    /// Serve the local data in place of AWS, for `sam local invoke`
    Store(store::Args),
}

impl Command {
    /// Whether it can only show or change what is stored already, and so has no use for a new data folder.
    fn needs_no_folder(&self) -> bool {
        matches!(
            self,
            Self::Events(_)
                | Self::Replay(_)
                | Self::Destinations(destinations::Command::List)
                | Self::Verify(_)
                | Self::Doctor
                | Self::Dlq(_)
                | Self::Payouts(_)
                | Self::Accounts(_)
                | Self::Activity
                | Self::Analyses(_)
                | Self::Check
        )
    }
}

async fn run(Cli { command, mut options }: Cli) -> Result<()> {
    options.needs_no_folder = command.needs_no_folder();
    log::start(matches!(command, Command::Dev(_)), options.json);
    match command {
        Command::Dev(args) => dev::run(&options, args).await,
        Command::Console(args) => console::run(&options, args).await,
        Command::Send(args) => send::run(&options, args).await,
        Command::Verify(args) => verify::run(&options, args).await,
        Command::Events(command) => events::run(&options, command).await,
        Command::Replay(args) => replay::run(&options, args).await,
        Command::Destinations(command) => destinations::run(&options, command).await,
        Command::Register(args) => register::register(&options, args).await,
        Command::Rotate(args) => register::rotate(&options, args).await,
        Command::Unregister(args) => register::unregister(&options, args).await,
        Command::Backfill(args) => backfill::run(&options, args).await,
        Command::Doctor => doctor::run(&options).await,
        Command::Dlq(command) => dlq::run(&options, command).await,
        Command::Listen(args) => listen::run(&options, args).await,
        Command::Payouts(args) => payouts::run(&options, args).await,
        Command::Accounts(args) => rows::accounts(&options, args).await,
        Command::Activity => rows::activity(&options).await,
        Command::Analyses(args) => rows::analyses(&options, args).await,
        Command::Check => check::run(&options).await,
        Command::Add(args) => setup::add(&options, args),
        Command::Template(args) => setup::template(&options, args),
        Command::Secret(command) => secret::run(&options, command).await,
        Command::Providers(args) => providers::run(&options, args),
        Command::Store(args) => store::run(&options, args).await,
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().max_blocking_threads(BLOCKING_THREADS).enable_all().build();
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(cli))) {
        Ok(()) => ExitCode::SUCCESS,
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

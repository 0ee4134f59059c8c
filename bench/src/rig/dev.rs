//! `landfall dev`, with its data on disk and a destination that answers at once.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use landfall_config::SecretName;
use landfall_local::Table;
use serde_json::Value;
use tempfile::TempDir;

use super::destination::Destination;
use super::events::{ORDERED, PLAIN, SECRET, Webhook, source};
use super::http::{Connection, connect};
use super::process::Process;
use super::programs::{Programs, Release};

pub const CONSOLE_TOKEN: &str = "bench";
pub const SENDERS: usize = 8;

/// A folder with a `landfall.toml`.
pub struct Project {
    pub folder: TempDir,
    pub destination: Destination,
    program: PathBuf,
}

pub struct Dev {
    pub process: Process,
    address: SocketAddr,
}

impl Project {
    pub fn new(programs: &Programs) -> Result<Self> {
        Self::with(&programs.binaries, Destination::config)
    }

    /// One of `release` with only the plain source, and further `settings`.
    pub fn of(programs: &Programs, release: Release, settings: &str) -> Result<Self> {
        Self::with(programs.of(release), |destination| {
            format!("{}\n{settings}\n{}", source(release, PLAIN), destination.table())
        })
    }

    /// One with only the ordered source, whose destination has further `settings`.
    pub fn ordered(programs: &Programs, settings: &str) -> Result<Self> {
        let source = format!("sources.{ORDERED}.provider = {ORDERED:?}\n");
        Self::with(&programs.binaries, |destination| format!("{source}{}{settings}", destination.table()))
    }

    fn with(binaries: &Path, config: impl Fn(&Destination) -> String) -> Result<Self> {
        // Beside the binaries, since the usual temporary folder may be in memory.
        let (folder, destination) = (TempDir::new_in(binaries)?, Destination::start(Duration::ZERO)?);
        fs::write(folder.path().join("landfall.toml"), config(&destination))?;
        Ok(Self { folder, destination, program: binaries.join("landfall") })
    }

    pub fn landfall(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command.envs([PLAIN, ORDERED].map(|source| (SecretName::Source(source.into()).variable(), SECRET)));
        command.env("LANDFALL_CONSOLE_TOKEN", CONSOLE_TOKEN);
        command
    }

    /// What `command` prints as JSON.
    pub fn rows(&self, command: &str) -> Result<Vec<Value>> {
        let output = self.landfall(&format!("{command} --json")).output()?;
        ensure!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        str::from_utf8(&output.stdout)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    /// The table that `dev` has made.
    pub fn table(&self) -> Result<Table> {
        Table::open(&self.folder.path().join(".landfall/table.sqlite"))
    }

    /// Sends `webhooks`, and gives the time until the last has arrived. Each must arrive once, and nothing else may.
    pub fn deliver_all(&self, dev: &Dev, webhooks: &[Webhook]) -> Result<Duration> {
        let start = Instant::now();
        dev.send_all(webhooks)?;
        let arrived: BTreeSet<_> = webhooks.iter().map(|_| Ok(self.destination.next()?.id)).collect::<Result<_>>()?;
        let (time, missing) = (start.elapsed(), webhooks.iter().filter(|it| !arrived.contains(&it.id)).count());
        ensure!(missing == 0, "other deliveries came in place of {missing} events");
        Ok(time)
    }

    pub fn dev(&self) -> Result<Dev> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let log = File::create(self.folder.path().join("dev.log"))?;
        let process = Process::start(self.landfall(&format!("dev --listen {address}")).stdout(log))?;
        for _ in 0..100 {
            if connect(address).is_ok() {
                return Ok(Dev { process, address });
            }
            thread::sleep(Duration::from_millis(100));
        }
        bail!("landfall dev did not start")
    }
}

impl Dev {
    pub fn connect(&self) -> Result<Connection<TcpStream>> {
        Ok(Connection::new(connect(self.address)?))
    }

    /// Has [`SENDERS`] share `webhooks`, each waiting only for its last answer.
    pub fn send_all(&self, webhooks: &[Webhook]) -> Result<()> {
        let send = |sender: usize| {
            let (mut connection, mut share) = (self.connect()?, webhooks.iter().skip(sender).step_by(SENDERS));
            share.try_for_each(|webhook| webhook.check(&connection.exchange(&webhook.request().to_bytes())?.body))
        };
        thread::scope(|scope| {
            let senders: Vec<_> = (0..SENDERS).map(|sender| scope.spawn(move || send(sender))).collect();
            senders.into_iter().try_for_each(|sender| sender.join().ok().context("a sender panicked")?)
        })
    }
}

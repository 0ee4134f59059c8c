//! `landfall dev`, with its data on disk and a destination that answers at once.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use landfall_config::SecretName;
use tempfile::TempDir;

use super::destination::Destination;
use super::events::{ORDERED, PLAIN, SECRET};
use super::http::{Connection, connect};
use super::process::Process;
use super::programs::Programs;

pub const CONSOLE_TOKEN: &str = "bench";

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
        // Beside the binaries, since the usual temporary folder may be in memory.
        let (folder, destination) = (TempDir::new_in(&programs.binaries)?, Destination::start(Duration::ZERO)?);
        fs::write(folder.path().join("landfall.toml"), destination.config())?;
        Ok(Self { folder, destination, program: programs.binaries.join("landfall") })
    }

    pub fn landfall(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command.envs([PLAIN, ORDERED].map(|source| (SecretName::Source(source.into()).variable(), SECRET)));
        command.env("LANDFALL_CONSOLE_TOKEN", CONSOLE_TOKEN);
        command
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
}

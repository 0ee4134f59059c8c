//! What `dev` leaves in the data folder for the other commands.

use std::fs::{self, File, TryLockError};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use landfall_config::sink::{HttpConfig, SinkConfig};
use landfall_config::{Config, Destination, FORWARD};
use landfall_core::Time;
use serde::{Deserialize, Serialize};

use crate::{Folder, private};

/// Where `dev` listens unless it is told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";

/// How `dev` was last started.
#[derive(Default, Serialize, Deserialize)]
pub struct RunFile {
    /// Where it listened.
    pub address: Option<SocketAddr>,
    /// Its `--forward-to`.
    pub forward_to: Option<String>,
}

impl RunFile {
    /// The default if `dev` has never run there.
    pub fn read(folder: &Folder) -> Result<Self> {
        let path = folder.path.join("dev.json");
        if !path.exists() {
            return Ok(Self::default());
        }
        serde_json::from_slice(&fs::read(&path)?).with_context(|| format!("{} is damaged; delete it", path.display()))
    }

    /// When `dev` was last started, if it ever was.
    pub fn written_at(folder: &Folder) -> Option<Time> {
        let modified = fs::metadata(folder.path.join("dev.json")).and_then(|file| file.modified()).ok()?;
        jiff::Timestamp::try_from(modified).ok().map(Time::from)
    }

    /// Leaves it in `folder`.
    pub fn write(&self, folder: &Folder) -> Result<()> {
        private::replace(&folder.path.join("dev.json"), &serde_json::to_vec(self)?)
    }

    /// Where `source` is served.
    pub fn url(&self, source: &str) -> Result<String> {
        let mut address = self.address.unwrap_or(DEFAULT_ADDRESS.parse()?);
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        Ok(format!("http://{address}/webhooks/{source}"))
    }

    /// Adds the destination that `--forward-to` stands for.
    pub fn add_forwarding(&self, config: &mut Config) -> Result<()> {
        let Some(text) = &self.forward_to else { return Ok(()) };
        let sink = SinkConfig::Http(HttpConfig::forwarding(text).map_err(anyhow::Error::msg)?);
        config.destinations.entry(FORWARD.into()).or_insert(Destination::new(FORWARD, sink));
        Ok(())
    }
}

/// The lock that `dev` holds while it runs, unless it is taken. It ends with the process.
fn try_lock(folder: &Folder) -> Result<Option<File>> {
    let file = private::options().create(true).append(true).open(folder.path.join("dev.lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

impl Folder {
    /// Whether `dev` is running on it.
    pub fn is_running(&self) -> Result<bool> {
        Ok(try_lock(self)?.is_none())
    }

    /// Being alone is what lets `dev` take over unfinished work without waiting for its leases.
    pub async fn lock(&self) -> Result<File> {
        // A command that only looks, or a process that is dying, holds it for a moment.
        for _ in 0..10 {
            if let Some(lock) = try_lock(self)? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        bail!("another landfall dev is using {}; stop it, or give this one its own --data", self.path.display())
    }
}

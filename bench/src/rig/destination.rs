//! An HTTP destination that notes what reaches it.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::http::{Connection, Message, serve};

/// Longer than a lost message costs.
const TIME_LIMIT: Duration = Duration::from_secs(100);

pub struct Destination {
    address: SocketAddr,
    pub arrivals: Receiver<Arrival>,
}

pub struct Arrival {
    /// The event's.
    pub id: String,
    pub is_stale: bool,
    pub at: Instant,
}

impl Destination {
    /// One that answers after `delay`.
    pub fn start(delay: Duration) -> Result<Self> {
        let (arrived, arrivals) = channel();
        let address = serve(move |stream| {
            let mut connection = Connection::new(stream);
            loop {
                let request = connection.read()?;
                let (id, is_stale) =
                    (request.header("landfall-event-id").into(), request.header("landfall-stale") == "true");
                arrived.send(Arrival { id, is_stale, at: Instant::now() })?;
                thread::sleep(delay);
                connection.write(&Message::response(200, r#"{"received":true}"#).to_bytes())?;
            }
        })?;
        Ok(Self { address, arrivals })
    }

    /// A `landfall.toml` with the four shipped sources, Stripe and SendGrid, and this destination.
    pub fn config(&self) -> String {
        let sources = ["cleanedweb", "cleff", "cleversearch", "properly", "sendgrid", "stripe"];
        let sources = sources.map(|name| format!("sources.{name}.provider = {name:?}\n")).concat();
        let url = format!("http://{}/hooks", self.address);
        format!("{sources}[destinations.app]\ntype = \"http\"\nurl = {url:?}\nallow_private = true\n")
    }

    pub fn next(&self) -> Result<Arrival> {
        self.arrivals.recv_timeout(TIME_LIMIT).context("an accepted event was not delivered")
    }
}

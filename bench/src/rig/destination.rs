//! An HTTP destination that notes what reaches it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::events::{PLAIN, Webhook};
use super::http::{Connection, Message, serve};

/// Longer than a lost message costs.
const TIME_LIMIT: Duration = Duration::from_secs(100);

pub struct Destination {
    address: SocketAddr,
    status: Arc<AtomicU16>,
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
        let ((arrived, arrivals), status) = (channel(), Arc::new(AtomicU16::new(200)));
        let current = status.clone();
        let address = serve(move |stream| {
            let mut connection = Connection::new(stream);
            loop {
                let request = connection.read()?;
                let (id, is_stale) =
                    (request.header("landfall-event-id").into(), request.header("landfall-stale") == "true");
                // Read first, so that whoever has seen an arrival cannot change its answer.
                let status = current.load(Ordering::SeqCst);
                arrived.send(Arrival { id, is_stale, at: Instant::now() })?;
                thread::sleep(delay);
                connection.write(&Message::response(status, r#"{"received":true}"#).to_bytes())?;
            }
        })?;
        Ok(Self { address, status, arrivals })
    }

    /// Gives `status` to all that arrives from now on.
    pub fn answer_with(&self, status: u16) {
        self.status.store(status, Ordering::SeqCst);
    }

    /// A `landfall.toml` with the four shipped sources, Stripe and SendGrid, and this destination, whose table is last.
    pub fn config(&self) -> String {
        let sources = ["cleanedweb", "cleff", "cleversearch", "properly", "sendgrid", "stripe"];
        let sources = sources.map(|name| format!("sources.{name}.provider = {name:?}\n")).concat();
        format!("{sources}sources.{PLAIN}.order = false\n{}", self.table())
    }

    /// Its own part of a `landfall.toml`.
    pub fn table(&self) -> String {
        self.table_as("app")
    }

    /// The same under another `name`.
    pub fn table_as(&self, name: &str) -> String {
        let url = format!("http://{}/hooks", self.address);
        format!("[destinations.{name}]\ntype = \"http\"\nurl = {url:?}\nallow_private = true\n")
    }

    /// Fails unless `webhooks` have arrived since the last look, once each, and nothing else has.
    pub fn expect(&self, webhooks: &[Webhook]) -> Result<()> {
        let mut sent: Vec<_> = webhooks.iter().map(|webhook| webhook.id.clone()).collect();
        let mut arrived: Vec<_> = self.arrivals.try_iter().map(|arrival| arrival.id).collect();
        sent.sort();
        arrived.sort();
        ensure!(sent == arrived, "{} events were not delivered once each; {} came", sent.len(), arrived.len());
        Ok(())
    }

    pub fn next(&self) -> Result<Arrival> {
        self.arrivals.recv_timeout(TIME_LIMIT).context("an accepted event was not delivered")
    }
}

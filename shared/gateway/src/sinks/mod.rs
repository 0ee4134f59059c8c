//! Sending. Each type of destination has a [`Sink`].
//!
//! HTTP's and the handlers' are here, since they are the same everywhere. Those that reach an AWS service are in
//! `landfall-aws`, and `landfall dev` has stand-ins for those.

mod auth;
mod envelope;
mod function;
mod handler;
pub mod http;
mod reshaped;
mod sink;
mod writes;

use std::collections::BTreeMap;
use std::sync::Arc;

use landfall_config::sink::SinkConfig;

pub use envelope::Envelope;
pub use function::{FunctionSink, Invoke, LocalFunction};
pub use handler::{Handler, Handlers, Incoming};
pub(crate) use reshaped::Reshaped;
pub(crate) use sink::{NotSent, failure};
pub use sink::{Outgoing, Receipt, Sink};

use crate::Services;
use crate::ports::Http;

/// The sink of each destination, by its name.
pub type Sinks = BTreeMap<String, Arc<dyn Sink>>;

/// Builds each destination's sink. `remote` gives those that reach an AWS service.
pub fn build(
    services: &Services,
    client: Arc<dyn Http>,
    handlers: &Handlers,
    remote: impl Fn(&SinkConfig) -> Option<Arc<dyn Sink>>,
) -> Sinks {
    let sink = |name: &str, config: &SinkConfig| -> Option<Arc<dyn Sink>> {
        match config {
            SinkConfig::Http(config) => Some(Arc::new(http::HttpSink::new(name, config, services, client.clone()))),
            SinkConfig::Handler(config) => Some(Arc::new(handler::HandlerSink::new(config, services, handlers))),
            other => remote(other),
        }
    };
    let destinations = services.config.destinations.iter();
    destinations.filter_map(|(name, destination)| Some((name.clone(), sink(name, &destination.sink)?))).collect()
}

//! An EventBridge bus, as a destination.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_eventbridge::error::ProvideErrorMetadata;
use aws_sdk_eventbridge::operation::put_events::PutEventsOutput;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_sdk_eventbridge::{Client, config};
use landfall_config::sink::EventBridgeConfig;
use landfall_gateway::sinks::{Envelope, Outgoing, Receipt, Sink};
use tokio::time::Instant;

use crate::lazy_client::{Lazy, lazy};

/// How long a bus is taken to exist once it has been looked up. Look-ups have a far lower quota than puts.
const TRUST: Duration = Duration::from_secs(5);

pub(super) struct EventBridgeSink {
    client: Lazy<Client>,
    bus: String,
    checked_at: Mutex<Option<Instant>>,
}

#[async_trait]
impl Sink for EventBridgeSink {
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt> {
        outgoing.within_timeout(self.put(&Envelope::of(outgoing)?)).await?;
        Ok(Receipt::default())
    }
}

impl EventBridgeSink {
    pub fn new(sdk: &SdkConfig, config: &EventBridgeConfig) -> Self {
        Self { client: lazy(sdk, Client::new), bus: config.bus.clone(), checked_at: Mutex::default() }
    }

    async fn put(&self, envelope: &Envelope) -> Result<()> {
        self.check().await?;
        let entry = (PutEventsRequestEntry::builder().event_bus_name(&self.bus))
            .source(format!("landfall.{}", envelope.source))
            .detail_type(&envelope.event_type)
            .detail(&envelope.text);
        let request = self.client.put_events().entries(entry.build());
        accepted(&request.customize().config_override(self.in_its_region()).send().await?)
    }

    /// `PutEvents` answers 200 for a bus that does not exist, and drops the event.
    async fn check(&self) -> Result<()> {
        let bus = self.bus.as_str();
        let checked_at = || self.checked_at.lock().unwrap_or_else(PoisonError::into_inner);
        if checked_at().is_some_and(|at| at.elapsed() < TRUST) {
            return Ok(());
        }
        let request = self.client.describe_event_bus().name(bus).customize().config_override(self.in_its_region());
        match request.send().await {
            Ok(_) => {}
            Err(error) if error.code() == Some("ResourceNotFoundException") => {
                bail!("the bus {bus} does not exist; create it, or correct the destination's bus")
            }
            // Another account may allow puts and no more.
            Err(error) if error.code() == Some("AccessDeniedException") => {
                if checked_at().is_none() {
                    tracing::warn!(bus, error = error.code(), "bus not checked");
                }
            }
            Err(error) => {
                tracing::warn!(bus, error = format!("{:#}", anyhow::Error::new(error)), "bus not checked");
                return Ok(());
            }
        }
        *checked_at() = Some(Instant::now());
        Ok(())
    }

    fn in_its_region(&self) -> config::Builder {
        let named = self.bus.split(':').nth(3).map(|name| Region::new(name.to_owned()));
        config::Builder::new().region(named.or(self.client.config().region().cloned()))
    }
}

/// `PutEvents` reports a refused entry inside a 200.
fn accepted(output: &PutEventsOutput) -> Result<()> {
    match output.entries() {
        [entry] if output.failed_entry_count == 0 && entry.error_code.is_none() => Ok(()),
        [entry] => {
            let (code, message) = (entry.error_code().unwrap_or_default(), entry.error_message().unwrap_or_default());
            bail!("EventBridge refused the event: {code}: {message}")
        }
        _ => bail!("EventBridge did not say that it took the event"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connections;
    use crate::fake::Server;

    const TAKEN: &str = r#"{"FailedEntryCount":0,"Entries":[{"EventId":"1"}]}"#;

    /// Puts two events. Gives the last result, and the numbers of look-ups and of puts.
    async fn put_twice(look_up: (u16, &'static str), put: &'static str) -> (Result<()>, [usize; 2]) {
        let server = Server::answering(move |head| if head.contains("PutEvents") { (200, put) } else { look_up });
        let sink = EventBridgeSink::new(&server.sdk(connections()).await, &EventBridgeConfig { bus: "orders".into() });
        let name = String::from;
        let envelope = Envelope {
            destination: name("bus"),
            id: name("msg_1"),
            deduplication_id: name("msg_1"),
            group: name("a"),
            source: name("cleff"),
            event_type: name("paid"),
            text: name("{}"),
        };
        _ = sink.put(&envelope).await;
        let result = sink.put(&envelope).await;
        let count = |call| server.heads().iter().filter(|head| head.contains(call)).count();
        (result, ["DescribeEventBus", "PutEvents"].map(count))
    }

    #[tokio::test]
    async fn nothing_is_put_on_a_missing_bus() {
        let (result, calls) = put_twice((400, r#"{"__type":"ResourceNotFoundException"}"#), TAKEN).await;
        assert!(result.unwrap_err().to_string().contains("the bus orders does not exist"));
        assert_eq!(calls, [2, 0]);
    }

    #[tokio::test]
    async fn a_bus_that_exists_or_cannot_be_looked_up_gets_its_events() {
        let (denied, broken) = (r#"{"__type":"AccessDeniedException"}"#, r#"{"__type":"OtherException"}"#);
        for (look_up, look_ups) in [((200, "{}"), 1), ((400, denied), 1), ((400, broken), 2)] {
            let (result, calls) = put_twice(look_up, TAKEN).await;
            assert_eq!((result.is_ok(), calls), (true, [look_ups, 2]), "{look_up:?}");
        }
    }

    #[tokio::test]
    async fn a_failure_inside_a_200_is_a_failure() {
        assert!(put_twice((200, "{}"), "{}").await.0.is_err());
        let throttled = r#"{"FailedEntryCount":1,"Entries":[{"ErrorCode":"ThrottlingException"}]}"#;
        assert!(put_twice((200, "{}"), throttled).await.0.unwrap_err().to_string().contains("ThrottlingException"));
    }
}

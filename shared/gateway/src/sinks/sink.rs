//! What a sink is given, and what it gives back.

use std::io;
use std::time::Duration;

use anyhow::{Result, anyhow};
use async_trait::async_trait;
use aws_sdk_dynamodb::types::TransactWriteItem;
use bytes::Bytes;
use http::HeaderValue;
use landfall_config::Destination;
use landfall_core::Time;
use landfall_core::delivery::Delivery;
use landfall_core::event::Event;
use landfall_core::record::{Body, Record};
use landfall_core::report::{Cause, Report};
use url::Url;

use super::reshaped::Reshaped;
use crate::BodyLost;
use crate::ports::Clock;

/// `ENFILE` and `EMFILE`, which have no `ErrorKind`.
const OUT_OF_FILES: [i32; 2] = [23, 24];

pub(super) const OUR_AGENT: HeaderValue = HeaderValue::from_static(concat!("Landfall/", env!("CARGO_PKG_VERSION")));

/// Sends to one destination.
#[async_trait]
pub trait Sink: Send + Sync {
    /// Makes one attempt. An error is a failed one.
    ///
    /// The call that reaches the destination must go through [`Outgoing::within_timeout`].
    async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Receipt>;
}

/// One attempt at a delivery.
pub struct Outgoing<'a> {
    /// What was received.
    pub event: &'a Event,
    /// The stored bytes, or what a transform has made of them.
    pub body: &'a Bytes,
    /// The bucket and the key of those, if they are too large for the table.
    pub object: Option<(String, &'a str)>,
    /// The destination's name.
    pub destination: &'a str,
    /// The id that the destination deduplicates on.
    pub webhook_id: String,
    /// How often it has been replayed.
    pub cycle: u32,
    /// How many attempts came before this one.
    pub retry_count: u32,
    /// How many may follow the first.
    pub max_retries: usize,
    /// Whether a newer event for its entity came first.
    pub stale: bool,
    pub(crate) reshaped: Option<&'a Reshaped>,
    pub(crate) max_envelope: usize,
    pub(crate) timeout: Duration,
    pub(crate) lease_end: Time,
    pub(crate) clock: &'a dyn Clock,
}

/// How an attempt went. The default is a success.
#[derive(Default)]
pub struct Receipt {
    /// What the destination answered.
    pub report: Report,
    /// What is to commit in the transaction that marks the delivery done.
    pub writes: Vec<TransactWriteItem>,
}

/// In an error, says that the destination was not reached through Landfall's own fault.
#[derive(Debug, thiserror::Error)]
#[error("not sent")]
pub(crate) struct NotSent;

impl<'a> Outgoing<'a> {
    /// A first attempt that is only shown. `bucket` has the bodies that are too large for the table.
    pub(crate) fn unsent(
        record: &'a Record,
        body: &'a Bytes,
        destination: &'a Destination,
        bucket: String,
        now: &'a Time,
    ) -> Self {
        Self {
            event: &record.event,
            body,
            object: if let Body::Object(key) = &record.body { Some((bucket, key)) } else { None },
            destination: &destination.name,
            webhook_id: Delivery::default().webhook_id(&record.key, &destination.name),
            cycle: 0,
            retry_count: 0,
            max_retries: destination.retry.len(),
            stale: false,
            reshaped: None,
            max_envelope: destination.sink.max_envelope(),
            timeout: Duration::ZERO,
            lease_end: Time::END,
            clock: now,
        }
    }

    /// The same with what a transform has returned. The stored object is then no longer the body.
    pub(crate) fn reshaped(self, reshaped: &'a Reshaped) -> Self {
        let (body, object) = reshaped.body.as_ref().map_or((self.body, self.object), |body| (body, None));
        Self { event: &reshaped.event, body, object, reshaped: Some(reshaped), ..self }
    }

    /// The URL that a transform has made of the destination's.
    pub(crate) fn url(&self) -> Option<&Url> {
        self.reshaped?.url.as_ref()
    }

    /// Gives `call` the destination's timeout, and starts it only if the lease keeps other workers out for that long.
    pub async fn within_timeout<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.timeout;
        if self.clock.now() + limit >= self.lease_end {
            return Err(anyhow!("preparing it took too long").context(NotSent));
        }
        tokio::time::timeout(limit, call).await.map_err(|_| anyhow!("timed out after {limit:?}"))?
    }
}

/// In an error, says that the transform is at fault, and not its destination.
#[derive(Debug, thiserror::Error)]
#[error("its transform returned too much")]
pub(super) struct ReshapedTooLarge;

/// The report of an attempt that ended in `error`.
pub(crate) fn failure(error: &anyhow::Error) -> Report {
    let is_exhausted = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::OutOfMemory | io::ErrorKind::StorageFull)
            || error.raw_os_error().is_some_and(|code| OUT_OF_FILES.contains(&code))
    };
    let cause = match error {
        _ if error.is::<BodyLost>() => Cause::BodyLost,
        _ if error.is::<ReshapedTooLarge>() => Cause::Transform,
        _ if error.is::<NotSent>() || error.root_cause().downcast_ref().is_some_and(is_exhausted) => Cause::NotSent,
        _ => Cause::Destination,
    };
    Report::failure(cause, &format!("{error:#}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_files_or_memory_is_not_the_destinations_doing() {
        let cause = |code| failure(&anyhow::Error::new(io::Error::from_raw_os_error(code)).context("connect")).cause;
        let (out_of_files, out_of_memory, broken_pipe) = (24, 12, 32);
        assert_eq!([cause(out_of_files), cause(out_of_memory)], [Cause::NotSent; 2]);
        assert_eq!(cause(broken_pipe), Cause::Destination);
    }
}

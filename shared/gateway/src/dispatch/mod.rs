//! From a queue message to finished attempts.
//!
//! A message becomes an `EventTask`, which has a `DeliveryTask` for each destination. That passes the gates of
//! `admission` and then makes its `attempt`.

mod admission;
mod attempt;
mod capacity;
mod delivery_task;
mod event_task;
mod first_round;
mod joint_writes;
mod memory;
mod order_queue;
mod permit;
pub(crate) mod plan;
pub(crate) mod preparation;
mod rate;
mod screening;
mod worker;

use anyhow::Result;
use futures_util::future::{join, join_all};
use landfall_core::event::Event;
use tokio::sync::Notify;
use tracing::Instrument;

use crate::Services;
use crate::ports::Message;
use crate::sinks::Sinks;
use event_task::EventTask;
use worker::Worker;

/// Half of Lambda's file descriptors. One batch for the most destinations never waits.
pub const DEFAULT_ATTEMPTS: u32 = 512;

/// Delivers the events that messages name.
pub struct Dispatcher {
    worker: Worker,
}

impl Dispatcher {
    /// A dispatcher with at most `attempts` in flight, each of which takes a file descriptor.
    pub fn new(services: &Services, sinks: Sinks, attempts: u32) -> Self {
        Self { worker: Worker::new(services, sinks, attempts) }
    }

    /// Works on all `messages` at once, and gives the result of each.
    ///
    /// A failed attempt is no error, since the record holds its retry. An error means that the
    /// store could not be reached, and the message is worth repeating.
    pub async fn process(&self, messages: &[Message]) -> Vec<Result<()>> {
        self.process_watched(messages, &Notify::new()).await
    }

    /// The same, and tells `stalled` if an attempt on the fast lane does not end promptly. Its destination is then kept
    /// off that lane, and the caller should take further messages without waiting for these.
    pub async fn process_watched(&self, messages: &[Message], stalled: &Notify) -> Vec<Result<()>> {
        let tasks = join_all(messages.iter().map(|message| EventTask::load(&self.worker, message, stalled))).await;
        let mut tasks: Vec<_> = tasks.into_iter().enumerate().collect();
        // An entity's events then join its order queue oldest first, and none goes stale needlessly.
        let age = |event: &Event| Some((event.order.iter().next()?.position.clone(), event.received_at));
        tasks.sort_by_cached_key(|(_, task)| age(&task.as_ref().ok()?.as_ref()?.event));
        let mut results =
            join_all(tasks.into_iter().map(|(index, task)| async move { (index, run(task).await) })).await;
        results.sort_by_key(|(index, _)| *index);
        for (message, (_, result)) in messages.iter().zip(&results) {
            if let Err(error) = result {
                tracing::warn!(key = message.event.as_str(), error = format!("{error:#}"), "not processed yet");
            }
        }
        results.into_iter().map(|(_, result)| result).collect()
    }
}

async fn run(task: Result<Option<EventTask<'_>>>) -> Result<()> {
    let Some(task) = task? else { return Ok(()) };
    let deliveries = join_all(task.destinations.iter().map(|name| order_queue::advance(&task, name)));
    let (results, left) = join(deliveries, order_queue::advance_left(&task)).await;
    task.save_plan().instrument(task.span.clone()).await?;
    results.into_iter().chain([left]).collect()
}

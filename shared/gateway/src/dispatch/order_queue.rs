//! An entity's deliveries that are kept waiting go out oldest first, so that Landfall makes none stale.
//!
//! Only the front of an order queue has a message, and the worker of each that leaves goes on to the next. A queue
//! therefore moves at once however long it is, and costs the same for each of its events.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use landfall_core::Time;
use landfall_core::delivery::Lane;
use landfall_core::order::OrderKey;
use landfall_core::record::Record;
use landfall_core::step::Input;
use tracing::Instrument;

use super::attempt::{self, Progress};
use super::delivery_task::DeliveryTask;
use super::event_task::EventTask;
use crate::log;
use crate::ports::{Message, Wakeup};

/// How long a worker goes on with a queue by itself, while the rest of its batch waits to end.
const STINT: Duration = Duration::from_secs(1);

/// Takes the delivery to `name` as far as it can go now, and then those that are queued behind it.
pub(super) async fn advance(task: &EventTask<'_>, name: &str) -> Result<()> {
    let until = task.worker.store.now() + STINT;
    match (advance_one(task, name).await?, task.event.order.at(name)) {
        (Progress::Moved, Some(order_key)) => go_on(task, name, order_key, until).await,
        _ => Ok(()),
    }
}

/// Leaves the order queues that the event has no use for, and goes on with them.
pub(super) async fn advance_left(task: &EventTask<'_>) -> Result<()> {
    if !task.left.is_empty() {
        task.save_plan().instrument(task.span.clone()).await?;
    }
    let until = task.worker.store.now() + STINT;
    join_all(task.left.iter().map(|(name, order_key)| go_on(task, name, order_key, until))).await.into_iter().collect()
}

/// Takes one front after another, and leaves the queue to a message at `until`.
async fn go_on(task: &EventTask<'_>, name: &str, order_key: &OrderKey, until: Time) -> Result<()> {
    let (worker, store, mut progress) = (task.worker, &task.worker.store, Progress::Moved);
    while let Progress::Moved = progress {
        let is_ready =
            |front: &Record| front.deliveries.get(name).is_some_and(|one| one.held || one.is_due(store.now()));
        let Some(front) = worker.driver.front(name, order_key).await?.filter(is_ready) else { break };
        let Wakeup { message, .. } = Wakeup::of_delivery(&front.key, name, task.lane);
        if store.now() < until
            && let Ok(next) = advance_front(task, &message, name, front).await
        {
            progress = next;
            continue;
        }
        // A long queue takes turns with new events, and an error is met again by the message that it belongs to.
        let lane = if worker.memory.is_slow(name, store.now()) { Lane::Slow } else { Lane::Fast };
        worker.queue.enqueue(&Wakeup::of_delivery(&message.event, name, lane)).await;
        break;
    }
    Ok(())
}

async fn advance_front(before: &EventTask<'_>, message: &Message, name: &str, front: Record) -> Result<Progress> {
    let Some(task) = EventTask::new(before.worker, message, front, before.stalled).await? else {
        return Ok(Progress::Moved);
    };
    advance_one(&task, name).await
}

async fn advance_one(task: &EventTask<'_>, name: &str) -> Result<Progress> {
    let advance = async {
        match task.worker.config.destination(name) {
            Some(destination) => attempt::advance(&DeliveryTask::new(task, destination).await).await,
            None => task.step(name, Input::Hold, &[]).await.map(|()| Progress::Unmoved),
        }
    };
    advance.instrument(task.span.in_scope(|| log::attempt_span(name))).await
}

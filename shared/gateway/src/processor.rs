//! What works through the queues: each message is for an event's deliveries, or for a turn of a job or a drain.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::future::{Either, join, join_all, select};
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Services;
use crate::dispatch::Dispatcher;
use crate::jobs::Jobs;
use crate::ports::{Inbox, Message};
use crate::spill::Drain;

/// This leaves the function time for the longest attempt, and for what comes before and after it.
const LONGEST_POLLING: Duration = Duration::from_secs(30);

/// A dispatcher, and the jobs and the drain beside it.
pub struct Processor {
    dispatcher: Dispatcher,
    jobs: Jobs,
    drain: Drain,
}

fn is_for_an_event(message: &Message) -> bool {
    message.job().is_none() && message.drain().is_none()
}

impl Processor {
    /// `dispatcher` must be over the same `services`.
    pub fn new(services: &Services, dispatcher: Dispatcher) -> Self {
        Self { dispatcher, jobs: Jobs::new(services), drain: Drain::new(services) }
    }

    /// Works on all `messages` at once, and gives the result of each. One with an error is worth repeating.
    pub async fn process(&self, messages: &[Message]) -> Vec<Result<()>> {
        self.process_watched(messages, &Notify::new()).await
    }

    /// The same for a batch that keeps others from their turn, as one of a stack's few processors does.
    ///
    /// While an attempt of it is stalled, this takes further batches from the `fast` queue and works on those too.
    pub async fn process_and_poll(&self, messages: &[Message], fast: &dyn Inbox) -> Vec<Result<()>> {
        let (stalled, is_running) = (Notify::new(), AtomicBool::new(true));
        let mut own =
            pin!(async { (self.process_watched(messages, &stalled).await, is_running.store(false, Relaxed)).0 });
        if let Either::Left((results, _)) = select(&mut own, pin!(stalled.notified())).await {
            return results;
        }
        join(own, Box::pin(self.poll(fast, &is_running))).await.0
    }

    /// Takes one batch at a time, as Lambda would, while the first one `is_running` or a later one is stalled.
    async fn poll(&self, fast: &dyn Inbox, is_running: &AtomicBool) {
        let (end, mut stalled_batches) = (Instant::now() + LONGEST_POLLING, FuturesUnordered::new());
        while Instant::now() < end && (is_running.load(Relaxed) || !stalled_batches.is_empty()) {
            let next = async {
                let (taken, stalled) = (fast.take().await?, Arc::new(Notify::new()));
                let mut batch = Box::pin(self.process_taken(taken, fast, stalled.clone()));
                let has_stalled = matches!(select(&mut batch, pin!(stalled.notified())).await, Either::Right(_));
                anyhow::Ok(has_stalled.then_some(batch))
            };
            let next = match select(pin!(next), stalled_batches.by_ref().count()).await {
                Either::Left((next, _)) => next,
                Either::Right((_, next)) => next.await,
            };
            match next {
                Ok(batch) => stalled_batches.extend(batch),
                Err(error) => {
                    tracing::warn!(error = format!("{error:#}"), "others wait for a stalled attempt");
                    break;
                }
            }
        }
        stalled_batches.count().await;
    }

    /// A message that fails, or is not deleted, comes back.
    async fn process_taken(&self, taken: Vec<(Message, String)>, fast: &dyn Inbox, stalled: Arc<Notify>) {
        let (messages, receipts): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
        let results = self.process_watched(&messages, &stalled).await;
        let done: Vec<_> =
            receipts.into_iter().zip(results).filter_map(|(it, result)| result.ok().map(|()| it)).collect();
        if !done.is_empty()
            && let Err(error) = fast.delete(done).await
        {
            tracing::warn!(error = format!("{error:#}"), "some messages will come again");
        }
    }

    /// Like [`Processor::process`], and tells `stalled` as [the dispatcher](Dispatcher::process_watched) does.
    pub async fn process_watched(&self, messages: &[Message], stalled: &Notify) -> Vec<Result<()>> {
        let (of_events, others): (Vec<_>, Vec<_>) = messages.iter().cloned().partition(is_for_an_event);
        // Boxed, since they are large and rare.
        let turns = (0..others.len()).map(|index| Box::pin(self.take_turn(&others[index], &others[..index])));
        let (events, turns) = join(self.dispatcher.process_watched(&of_events, stalled), join_all(turns)).await;
        let (mut events, mut turns) = (events.into_iter(), turns.into_iter());
        messages
            .iter()
            .filter_map(|message| if is_for_an_event(message) { events.next() } else { turns.next() })
            .collect()
    }

    /// Of a batch's messages for one drain, only the first counts.
    async fn take_turn(&self, message: &Message, earlier: &[Message]) -> Result<()> {
        if let Some((source, tries)) = message.drain()
            && !earlier.iter().filter_map(Message::drain).any(|(other, _)| other == source)
        {
            self.drain.take_turn(source, tries, message.lane).await;
        }
        match message.job() {
            Some(id) => self.jobs.take_turn(id).await,
            None => Ok(()),
        }
    }
}

//! Channels in place of the queues, and a timer in place of the schedule.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use landfall_core::delivery::Lane;
use landfall_gateway::log;
use landfall_gateway::ports::{Message, Queue, Wakeup};
use landfall_gateway::processor::Processor;
use landfall_gateway::sweep::Sweeper;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::sleep;
use tracing::Instrument;

use crate::Table;

const BATCH: usize = 10;
/// On each lane.
const MAX_BATCHES: usize = 32;
/// How often a message is tried, as on a stack. After that the sweeper sends another.
const RECEIVES: usize = 5;
const SECOND: Duration = Duration::from_secs(1);

/// Stands in for the two queues.
pub struct Channels {
    fast: UnboundedSender<Message>,
    slow: UnboundedSender<Message>,
}

/// The queues, and the receiving end of each lane.
pub fn channels() -> (Channels, [UnboundedReceiver<Message>; 2]) {
    let ((fast, fast_lane), (slow, slow_lane)) = (unbounded_channel(), unbounded_channel());
    (Channels { fast, slow }, [fast_lane, slow_lane])
}

#[async_trait]
impl Queue for Channels {
    async fn send(&self, wakeup: &Wakeup) -> Result<()> {
        let Wakeup { message, delay } = wakeup.clone();
        let lane = if message.lane == Lane::Slow { self.slow.clone() } else { self.fast.clone() };
        if delay.is_zero() {
            return Ok(lane.send(message)?);
        }
        tokio::spawn(async move {
            sleep(delay).await;
            _ = lane.send(message);
        });
        Ok(())
    }
}

/// Works through one lane. Each batch goes to the processor that is then the latest.
pub async fn process(latest: watch::Receiver<Arc<Processor>>, mut lane: UnboundedReceiver<Message>) {
    let running = Arc::new(Semaphore::new(MAX_BATCHES));
    while let Ok(permit) = running.clone().acquire_owned().await {
        let mut batch = Vec::new();
        if lane.recv_many(&mut batch, BATCH).await == 0 {
            return;
        }
        let processor = latest.borrow().clone();
        tokio::spawn(async move {
            let stalled = Notify::new();
            let mut work = pin!(async {
                for _ in 0..RECEIVES {
                    let results = processor.process_watched(&batch, &stalled).instrument(log::local_request_span());
                    let mut results = results.await.into_iter();
                    batch.retain(|_| results.next().is_some_and(|result| result.is_err()));
                    if batch.is_empty() {
                        break;
                    }
                    sleep(SECOND).await;
                }
            });
            tokio::select! {
                () = &mut work => return,
                () = stalled.notified() => drop(permit),
            }
            work.await;
        });
    }
}

/// Queues what the process before this one has left.
pub async fn recover(sweeper: &Sweeper) {
    async { sweeper.recover().await.log_problems() }.instrument(log::local_request_span()).await;
}

/// Looks for due work each second, since that is how the other commands reach this process.
pub async fn sweep(sweeper: &Sweeper, table: &Table) -> Infallible {
    let (mut second, mut reported) = (0_u64, Vec::new());
    loop {
        tick(sweeper, table, second, &mut reported).instrument(log::local_request_span()).await;
        second += 1;
        sleep(SECOND).await;
    }
}

/// A destination that has been `reported` as removed is not reported again.
async fn tick(sweeper: &Sweeper, table: &Table, second: u64, reported: &mut Vec<String>) {
    let mut sweep = match second {
        _ if second.is_multiple_of(60) => sweeper.run().await,
        _ if second.is_multiple_of(10) => sweeper.sweep().await,
        _ => {
            let mut sweep = sweeper.queue_overdue().await;
            sweep.errors.extend(sweeper.wake_jobs().await.err());
            sweep
        }
    };
    sweep.removed.retain(|name| !reported.contains(name));
    sweep.log_problems();
    reported.extend(sweep.removed);
    if second % 3600 == 60 {
        let table = table.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || table.delete_expired()).await {
            tracing::warn!(error = format!("{error:#}"), "expired events not deleted");
        }
    }
}

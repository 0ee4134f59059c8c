//! The steps of one event's deliveries share their writes, since each write is of the whole record.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow};
use landfall_core::record::Record;
use landfall_core::step::{Input, Transition};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::memory::lock;
use crate::driver::{Change, Driver};

/// How long a result waits for those of the event's other attempts.
const LINGER: Duration = Duration::from_millis(250);
/// With fewer still to come, it would save too little.
const WORTH_LINGERING: usize = 2;

/// An input, with its destination.
type Step = (String, Input);
/// The step that was stored, unless it was refused.
type Stored = Result<Option<Transition>, Arc<anyhow::Error>>;

#[derive(Default)]
pub(super) struct JointWrites {
    waiting: Mutex<Vec<(Step, oneshot::Sender<Stored>)>>,
    in_flight: AtomicUsize,
}

impl JointWrites {
    /// Runs an attempt, for whose result the others' may wait a moment.
    pub async fn during<T>(&self, attempt: impl Future<Output = T>) -> T {
        self.in_flight.fetch_add(1, Relaxed);
        let result = attempt.await;
        self.in_flight.fetch_sub(1, Relaxed);
        result
    }

    /// Stores a step, together with all that wait when the record is next free. `base` has the rest of that change.
    pub async fn commit(
        &self,
        driver: &Driver,
        (record, base): (&tokio::sync::Mutex<Record>, Change<'_>),
        step: Step,
    ) -> Result<Option<Transition>> {
        let lingers = matches!(step.1, Input::Finish { .. }) && self.in_flight.load(Relaxed) >= WORTH_LINGERING;
        let (reply, mut answer) = oneshot::channel();
        lock(&self.waiting).push((step, reply));
        let early = if lingers { timeout(LINGER, &mut answer).await.ok() } else { None };
        let stored = match early {
            Some(stored) => stored,
            None => {
                let mut record = record.lock().await;
                match answer.try_recv() {
                    Ok(stored) => Ok(stored),
                    Err(_) => {
                        self.write_waiting(driver, &mut record, base).await;
                        answer.await
                    }
                }
            }
        };
        stored?.map_err(|error| Arc::try_unwrap(error).unwrap_or_else(|shared| anyhow!("{shared:#}")))
    }

    async fn write_waiting(&self, driver: &Driver, record: &mut Record, base: Change<'_>) {
        let (steps, replies): (Vec<_>, Vec<_>) = std::mem::take(&mut *lock(&self.waiting)).into_iter().unzip();
        let inputs: Vec<_> = steps.iter().map(|(name, input)| (name.as_str(), input.clone())).collect();
        let mut committed = driver.commit(record, &Change { inputs: &inputs, ..base }).await.map_err(Arc::new);
        for ((name, _), reply) in steps.iter().zip(replies) {
            let own = committed.as_mut().map_err(|error| error.clone()).map(|committed| {
                let index = committed.steps.iter().position(|(other, _)| other == name)?;
                Some(committed.steps.swap_remove(index).1)
            });
            _ = reply.send(own);
        }
    }
}

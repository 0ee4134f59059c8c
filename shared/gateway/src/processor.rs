//! What works through the queues: each message is for an event's deliveries, or for a turn of a job.

use anyhow::Result;
use futures_util::future::{join, join_all};

use crate::Services;
use crate::dispatch::Dispatcher;
use crate::jobs::Jobs;
use crate::ports::Message;

/// A dispatcher, and the jobs beside it.
pub struct Processor {
    dispatcher: Dispatcher,
    jobs: Jobs,
}

impl Processor {
    /// `dispatcher` must be over the same `services`.
    pub fn new(services: &Services, dispatcher: Dispatcher) -> Self {
        Self { dispatcher, jobs: Jobs::new(services) }
    }

    /// Works on all `messages` at once, and gives the result of each. One with an error is worth repeating.
    pub async fn process(&self, messages: &[Message]) -> Vec<Result<()>> {
        let of_events: Vec<_> = messages.iter().filter(|message| message.job().is_none()).cloned().collect();
        // Boxed, since they are large and rare.
        let turns = messages.iter().filter_map(Message::job).map(|id| Box::pin(self.jobs.take_turn(id)));
        let (events, jobs) = join(self.dispatcher.process(&of_events), join_all(turns)).await;
        let (mut events, mut jobs) = (events.into_iter(), jobs.into_iter());
        messages
            .iter()
            .filter_map(|message| if message.job().is_some() { jobs.next() } else { events.next() })
            .collect()
    }
}

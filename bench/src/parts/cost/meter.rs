//! Runs the functions as Lambda would, and counts all that is billed.

use std::thread::sleep;
use std::time::Instant;

use anyhow::{Context, Result};
use landfall_config::cost::Usage;
use landfall_config::{FUNCTION_MEMORY, PROCESSOR_BINARY};
use serde_json::json;

use crate::rig::capacity::{OBJECT_BYTES, READ_UNITS, TABLE_BYTES, Tally, WRITE_UNITS};
use crate::rig::events::Webhook;
use crate::rig::lambda::{Function, Invocation};
use crate::rig::programs::Release;
use crate::rig::stack::{self, Inbox, Stack};

const INVOCATIONS: &str = "invocations";
const GB_SECONDS: &str = "GB-seconds";
const LOG_BYTES: &str = "log bytes";
/// Lambda's receive and delete for each batch.
const POLLER_CALLS: &str = "receives and deletes";
/// CloudWatch bills this much more for each line.
const LINE_OVERHEAD: usize = 26;
/// Lambda's own START, END and REPORT lines. The first release's template has them logged, and today's does not.
const PLATFORM_LOG: usize = 270 + 3 * LINE_OVERHEAD;
const FIRST_PROCESSOR_MEMORY: u32 = 512;

/// What AWS bills of `tally`.
pub fn usage(tally: &Tally) -> Usage {
    Usage {
        write_units: tally.get(WRITE_UNITS),
        read_units: tally.get(READ_UNITS),
        object_puts: tally.get("PutObject") + tally.get("ListObjects"),
        object_gets: tally.get("GetObject"),
        queue_calls: tally.get("SendMessage") + tally.get("SendMessageBatch") + tally.get(POLLER_CALLS),
        api_requests: 0.0,
        invocations: tally.get(INVOCATIONS),
        gb_seconds: tally.get(GB_SECONDS),
        log_bytes: tally.get(LOG_BYTES),
        table_bytes: tally.get(TABLE_BYTES),
        object_bytes: tally.get(OBJECT_BYTES),
    }
}

pub struct Meter<'a> {
    stack: &'a Stack<'a>,
    ingest: Function,
    processor: Function,
    sweeper: Function,
    processor_memory: u32,
    /// The most messages that the processor gets at a time.
    batch: usize,
    ran: Tally,
    logged_before: f64,
}

impl<'a> Meter<'a> {
    /// Starts to count once the functions have warmed up on `first`, which may not be empty and sets the batches' size.
    pub fn start(stack: &'a Stack<'a>, first: &[Webhook]) -> Result<Self> {
        let (sweeper, _) = Function::start(stack.landfall("sweeper"), &json!({}))?;
        let (ingest, processor) = (stack.open(Inbox::Fetched, &first[0])?.0, stack.processor()?);
        let (batch, ran) = (first.len(), Tally::default());
        let processor_memory = match stack.release {
            Release::First => FIRST_PROCESSOR_MEMORY,
            Release::Today => {
                let functions = stack.settings()?.to_stack().functions;
                functions.iter().find(|it| it.binary == PROCESSOR_BINARY).context("there is no processor")?.memory
            }
        };
        let mut meter = Self { stack, ingest, processor, sweeper, processor_memory, batch, ran, logged_before: 0.0 };
        meter.send(&first[1..])?;
        meter.drain()?;
        stack.destination.expect(first)?;
        (meter.ran, meter.logged_before) = (Tally::default(), meter.log_bytes()?);
        stack.aws.state().tally = Some(Tally::default());
        Ok(meter)
    }

    /// Sends `webhooks` to ingest, and then the messages that are due to the processor.
    pub fn send(&mut self, webhooks: &[Webhook]) -> Result<()> {
        for webhook in webhooks {
            self.count(&self.stack.send(&self.ingest, webhook)?, FUNCTION_MEMORY);
        }
        self.process_due()
    }

    pub fn sweep(&mut self) -> Result<()> {
        self.count(&self.sweeper.invoke(&json!({}))?, FUNCTION_MEMORY);
        Ok(())
    }

    /// Gives the processor each message when its delay ends, until none is left.
    pub fn drain(&mut self) -> Result<()> {
        loop {
            let Some(due) = self.stack.aws.state().queue.iter().map(|message| message.due).min() else { return Ok(()) };
            sleep(due.saturating_duration_since(Instant::now()));
            self.process_due()?;
        }
    }

    /// All that was used, for each of so many `shares`.
    pub fn finish(mut self, shares: usize) -> Result<Tally> {
        self.ran.add(LOG_BYTES, self.log_bytes()? - self.logged_before);
        let called = self.stack.aws.state().tally.take().context("nothing was counted")?;
        let all = called.0.into_iter().chain(self.ran.0);
        Ok(Tally(all.map(|(what, amount)| (what, amount / shares as f64)).collect()))
    }

    fn process_due(&mut self) -> Result<()> {
        let now = Instant::now();
        let due: Vec<_> = self.stack.aws.state().queue.extract_if(.., |message| message.due <= now).collect();
        for batch in due.chunks(self.batch) {
            self.count(&stack::process(&self.processor, batch)?, self.processor_memory);
            self.ran.add(POLLER_CALLS, 2.0);
        }
        Ok(())
    }

    fn count(&mut self, invocation: &Invocation, memory: u32) {
        let seconds = invocation.billed_time().as_micros().div_ceil(1000) as f64 / 1000.0;
        self.ran.add(INVOCATIONS, 1.0);
        self.ran.add(GB_SECONDS, seconds * f64::from(memory) / 1024.0);
        self.ran.add(LOG_BYTES, if self.stack.release == Release::First { PLATFORM_LOG as f64 } else { 0.0 });
    }

    fn log_bytes(&self) -> Result<f64> {
        let logs = [&self.ingest, &self.processor, &self.sweeper].into_iter().map(Function::log);
        Ok(logs.collect::<Result<String>>()?.lines().map(|line| (line.len() + LINE_OVERHEAD) as f64).sum())
    }
}

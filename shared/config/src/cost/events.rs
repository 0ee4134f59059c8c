//! What one event uses, if every destination of its source takes it at the first attempt.

use std::time::Duration;

use landfall_core::record::{COSTLY_INLINE, MAX_INLINE, MAX_INLINE_INFLATED};
use landfall_providers::Scheme;

use super::Usage;
use crate::to_plan::functions;
use crate::values::DAY;
use crate::{Config, Destination, Source};

// In bytes: the parts of a record, a small item with what DynamoDB adds to it, and the lines of the log.
const NEW_RECORD: f64 = 505.0;
const DELIVERY: f64 = 175.0;
const POSITION: f64 = 190.0;
const KEY: f64 = 75.0;
const POINTER: f64 = 130.0;
const SMALL_ITEM: f64 = 210.0;
const REQUEST_LOG: f64 = 690.0;
const ATTEMPT_LOG: f64 = 640.0;
/// In milliseconds, for each call to AWS with the work around it.
const CALL: f64 = 6.0;
/// An event enters two indexes and leaves one.
const INDEX_WRITES: f64 = 3.0;

/// How events come and go.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// A body's size in bytes.
    pub size: usize,
    /// How many a processor gets at once: 1 on a quiet stack, and up to 10 on a busy one.
    pub batch: u32,
    /// How long a destination takes to answer.
    pub answer_time: Duration,
}

impl Load {
    /// What its record holds of a body, if not a pointer. It deflates as the benchmark's invoices do.
    fn inline_bytes(&self) -> Option<f64> {
        let size = self.size as f64;
        let deflated = (0.7 * size).min(655.0 + 0.217 * size);
        (self.size <= MAX_INLINE_INFLATED && deflated <= MAX_INLINE as f64).then_some(deflated)
    }

    /// What one event of `source` uses.
    pub fn usage(&self, config: &Config, source: &Source) -> Usage {
        let route = Route::new(self, config, source);
        let (is_large, batch) = (self.inline_bytes().is_none(), f64::from(self.batch));
        let (puts, gets) = (f64::from(is_large), f64::from(is_large && route.destinations > 0.0));
        let ingest = Usage::invocation(functions::ingest(config, source).memory, CALL * (2.0 + puts), REQUEST_LOG);
        let batch_of = |milliseconds| {
            let invocation = Usage::invocation(functions::processor(config).memory, milliseconds, 0.0);
            (invocation + Usage { queue_calls: 2.0, ..Usage::default() }) * batch.recip()
        };
        let waiting = self.answer_time.as_secs_f64() * 1000.0 * route.destinations.min(1.0);
        let calls = 3.0 + gets + 5.0 * route.ordered.min(1.0) + route.lookups.min(1.0) + 0.1 * batch;
        let months = source.retention.as_secs_f64() / (30 * DAY).as_secs_f64();
        let rest = Usage {
            write_units: route.write_units(batch),
            // The record, and for each order its watermark and its queue, before and after.
            read_units: 1.0 + 3.0 * route.ordered + route.settling,
            object_puts: puts,
            object_gets: gets,
            queue_calls: 1.0 + route.settling,
            api_requests: f64::from(uses_api(config, source)),
            log_bytes: ATTEMPT_LOG * route.destinations,
            table_bytes: months * (route.finished + SMALL_ITEM * (1.0 + route.ordered + route.lookups)),
            object_bytes: months * puts * self.size as f64,
            ..Usage::default()
        };
        ingest + batch_of(waiting + CALL * calls) + batch_of(3.0 * CALL) * route.settling + rest
    }
}

fn uses_api(config: &Config, source: &Source) -> bool {
    config.stack.domain.is_some() || config.stack.function_urls == Some(false) || source.needs_api_route()
}

/// How many of a source's destinations are of each kind, and how large that makes a record.
struct Route {
    destinations: f64,
    ordered: f64,
    sorted: f64,
    settling: f64,
    committing: f64,
    rated: f64,
    limited: f64,
    lookups: f64,
    /// The items that remember a token or a signature.
    claims: f64,
    has_first_round: bool,
    new: f64,
    finished: f64,
}

impl Route {
    fn new(load: &Load, config: &Config, source: &Source) -> Self {
        let count =
            |is_it: &dyn Fn(&Destination) -> bool| config.destinations_of(source).filter(|to| is_it(to)).count() as f64;
        let is_ordered = |to: &Destination| to.order_of(source).is_some();
        let (destinations, sorted) = (count(&|_| true), count(&|to| is_ordered(to) && to.is_sorted()));
        let (keys, has_order) =
            (source.keys.as_ref().map_or(0.0, |it| it.by_name.len() as f64), source.provider.order.is_some());
        let new = NEW_RECORD + load.inline_bytes().unwrap_or(POINTER) + POSITION * f64::from(has_order) + KEY * keys;
        let provider = &source.provider;
        Self {
            destinations,
            ordered: count(&is_ordered),
            sorted,
            settling: count(&|to| is_ordered(to) && to.settle.is_some()),
            committing: count(&|to| to.sink.commits_writes()),
            rated: count(&|to| to.rate.is_some()),
            limited: count(&|to| to.max_in_flight.is_some()),
            lookups: if keys > 0.0 { keys + destinations + f64::from(has_order) } else { 0.0 },
            claims: f64::from(provider.signs_without_time())
                + f64::from(provider.schemes.iter().any(Scheme::has_nonce)),
            has_first_round: sorted == 0.0 && load.inline_bytes().is_some_and(|bytes| bytes >= COSTLY_INLINE as f64),
            new,
            finished: new + DELIVERY * destinations,
        }
    }

    /// A write is billed on the whole item, by the KB, and in a transaction twice.
    fn write_units(&self, batch: f64) -> f64 {
        let [new, record] = [self.new, self.finished].map(|bytes| (bytes / 1024.0).ceil());
        // Several destinations' steps come to about two writes.
        let shared = |steps: f64| steps.min(2.0) * record;
        let put = if self.sorted > 0.0 { 2.0 * (new + self.sorted) } else { new };
        let claims = if self.has_first_round { self.destinations.min(1.0) } else { shared(self.destinations) };
        let in_transactions = self.committing.max(self.sorted);
        let results = match self.destinations {
            0.0 => record,
            all => shared(all - in_transactions) + 2.0 * (in_transactions * record + self.sorted + self.committing),
        };
        let small = 2.0 * (self.ordered + self.limited) + self.rated / batch + self.lookups + self.claims;
        put + INDEX_WRITES + claims + shared(self.settling) + results + small
    }
}

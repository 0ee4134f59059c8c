//! What AWS bills, and its list prices: us-east-1 in December 2026, first tier, no free tier.

use std::ops::{Add, Mul};

use landfall_deploy::plan::Architecture;

const GB: f64 = (1 << 30) as f64;
const MILLION: f64 = 1e6;

/// Amounts of what is billed by use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// DynamoDB's, the indexes' among them.
    pub write_units: f64,
    /// DynamoDB's.
    pub read_units: f64,
    /// Puts and listings in S3.
    pub object_puts: f64,
    /// Gets in S3.
    pub object_gets: f64,
    /// Sends, receives and deletes in SQS.
    pub queue_calls: f64,
    /// Requests through the HTTP API.
    pub api_requests: f64,
    /// Lambda's.
    pub invocations: f64,
    /// Lambda's.
    pub gb_seconds: f64,
    /// What is written to the logs.
    pub log_bytes: f64,
    /// What stays in the table, for a month.
    pub table_bytes: f64,
    /// What stays in the bucket, for a month.
    pub object_bytes: f64,
}

/// Dollars.
#[derive(Clone, Copy, Debug)]
pub struct Bill {
    /// For each service, by its name.
    pub services: [(&'static str, f64); 6],
    /// For keeping the items, the objects and the logs for a month.
    pub storage: f64,
}

impl Bill {
    /// For all the services, without storage.
    pub fn total(&self) -> f64 {
        self.services.iter().map(|(_, dollars)| dollars).sum()
    }
}

impl Usage {
    /// One invocation of a function with so many MB, which writes `log_bytes`.
    pub(super) fn invocation(memory: u32, milliseconds: f64, log_bytes: f64) -> Self {
        let gb_seconds = f64::from(memory) / 1024.0 * milliseconds / 1000.0;
        Self { invocations: 1.0, gb_seconds, log_bytes, ..Self::default() }
    }

    /// What it costs.
    pub fn bill(&self, architecture: Architecture) -> Bill {
        let gb_second = if architecture == Architecture::Arm64 { 13.3334 } else { 16.6667 };
        let by_the_million = [
            ("DynamoDB", 0.625 * self.write_units + 0.125 * self.read_units),
            ("S3", 5.0 * self.object_puts + 0.4 * self.object_gets),
            ("SQS", 0.4 * self.queue_calls),
            ("HTTP API", self.api_requests),
            ("Lambda", 0.2 * self.invocations + gb_second * self.gb_seconds),
            ("logs", 0.5 * MILLION / GB * self.log_bytes),
        ];
        // The table's is $0.25, and $0.20 more for point-in-time recovery.
        let storage = (0.45 * self.table_bytes + 0.023 * self.object_bytes + 0.03 * self.log_bytes) / GB;
        Bill { services: by_the_million.map(|(service, dollars)| (service, dollars / MILLION)), storage }
    }

    fn combine(self, other: Self, with: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            write_units: with(self.write_units, other.write_units),
            read_units: with(self.read_units, other.read_units),
            object_puts: with(self.object_puts, other.object_puts),
            object_gets: with(self.object_gets, other.object_gets),
            queue_calls: with(self.queue_calls, other.queue_calls),
            api_requests: with(self.api_requests, other.api_requests),
            invocations: with(self.invocations, other.invocations),
            gb_seconds: with(self.gb_seconds, other.gb_seconds),
            log_bytes: with(self.log_bytes, other.log_bytes),
            table_bytes: with(self.table_bytes, other.table_bytes),
            object_bytes: with(self.object_bytes, other.object_bytes),
        }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |own, other| own + other)
    }
}

impl Mul<f64> for Usage {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        self.combine(self, |own, _| own * times)
    }
}

//! AWS's list prices.

use super::meter::{GB_SECONDS, INVOCATIONS, LOG_BYTES, POLLER_CALLS};
use crate::rig::capacity::{OBJECT_BYTES, READ_UNITS, TABLE_BYTES, Tally, WRITE_UNITS};

const GB: f64 = (1 << 30) as f64;

/// Dollars for a million of each: us-east-1, first tier, x86_64, no free tier.
pub const PRICES: [(&str, &[(&str, f64)]); 5] = [
    ("DynamoDB", &[(WRITE_UNITS, 0.625), (READ_UNITS, 0.125)]),
    ("S3", &[("PutObject", 5.0), ("ListObjects", 5.0), ("GetObject", 0.4)]),
    ("SQS", &[("SendMessage", 0.4), (POLLER_CALLS, 0.4)]),
    ("Lambda", &[(INVOCATIONS, 0.2), (GB_SECONDS, 16.6667)]),
    ("logs", &[(LOG_BYTES, 0.5e6 / GB)]),
];
/// The same for keeping each byte a month. The table's is $0.25, and $0.20 more for point-in-time recovery.
pub const STORAGE_PRICES: [(&str, f64); 3] =
    [(TABLE_BYTES, 0.45e6 / GB), (OBJECT_BYTES, 0.023e6 / GB), (LOG_BYTES, 0.03e6 / GB)];

/// Dollars for a million times `tally`.
pub fn price(tally: &Tally, prices: &[(&str, f64)]) -> f64 {
    prices.iter().map(|(what, price)| tally.get(what) * price).sum()
}

pub fn total(tally: &Tally) -> f64 {
    PRICES.iter().map(|(_, prices)| price(tally, prices)).sum()
}

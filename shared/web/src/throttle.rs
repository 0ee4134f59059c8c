//! Limits how often a warning is logged.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// Keeps a warning that strangers can cause from filling the log.
#[derive(Default)]
pub struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub fn is_due(&self) -> bool {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = last.is_none_or(|last| last.elapsed() >= WARNING_INTERVAL);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

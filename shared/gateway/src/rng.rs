//! Chance, which the simulation seeds.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// Draws tokens and jitter. Never a secret.
pub struct Rng(Mutex<fastrand::Rng>);

impl Rng {
    /// One that no other process shares.
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self::seeded(getrandom::u64()?))
    }

    /// One that repeats.
    pub fn seeded(seed: u64) -> Self {
        Self(Mutex::new(fastrand::Rng::with_seed(seed)))
    }

    pub(crate) fn roll(&self) -> u64 {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).u64(..)
    }

    pub(crate) fn token(&self) -> String {
        format!("{:016x}", self.roll())
    }

    /// A duration from zero to `most`.
    pub(crate) fn up_to(&self, most: Duration) -> Duration {
        Duration::from_millis(self.roll() % (most.as_millis() as u64 + 1))
    }
}

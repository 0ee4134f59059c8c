//! The spill: what is answered from it is there until it is stored, and it always empties.

use anyhow::{Result, bail};
use tokio::time::sleep;

use super::{MOST_CALM_SWEEPS, Run};
use crate::MINUTE;
use crate::services::spilled_bodies;

impl Run {
    /// Whether a request with `body` has been put in the spill, so that its answer says nothing of the table.
    pub(super) fn was_spilled(&self, body: &[u8]) -> bool {
        self.world.state().spilled.contains(body)
    }

    /// Whether `body` is there now.
    pub(super) fn is_in_spill(&self, body: &[u8]) -> bool {
        self.world.state().objects.iter().any(|(key, object)| spilled_bodies(key, object).iter().any(|it| it == body))
    }

    /// Lets the sweeper and the processors empty it. Call this in a calm.
    pub(super) async fn drain_spill(&self) -> Result<()> {
        for _ in 0..MOST_CALM_SWEEPS {
            if !self.world.state().objects.keys().any(|key| key.starts_with("spill/")) {
                return Ok(());
            }
            self.count("spills left to the sweeper");
            self.inspector.sweeper.wake_drains().await?;
            sleep(MINUTE).await;
        }
        bail!("promise 2: an event is stranded in the spill")
    }
}

//! A destination's health, its test and its signing secret.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use landfall_config::SecretName;
use landfall_core::EventKey;
use landfall_core::event::{Event, PROBE_SOURCE};
use landfall_core::health::{Health, HealthInput};
use landfall_core::record::{Plan, Record};
use landfall_providers::Secret;
use serde_json::json;

use super::Operations;
use crate::bodies::store_body;
use crate::health::TRUSTED_FOR;
use crate::ports::Wakeup;
use crate::secrets::{self, rotated};

/// How long the old secret signs beside the new one.
pub const ROTATION_OVERLAP: Duration = Duration::from_secs(24 * 60 * 60);
const PROBE_TYPE: &str = "landfall.test";

impl Operations {
    /// The health of `destination` now.
    pub async fn health(&self, destination: &str) -> Result<Health> {
        self.driver.health.read(destination).await
    }

    /// The destinations that have held deliveries, whether or not they are still configured.
    pub async fn destinations_with_holds(&self) -> Result<BTreeSet<String>> {
        self.store.destinations_with_holds().await
    }

    /// How many deliveries are held for `destination`.
    pub async fn count_held(&self, destination: &str) -> Result<usize> {
        Ok(self.store.map_held(destination, drop).await?.len())
    }

    /// Holds what comes for `destination`, and gives its health before. Once this returns, no worker takes up another
    /// delivery.
    pub async fn pause(&self, destination: &str) -> Result<Health> {
        let was = self.driver.health.apply(destination, &HealthInput::Pause).await?;
        tokio::time::sleep(TRUSTED_FOR).await;
        Ok(was)
    }

    /// Ends the rest that a 429 has asked for. Once this returns, no worker keeps to it.
    pub(super) async fn lift_throttles(&self, destinations: BTreeSet<String>) -> Result<()> {
        let mut was_slowed = false;
        for name in destinations {
            was_slowed |=
                self.driver.health.apply(&name, &HealthInput::LiftThrottle).await?.slowed(self.now()).is_some();
        }
        if was_slowed {
            tokio::time::sleep(TRUSTED_FOR).await;
        }
        Ok(())
    }

    /// Stores a synthetic event that gets one attempt at `destination`, and gives its message.
    pub async fn probe(&self, destination: &str) -> Result<Wakeup> {
        let (id, now) = (format!("test_{}", self.store.rng.token()), self.now());
        let body = json!({"id": id, "type": PROBE_TYPE, "created_at": now.to_string(), "destination": destination});
        let body = store_body(&*self.blobs, &EventKey::new(PROBE_SOURCE, &id), &body.to_string().into(), now).await?;
        let event = Event {
            headers: [("content-type".into(), "application/json".into())].into(),
            test: true,
            ..Event::new(PROBE_SOURCE, "landfall", id, PROBE_TYPE.into(), now)
        };
        let mut record = Record::new(event, body, now, self.store.rng.token());
        record.plan(&Plan { destinations: vec![destination.into()], ..Plan::default() });
        self.store.insert(&record).await?;
        Ok(Wakeup::now(record.key))
    }

    /// The newest secret that signs `destination`'s requests, as Standard Webhooks libraries take it.
    pub async fn signing_secret(&self, destination: &str) -> Result<Secret> {
        let secrets = self.secrets.get(&SecretName::Signing(destination.into()), self.now()).await?;
        let newest = secrets.first().context("the signing secret is empty")?.expose();
        Ok(Secret::new(&format!("whsec_{}", newest.strip_prefix("whsec_").unwrap_or(newest))))
    }

    /// Makes a new signing secret. The old one signs too, for [`ROTATION_OVERLAP`].
    pub async fn rotate_signing_secret(&self, destination: &str) -> Result<()> {
        let (store, name, now) = (self.secrets.store(), SecretName::Signing(destination.into()), self.now());
        let new = secrets::generate()?;
        store.write(&name, &rotated(&new, &store.read(&name).await?, now, now + ROTATION_OVERLAP)).await
    }
}

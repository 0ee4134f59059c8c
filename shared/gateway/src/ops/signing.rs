//! Pauses a destination that is added back with a signing secret which its service cannot have yet.

use std::collections::BTreeMap;

use anyhow::Result;
use landfall_config::SecretName;
use landfall_core::Time;
use landfall_core::health::HealthInput;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Operations;
use crate::store::DocumentKey;

const REASON: &str = "it came back with a new signing secret, which its service needs before it is resumed";

/// Which secret a destination had when a gateway last started with it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Known {
    /// Its ARN, or without one the start of its hash.
    secret: String,
    /// Whether a gateway has since started without the destination.
    removed: bool,
}

/// What tells one signing secret from another.
enum Identity {
    /// A stack makes a new secret whenever it gains a destination, and a rotation keeps the ARN.
    Arn(String),
    /// Of each value, newest first. The owner may change these while the destination stays.
    Hashes(Vec<String>),
}

impl Identity {
    fn replaces(&self, known: &Known) -> bool {
        match self {
            Self::Arn(arn) => *arn != known.secret,
            Self::Hashes(hashes) => known.removed && !hashes.contains(&known.secret),
        }
    }

    fn into_known(self) -> Known {
        let secret = match self {
            Self::Arn(arn) => arn,
            Self::Hashes(mut hashes) => hashes.swap_remove(0),
        };
        Known { secret, removed: false }
    }
}

impl Operations {
    /// Pauses each destination whose signing secret is new since it was removed. Call it before delivering anything.
    pub async fn pause_for_new_secrets(&self) -> Result<()> {
        let mut saved = self.store.document::<BTreeMap<String, Known>>(DocumentKey::SigningSecrets).await?;
        let mut present = BTreeMap::new();
        for secret in self.config.destination_secrets() {
            let SecretName::Signing(name) = &secret else { continue };
            let Some(identity) = self.identity(&secret).await? else { continue };
            let is_new = match saved.value.get(name) {
                Some(known) => identity.replaces(known),
                None => self.was_removed_unrecorded(name).await?,
            };
            // Before the secret is recorded, so that a crash between the two only repeats the pause.
            if is_new {
                self.driver.health.apply(name, &HealthInput::PauseBecause(REASON.into())).await?;
            }
            present.insert(name.clone(), identity.into_known());
        }
        let record = |known: &mut BTreeMap<String, Known>| {
            known.values_mut().for_each(|known| known.removed = true);
            known.extend(present.clone());
        };
        self.store.revise(&mut saved, record).await
    }

    /// None for a secret that is not deployed.
    async fn identity(&self, secret: &SecretName) -> Result<Option<Identity>> {
        if let Some(arn) = self.secrets.store().arn(secret) {
            return Ok(Some(Identity::Arn(arn.into())));
        }
        // At the epoch nothing has lapsed, so a rotated secret still has the value that was recorded.
        let values = self.secrets.get(secret, Time::EPOCH).await?;
        let hashes = values.iter().map(|value| hex::encode(&Sha256::digest(value.expose())[..3]));
        Ok((!values.is_empty()).then(|| Identity::Hashes(hashes.collect())))
    }

    /// Whether deliveries were held for it while it was gone, with no record of the secret that it had.
    async fn was_removed_unrecorded(&self, name: &str) -> Result<bool> {
        let last = self.heartbeat().await?;
        let was_absent = last.at.is_some() && !last.fingerprints.contains_key(&format!("destinations.{name}"));
        Ok(was_absent && self.count_held(name).await? > 0)
    }
}

//! Checking a request against its source's secrets.

use std::sync::Arc;

use futures_util::future::join;
use landfall_config::{SecretName, Source};
use landfall_providers::{Request, Secret, Verified, VerifyError};

use super::Problem;
use super::measures::Signature;
use crate::ports::Clock;
use crate::secrets::Secrets;
use crate::{Services, redactor};

pub(super) struct Verifier {
    secrets: Arc<Secrets>,
    clock: Arc<dyn Clock>,
}

impl Verifier {
    pub fn new(services: &Services) -> Self {
        Self { secrets: services.secrets.clone(), clock: services.store.clock().clone() }
    }

    /// Also says in `signature` what the alarms are to make of the request.
    pub async fn verify(
        &self,
        source: &Source,
        request: &Request,
        signature: &mut Signature,
    ) -> Result<Verified, Problem> {
        let name = SecretName::Source(source.name.clone());
        let verdict = self.with_secret(&name, |secrets| source.provider.verify(secrets, request)).await;
        let verdict = verdict.and_then(|verdict| Ok(verdict?));
        *signature = Signature::of(&source.provider, request, verdict.as_ref().err());
        verdict
    }

    /// The verdict of `check` on the secret, which is read again if it may be the cause of a failure.
    pub async fn with_secret<T>(
        &self,
        name: &SecretName,
        check: impl Fn(&[Secret]) -> Result<T, VerifyError>,
    ) -> Result<Result<T, VerifyError>, Problem> {
        match check(&self.secrets.get(name, self.clock.now()).await.map_err(Problem::SecretUnavailable)?) {
            // The secret may have just been set, or rotated with no overlap.
            Err(VerifyError::Mismatch | VerifyError::NoKey) => {
                Ok(check(&self.secrets.reread(name, self.clock.now()).await.map_err(Problem::SecretUnavailable)?))
            }
            verdict => Ok(verdict),
        }
    }

    /// Reads `source`'s secret, and the key of its hashes, into the cache. None if a variable gives the secret.
    pub fn prefetch(&self, source: &Source) -> Option<impl Future<Output = ()>> {
        let name = SecretName::Source(source.name.clone());
        (!self.secrets.is_overridden(&name)).then_some(async move {
            let now = self.clock.now();
            _ = join(self.secrets.get(&name, now), redactor::key(&self.secrets, source, now)).await;
        })
    }
}

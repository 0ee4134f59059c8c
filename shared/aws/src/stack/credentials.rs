//! The operator's AWS credentials, from wherever `sam` would take them.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aws_config::credential_process::CredentialProcessProvider;
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use landfall_core::printable::quoted;
use tokio::sync::Mutex;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(60);

struct Sources {
    sdk: SharedCredentialsProvider,
    /// The AWS CLI, which knows `aws login` sessions and asks for the code of an `mfa_serial`.
    cli: CredentialProcessProvider,
}

impl Sources {
    async fn load(&self) -> Result<Credentials, CredentialsError> {
        match self.sdk.provide_credentials().await {
            Err(error) if !matches!(error, CredentialsError::CredentialsNotLoaded(_)) => {
                self.cli.provide_credentials().await.map_err(|_| error)
            }
            result => result,
        }
    }
}

/// Loads them before any call, since a call's timeout would cut a prompt short.
pub async fn load(sdk: SharedCredentialsProvider, profile: Option<&str>) -> Result<SharedCredentialsProvider> {
    let profile = profile.map(|name| format!(" --profile {}", quoted(name))).unwrap_or_default();
    let cli = CredentialProcessProvider::new(format!("aws configure export-credentials --format process{profile}"));
    let sources = Sources { sdk, cli };
    let first = sources.load().await.with_context(|| {
        format!("cannot get AWS credentials; sign in, and check them with: aws sts get-caller-identity{profile}")
    })?;
    let shared = Arc::new((sources, Mutex::new(first)));
    Ok(SharedCredentialsProvider::new(provide_credentials_fn(move || {
        let shared = shared.clone();
        // As a task of its own, a renewal outlives the call that started it.
        let current = tokio::spawn(async move {
            let (sources, held) = &*shared;
            let mut held = held.lock().await;
            if held.expiry().is_some_and(|expiry| expiry < SystemTime::now() + MARGIN) {
                *held = sources.load().await?;
            }
            Ok(held.clone())
        });
        async { current.await.map_err(CredentialsError::unhandled)? }
    })))
}

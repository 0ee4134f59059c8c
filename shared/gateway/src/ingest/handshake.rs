//! Answering a provider's test of the endpoint. Nothing is stored.

use http::{HeaderValue, Response};
use landfall_config::{SecretName, Source};
use landfall_providers::{Greeting, Secret, VerifyError};

use super::{Problem, Progress, Request, STATUS_HEADER};
use crate::Gateway;

impl Gateway {
    pub(super) async fn greet(
        &self,
        source: &Source,
        request: &Request,
        greeting: &Greeting<'_>,
        progress: &mut Progress,
    ) -> Result<Response<String>, Problem> {
        if let Some(presented) = greeting.verify_token() {
            self.check_verify_token(source, &presented).await?;
        }
        let mut response = if greeting.needs_verifying() {
            greeting.answer(&[self.verify(source, request, progress).await?.secret])?
        } else if greeting.needs_secret() {
            self.with_secret(&SecretName::Source(source.name.clone()), |secrets| greeting.answer(secrets)).await??
        } else {
            greeting.answer(&[])?
        };
        tracing::info!(source = source.name, "handshake");
        response.headers_mut().insert(STATUS_HEADER, HeaderValue::from_static("handshake"));
        Ok(response)
    }

    async fn check_verify_token(&self, source: &Source, presented: &[u8]) -> Result<(), Problem> {
        let check = |tokens: &[Secret]| match tokens {
            [] => Err(VerifyError::NoKey),
            _ => tokens.iter().any(|token| token.is(presented)).then_some(()).ok_or(VerifyError::Mismatch),
        };
        let verdict = self.with_secret(&SecretName::VerifyToken(source.name.clone()), check).await?;
        verdict.map_err(
            |error| if error == VerifyError::NoKey { Problem::VerifyTokenUnset } else { Problem::WrongVerifyToken },
        )
    }
}

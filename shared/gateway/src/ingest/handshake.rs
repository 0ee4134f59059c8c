//! Answering a provider's test of the endpoint. Nothing is stored.

use http::{HeaderValue, Response};
use landfall_config::{SecretName, Source};
use landfall_providers::{HandshakeRequest, Request, Secret, VerifyError};

use super::measures::Signature;
use super::verifier::Verifier;
use super::{Problem, STATUS_HEADER};

pub(super) async fn answer(
    verifier: &Verifier,
    source: &Source,
    request: &Request,
    handshake: &HandshakeRequest<'_>,
    signature: &mut Signature,
) -> Result<Response<String>, Problem> {
    if let Some(presented) = handshake.verify_token() {
        check_verify_token(verifier, source, &presented).await?;
    }
    let mut response = if handshake.needs_verifying() {
        handshake.answer(&[verifier.verify(source, request, signature).await?.secret])?
    } else if handshake.needs_secret() {
        verifier.with_secret(&SecretName::Source(source.name.clone()), |secrets| handshake.answer(secrets)).await??
    } else {
        handshake.answer(&[])?
    };
    tracing::info!(source = source.name, "handshake");
    response.headers_mut().insert(STATUS_HEADER, HeaderValue::from_static("handshake"));
    Ok(response)
}

async fn check_verify_token(verifier: &Verifier, source: &Source, presented: &[u8]) -> Result<(), Problem> {
    let check = |tokens: &[Secret]| match tokens {
        [] => Err(VerifyError::NoKey),
        _ => tokens.iter().any(|token| token.is(presented)).then_some(()).ok_or(VerifyError::Mismatch),
    };
    let verdict = verifier.with_secret(&SecretName::VerifyToken(source.name.clone()), check).await?;
    verdict.map_err(
        |error| if error == VerifyError::NoKey { Problem::VerifyTokenUnset } else { Problem::WrongVerifyToken },
    )
}

//! Signing as a source's provider would, and explaining a signature that fails.

use anyhow::{Context, anyhow};
use bytes::Bytes;
use http::{HeaderName, Method};
use landfall_config::{FORWARD, SecretName, Source};
use landfall_core::printable::escape_json;
use landfall_core::record::Record;
use landfall_gateway::ingest::{OwnTest, ProxyEvent};
use landfall_gateway::ports::Post;
use landfall_gateway::sinks::http::copy;
use landfall_providers::{Draft, Request, SignError, VerifyError, diagnose};
use url::Url;

use crate::{Result, Session};

/// The request as the provider would send it now, and the public key if a private one signed it.
pub(crate) async fn sign(
    session: &Session,
    source: &Source,
    id: &str,
    mut request: Request,
    test: Option<OwnTest>,
) -> anyhow::Result<(Request, Option<String>)> {
    let (provider, secrets, now) = (&source.provider, &session.secrets, session.now());
    request.received = now.timestamp();
    if provider.presented_verify_token(&request).is_some() {
        let tokens = secrets.get(&SecretName::VerifyToken(source.name.clone()), now).await?;
        let set = session.command(&format!("secret set {} --verify-token", source.name));
        let advice = || format!("{} has no verify token; run: {set}", source.name);
        provider.present_verify_token(tokens.first().with_context(advice)?, &mut request);
    }
    if request.method != Method::POST {
        return Ok((request, None));
    }
    let name = SecretName::Source(source.name.clone());
    let mut failure = SignError::NoKey;
    for secret in secrets.get(&name, now).await? {
        match provider.sign(std::slice::from_ref(&secret), id, &mut request) {
            Ok(()) => {
                if let Some(test) = test {
                    test.mark(provider, &secret, &mut request).context("cannot mark the request as a test")?;
                }
                return Ok((request, provider.public_key(&secret)));
            }
            Err(SignError::NoKey) => {}
            Err(error) => failure = error,
        }
    }
    let (source, variable) = (&source.name, name.variable());
    Err(match failure {
        SignError::NoKey => {
            let set = session.command(&format!("secret set {source}"));
            anyhow!("{source} has no usable secret; check {variable}, or run: {set}")
        }
        SignError::OnlyPublicKey => anyhow!(
            "only {source}'s provider has the private key, so only it can sign. Send a test from the provider, \
             or work in a new --data folder with {variable} unset, where a key pair is generated"
        ),
        other => {
            anyhow!("cannot sign this request as {} would: {other}. Give a body that fits with --body", provider.name)
        }
    })
}

/// Why `request` does not verify, and the likely causes. None if it does.
pub async fn explain(
    session: &Session,
    source: &Source,
    request: &Request,
) -> Result<Option<(VerifyError, Vec<String>)>> {
    let name = SecretName::Source(source.name.clone());
    let secrets = session.secrets.get(&name, session.now()).await?;
    let verdict = session.keys.verify(source, &secrets, request).await.map_err(|error| anyhow!(error.cause()));
    let Err(error) = verdict? else { return Ok(None) };
    let mut causes = diagnose(&source.provider, &secrets, request, &error);
    if matches!(error, VerifyError::Mismatch | VerifyError::NoKey | VerifyError::OtherAccount) {
        causes.push(match session.secrets.is_overridden(&name) {
            true => format!("The secret used is the one in {}.", name.variable()),
            false => {
                let set = session.command(&format!("secret set {}", source.name));
                format!("The secret used is the stored one. Change it with: {set}")
            }
        });
    }
    Ok(Some((error, causes)))
}

/// A stored event as an HTTP destination would get it at `url`, signed with `signer`'s secret for `--forward-to`.
pub async fn forwarded(signer: &Session, record: &Record, body: &Bytes, url: &Url) -> Result<Post> {
    let secrets = signer.secrets.get(&SecretName::Signing(FORWARD.into()), signer.now()).await?;
    Ok(copy(record, body, url, secrets, signer.now())?)
}

/// A stored event as an API Gateway event. The provider's signature is not stored, so `signer`'s secret signs it anew.
pub async fn recapture(signer: &Session, record: &Record, body: Bytes) -> Result<String> {
    let (event, source) = (&record.event, signer.source(&record.event.source)?);
    let (body, now) = (source.provider.alone(body), signer.now().timestamp());
    let draft =
        |event_type| source.provider.sample(&Draft { id: &event.id, event_type, now, body: Some(body.clone()) });
    let rebuild = || {
        // A type that is partly from the body may not fit the header, which is among the stored ones anyway.
        let mut request = draft(&event.event_type).or_else(|_| draft(source.provider.sample_types()[0]))?;
        request.method = Method::POST;
        request.url = ProxyEvent::captured_url(&source.name);
        for (name, value) in &event.headers {
            request.headers.insert(HeaderName::try_from(name)?, value.try_into()?);
        }
        request.query = event.query.clone().unwrap_or(request.query);
        anyhow::Ok(request)
    };
    let test = event.is_test().then_some(OwnTest { deliver: true, is_sample: false, drill: None });
    Ok(capture(source, &sign(signer, source, &event.id, rebuild()?, test).await?.0))
}

/// The text of a file for `sam local invoke`.
pub(crate) fn capture(source: &Source, request: &Request) -> String {
    let mut event = ProxyEvent::capture(&source.name, request);
    if let Some(allowed) = source.allow_from.as_ref().and_then(|senders| senders.0.first()) {
        event["requestContext"]["http"]["sourceIp"] = allowed.addr().to_string().into();
    }
    escape_json(&format!("{event:#}\n")).into()
}

//! Storing the secrets that an owner gives. Each text may have several values, one a line.

use std::time::Duration;

use anyhow::Context;
use landfall_config::{Destination, SecretName, Source};
use landfall_core::Time;
use landfall_gateway::ops::ROTATION_OVERLAP;
use landfall_gateway::secrets::{rotated, values};
use landfall_gateway::sinks::http::extra_header;
use landfall_providers::Secret;

use crate::error::require;
use crate::vendors::{Registration, Vendor};
use crate::{Error, Notice, Result, Session, audit};

/// Stores what `source`'s provider signs with, in place of all it had.
pub async fn set_for_source(session: &Session, source: &Source, text: &Secret) -> Result<()> {
    check_for_source(session, source, text)?;
    write(session, &SecretName::Source(source.name.clone()), text).await?;
    if Vendor::of(source).is_some() {
        let mut saved = Registration::read(session, &source.name).await?;
        session.store.revise(&mut saved, |saved| saved.secret_in_doubt = false).await?;
    }
    Ok(())
}

/// Stores the token that `source`'s provider presents in its handshake.
pub async fn set_verify_token(session: &Session, source: &Source, text: &Secret) -> Result<()> {
    given_values(session, text)?;
    write(session, &SecretName::VerifyToken(source.name.clone()), text).await
}

/// Stores the key with which `source` is reconciled.
pub async fn set_api_key(session: &Session, source: &Source, text: &Secret) -> Result<()> {
    let (name, variable) = (&source.name, source.api_key().variable());
    require!(
        source.reconcile.is_some(),
        "only a source with reconcile keeps an API key, and {name} has none. Commands take it from {variable}"
    );
    require!(given_values(session, text)?.len() == 1, "an API key is one line; nothing was stored");
    audit::record(session, "set-secret", &source.api_key().logical_id()).await?;
    session.secrets.store().write(&source.api_key(), text).await.context("cannot store the API key").map_err(Into::into)
}

/// Stores an HTTP destination's extra headers.
pub async fn set_headers(session: &Session, destination: &Destination, text: &Secret) -> Result<()> {
    for line in given_values(session, text)? {
        extra_header(&line).map_err(|error| Error::Refused(error.to_string()))?;
    }
    write(session, &SecretName::Headers(destination.name.clone()), text).await
}

/// Stores the secret that an HTTP destination gets its OAuth2 tokens with.
pub async fn set_client_secret(session: &Session, destination: &Destination, text: &Secret) -> Result<()> {
    require!(given_values(session, text)?.len() == 1, "a client secret is one line; nothing was stored");
    write(session, &SecretName::Client(destination.name.clone()), text).await
}

/// Stores the secret that the team console's issuer has given it.
pub async fn set_console_secret(session: &Session, text: &Secret) -> Result<()> {
    require!(session.config.stack.console.is_some(), "there is no team console; add console = {{ … }} to [stack]");
    require!(given_values(session, text)?.len() == 1, "a client secret is one line; nothing was stored");
    write(session, &SecretName::ConsoleClient, text).await
}

/// The variables that are set, and so win over stored secrets.
pub fn overriding_variables(session: &Session) -> Vec<String> {
    session
        .config
        .secrets()
        .iter()
        .filter(|name| session.secrets.is_overridden(name))
        .map(SecretName::variable)
        .collect()
}

/// A change of a source's secret that the owner makes at the provider.
pub struct Rotation<'a> {
    session: &'a Session,
    source: &'a Source,
    old: Secret,
}

impl<'a> Rotation<'a> {
    /// Fails if no secret could be stored, which the owner should know before the provider swaps.
    pub async fn begin(session: &'a Session, source: &'a Source) -> Result<Self> {
        let name = SecretName::Source(source.name.clone());
        check_rotatable(session, &name)?;
        let old = session.secrets.store().read(&name).await.context("cannot read the old secret")?;
        Ok(Self { session, source, old })
    }

    /// Stores `new`, and gives the time until which the old secret verifies.
    pub async fn finish(self, new: &Secret, overlap: Option<Duration>) -> Result<Time> {
        let Self { session, source, old } = self;
        check_for_source(session, source, new)?;
        let now = session.now();
        let until = now + overlap.unwrap_or(ROTATION_OVERLAP);
        write(session, &SecretName::Source(source.name.clone()), &rotated(new, &old, now, until)).await?;
        Ok(until)
    }
}

/// A variable wins over the stored secret, so a rotation would have no effect.
pub(crate) fn check_rotatable(session: &Session, name: &SecretName) -> Result<()> {
    require!(!session.secrets.is_overridden(name), "{} sets this secret; change that instead", name.variable());
    Ok(())
}

fn check_for_source(session: &Session, Source { provider, .. }: &Source, text: &Secret) -> Result<()> {
    let values = given_values(session, text)?;
    let is_usable = values.iter().all(|value| provider.accepts(value));
    require!(is_usable, "that is not {}; nothing was stored", provider.secret_help());
    // "The whole whsec_…" is how the catalog says that every secret of a provider starts so.
    let whole = provider.secret_help().strip_prefix("the whole ").and_then(|rest| rest.split_once('…'));
    let prefix = whole.map_or("", |(prefix, _)| prefix);
    let is_quoted = |text: &str| ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    if values.iter().any(|value| is_quoted(value.expose())) {
        session.tell(Notice::Warning(
            "the quotes around it count as part of the secret; set it again without them".into(),
        ));
    } else if values.iter().any(|value| !value.expose().starts_with(prefix)) {
        session.tell(Notice::Warning(format!(
            "it does not start with {prefix}, and should be {}",
            provider.secret_help()
        )));
    }
    if provider.lacks_account(&values) {
        session.tell(Notice::Warning(format!("the provider's own requests also need {}", provider.secret_help())));
    }
    Ok(())
}

fn given_values(session: &Session, text: &Secret) -> Result<Vec<Secret>> {
    let values = values(text, session.now());
    require!(!values.is_empty(), "nothing was given, so nothing was stored; type it at the prompt or pipe it in");
    Ok(values)
}

async fn write(session: &Session, name: &SecretName, text: &Secret) -> Result<()> {
    audit::record(session, "set-secret", &name.logical_id()).await?;
    session.secrets.store().write(name, text).await.context("cannot store the secret")?;
    if session.secrets.is_overridden(name) {
        session.tell(Notice::Note(format!("{} is set, and wins over the stored value", name.variable())));
    }
    Ok(())
}

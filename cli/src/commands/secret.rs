//! `landfall secret`. A secret never travels in an argument, where other users and shell history see it.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use landfall_config::{SecretName, Source};
use landfall_gateway::secrets;
use landfall_providers::Secret;
use serde_json::json;

use crate::management::{Registration, Vendor};
use crate::output::{note, report};
use crate::session::{Options, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a source's secret, from a prompt or from standard input (several, one a line)
    Set {
        /// The source's name
        source: String,
        /// Store the token that the provider's handshake presents, as Meta's does
        #[arg(long)]
        verify_token: bool,
    },
}

pub async fn run(options: &Options, Command::Set { source, verify_token }: Command) -> Result<()> {
    let session = Session::open(options).await?;
    let provider = &session.source(&source)?.provider;
    let text = if verify_token {
        ensure!(provider.has_verify_token(), "{} has no verify token; leave out --verify-token", provider.name);
        let prompt = "Type a long token of your choice, and give the provider the same";
        store(&session, &SecretName::VerifyToken(source.clone()), prompt, |_| Ok(())).await?;
        format!("Stored the verify token of {source}.")
    } else {
        store_for_source(&session, session.source(&source)?).await?;
        format!("Stored the secret of {source}.")
    };
    Ok(report(options.json, &json!({"source": source}), &text)?)
}

/// Asks for the secret that `source`'s provider signs with.
pub fn ask_for_source(session: &Session, source: &Source) -> Result<Secret> {
    let provider = &source.provider;
    let check = |value: &Secret| {
        ensure!(provider.accepts(value), "that is not {}; nothing was stored", provider.secret_help());
        Ok(())
    };
    ask(session, &format!("Paste {}", provider.secret_help()), check)
}

/// Asks for that secret, and stores it in place of all others.
pub async fn store_for_source(session: &Session, source: &Source) -> Result<()> {
    write(session, &SecretName::Source(source.name.clone()), &ask_for_source(session, source)?).await?;
    if Vendor::of(source).is_some() {
        let gateway = &session.gateway;
        let mut saved = Registration::read(gateway, &source.name).await?;
        gateway.store.revise(&mut saved, |saved| saved.secret_in_doubt = false).await?;
    }
    Ok(())
}

/// Asks for the text of a secret, and stores it if each of its lines passes `check`.
pub async fn store(
    session: &Session,
    name: &SecretName,
    prompt: &str,
    check: impl Fn(&Secret) -> Result<()>,
) -> Result<()> {
    write(session, name, &ask(session, prompt, check)?).await
}

fn ask(session: &Session, prompt: &str, check: impl Fn(&Secret) -> Result<()>) -> Result<Secret> {
    let text = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("{prompt}: ")),
        false => io::read_to_string(io::stdin()),
    };
    let text = Secret::new(&text.context("cannot read the secret as UTF-8 text")?);
    let values = secrets::values(&text, session.gateway.now());
    ensure!(!values.is_empty(), "nothing was given, so nothing was stored; type it at the prompt or pipe it in");
    values.iter().try_for_each(check)?;
    Ok(text)
}

async fn write(session: &Session, name: &SecretName, text: &Secret) -> Result<()> {
    let gateway = &session.gateway;
    gateway.secrets.vault().write(name, text).await.context("cannot store the secret")?;
    if gateway.secrets.is_overridden(name) {
        note(&format!("note: {} is set, and wins over the stored value", name.variable()));
    }
    Ok(())
}

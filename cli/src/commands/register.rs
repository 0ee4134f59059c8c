//! `landfall register`, `rotate` and `unregister`: the provider's side of a source.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, ensure};
use landfall_admin::audit;
use landfall_admin::register::{Action, Registering, Subscribed, Unregistration};
use landfall_admin::vendors::Vendor;
use landfall_admin::views::Rfc3339;
use landfall_config::filter::Pattern;
use landfall_core::printable::inline;
use serde_json::json;

use super::by_hand;
use crate::home;
use crate::options::Options;
use crate::output::{note, report};
use crate::prompt::{self, confirm};

#[derive(clap::Args)]
pub struct RegisterArgs {
    /// The source's name
    source: String,
    /// The URL to give the provider [default: public_url, else the stack's Function URL]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Only these types, each exact or with a last * [default: as last registered, else all]
    #[arg(long, value_name = "TYPE", value_delimiter = ',', value_parser = pattern)]
    events: Vec<String>,
    /// Point a subscription that sends elsewhere here, and rotate its secret
    #[arg(long)]
    take_over: bool,
    /// Which subscription to take over, where there are several
    #[arg(long, value_name = "ID", requires = "take_over")]
    subscription: Option<String>,
    /// Leave the subscriptions that send elsewhere as they are, and add one
    #[arg(long, conflicts_with = "take_over")]
    alongside: bool,
    /// Then have a test event sent (Properly)
    #[arg(long)]
    test: bool,
    /// On a stack, let your destinations get that test too. It is otherwise only recorded there
    #[arg(long, requires = "test")]
    deliver: bool,
}

#[derive(clap::Args)]
pub struct RotateArgs {
    /// The source's name
    source: String,
    /// How long the old secret still verifies; 0s after a leak [default: as long as the provider may use it]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    overlap: Option<Duration>,
}

#[derive(clap::Args)]
pub struct UnregisterArgs {
    /// The source's name
    source: String,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

fn pattern(text: &str) -> Result<String, String> {
    text.parse::<Pattern>().map(|_| text.trim().into())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = landfall_config::parse_duration(text.trim());
    duration.filter(|duration| duration.as_secs() <= 30 * 24 * 60 * 60).ok_or("write a duration from 0s to 30d")
}

pub async fn register(options: &Options, args: RegisterArgs) -> Result<()> {
    let RegisterArgs { source, url, events, take_over, subscription, alongside, test, deliver } = args;
    let asked = Registering { source, url, events, take_over, subscription, alongside, test, deliver };
    let session = home::open(options).await?;
    let (at, source) = (landfall_admin::register::prepare(&session, &asked).await?, session.source(&asked.source)?);
    let Some(vendor) = Vendor::in_use(source) else {
        return by_hand::register(&session, source, &at.url, &asked.events, options.json).await;
    };
    let mut account = prompt::account(&session, source, vendor).await?;
    audit::record(&session, "register", &source.name).await?;
    let subscribed = landfall_admin::register::subscribe(&mut account, &asked, at).await?;
    let verb = match subscribed.action {
        Action::Created => "Created",
        Action::TakenOver => "Took over",
        Action::Updated => "Updated",
        Action::Unchanged => "Nothing to change in",
    };
    let Subscribed { subscription, events, url, new_secret, .. } = &subscribed;
    let mut text = format!("{verb} {subscription}: {} sends {} to {url}", source.provider.name, events.join(", "));
    text.extend(new_secret.then_some("\nIts new secret is stored."));
    report(options.json, &subscribed, &text)?;
    if source.reconcile.is_some() {
        note(&format!(
            "note: reconcile needs a key of its own: {}",
            session.command(&format!("secret set {} --api-key", source.name))
        ));
    }
    if test {
        let log = landfall_admin::register::test(&account, &subscribed, deliver).await?;
        let mut text = format!("Properly's log for the test {}: {}", log.delivery, log.status);
        text.extend(log.http_status.map(|code| format!(", HTTP {code}")));
        text.extend(log.detail.as_ref().map(|said| format!(", {said}")));
        report(options.json, &log, &inline(&text))?;
        ensure!(log.is_delivered, "the test has not been delivered; see: {}", session.command("doctor"));
    }
    Ok(())
}

pub async fn rotate(options: &Options, args: RotateArgs) -> Result<()> {
    let session = home::open(options).await?;
    let (source, name) = (session.source(&args.source)?, &args.source);
    // No API changes a Shopify app's client secret.
    let until = match Vendor::in_use(source).filter(|vendor| *vendor != Vendor::Shopify) {
        Some(vendor) => {
            let mut account = prompt::account(&session, source, vendor).await?;
            audit::record(&session, "rotate", name).await?;
            landfall_admin::register::rotate(&mut account, args.overlap).await?
        }
        None => by_hand::rotate(&session, source, args.overlap, options.json).await?,
    };
    let text = format!("{name} has a new secret. The old one verifies until {until}.");
    Ok(report(options.json, &json!({"source": name, "old_secret_until": Rfc3339(until)}), &text)?)
}

pub async fn unregister(options: &Options, args: UnregisterArgs) -> Result<()> {
    let session = home::open(options).await?;
    let source = session.source(&args.source)?;
    let (name, provider) = (&source.name, source.provider.name);
    let Some(vendor) = Vendor::in_use(source) else { return by_hand::unregister(&session, source, options.json) };
    let mut unregistration = Unregistration::prepare(prompt::account(&session, source, vendor).await?).await?;
    for subscription in unregistration.descriptions().filter(|_| io::stdin().is_terminal() && !args.yes) {
        confirm(&format!("Delete {subscription}? {provider} then stops sending."), "deleted")?;
    }
    audit::record(&session, "unregister", name).await?;
    let ids = unregistration.finish().await?;
    let text = match &ids[..] {
        [] => format!("Nothing to delete: {}.", unregistration.why_none),
        ids => format!("Deleted {}. {provider} no longer sends to {name}, whose events are kept.", ids.join(", ")),
    };
    Ok(report(options.json, &json!({"source": name, "deleted": ids}), &text)?)
}

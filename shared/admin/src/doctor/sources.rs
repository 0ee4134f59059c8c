//! Whether a provider's requests can get in.

use std::time::Duration;

use anyhow::Result;
use landfall_config::{SecretName, Senders, Source};
use landfall_core::Time;
use landfall_core::metric::ADDRESS_NOT_ALLOWED;
use landfall_core::printable::count;
use landfall_gateway::secrets;
use landfall_providers::KeyName;

use super::finding::{Check, Finding, ok, problem, warning};
use crate::backfill::{missed, reconcile};
use crate::network::shown;
use crate::reach::Reached;
use crate::session::Session;
use crate::vendors::{ProviderAccount, Registration, Subscription, Vendor, given_key};

pub async fn check(session: &Session, source: &Source) -> Vec<Check> {
    let about = |check, result| (check, Some(source.name.clone()), result);
    let Ok(mut urls) = session.urls(source) else {
        return vec![about("URL", problem("the source is not deployed", session.home.redeploy()))];
    };
    let mut checks = Vec::new();
    for name in source.secrets() {
        checks.push(match name {
            SecretName::HashKey(_) => about("redaction", redaction(session, source, &name).await),
            SecretName::VerifyToken(_) => about("verify token", secret(session, source, &name).await),
            _ => about("secret", secret(session, source, &name).await),
        });
    }
    if let Some(senders) = &source.allow_from {
        checks.push(about("allow_from", addresses(session, senders).await));
    }
    if let Some(name) = source.provider.key_set() {
        checks.push(about("keys", keys(session, source, &name).await));
    }
    let registration = Registration::read(session, &source.name).await.map(|saved| saved.value);
    let registered = registration.ok().filter(|saved| saved.home == session.home.id()).map(|saved| saved.url);
    urls.extend(registered.filter(|url| !urls.contains(url)));
    for url in urls {
        checks.push(about("URL", answers(session, source, &url).await));
    }
    if let Some(vendor) = Vendor::in_use(source) {
        checks.push(about("subscription", subscription(session, source, vendor).await));
    }
    if let Some(status) = reconcile::status(session, source).await.transpose() {
        checks.push(about("reconcile", status.and_then(|status| schedule(source, status))));
    }
    checks
}

async fn secret(session: &Session, source: &Source, name: &SecretName) -> Result<Finding> {
    let is_token = matches!(name, SecretName::VerifyToken(_));
    let fix = match is_token {
        true => session.command(&format!("secret set {} --verify-token", source.name)),
        false => session.command(&format!("register {}", source.name)),
    };
    let values = session.secrets.get(name, session.now()).await?;
    if values.is_empty() && !is_token && !source.provider.needs_secret() {
        return ok("it needs none, since the provider publishes its keys");
    }
    if values.is_empty() {
        return problem("it is not set, so the source answers 503", fix);
    }
    if !is_token && !values.iter().any(|value| source.provider.accepts(value)) {
        return problem(format!("it is not {}", source.provider.secret_help()), fix);
    }
    if !is_token && source.provider.lacks_account(&values) {
        let detail =
            format!("the provider's own requests are refused until it holds {}", source.provider.secret_help());
        return if session.is_stack() { problem(detail, fix) } else { warning(detail, fix) };
    }
    if Registration::read(session, &source.name).await?.value.secret_in_doubt {
        return problem("the provider may have issued a newer one, which was never stored", fix);
    }
    match session.secrets.is_overridden(name) {
        true => ok(format!("{} sets it", name.variable())),
        false if secrets::values(&session.secrets.store().read(name).await?, Time::END).is_empty() => {
            problem("it is about to lapse", fix)
        }
        false => ok("it is set"),
    }
}

async fn addresses(session: &Session, senders: &Senders) -> Result<Finding> {
    let refusals = session.home.refusals(session.now() - Duration::from_hours(24)).await?;
    match refusals.iter().find(|(code, number)| *code == ADDRESS_NOT_ALLOWED && *number > 0) {
        Some((_, number)) => warning(
            format!("in the last day, the stack refused {} by address", count(*number as usize, "request", "requests")),
            "see docs/guides/runbooks.md#address-refused",
        ),
        None => ok(format!("it takes requests from {}", count(senders.0.len(), "range", "ranges"))),
    }
}

async fn keys(session: &Session, source: &Source, name: &KeyName) -> Result<Finding> {
    let secrets = session.secrets.get(&SecretName::Source(source.name.clone()), session.now()).await?;
    if source.provider.lacks_account(&secrets) {
        return ok("none is fetched until the secret is set");
    }
    match session.keys.get(source, &secrets, name).await {
        Ok(_) => ok(format!("{} has them", name.url)),
        Err(error) => problem(error.cause(), "check the source's keys_url and sandbox, and the provider's status"),
    }
}

fn schedule(source: &Source, status: reconcile::Status) -> Result<Finding> {
    let recovered = count(status.recovered as usize, "event", "events");
    match (status.problem, status.ran_at) {
        (Some((detail, fix)), _) => problem(detail, fix),
        (None, Some(_)) if status.infers_types => warning(
            format!("it has recovered {recovered}, and takes only the types that {} has had lately", source.name),
            "give the API key read access to Webhook Endpoints",
        ),
        (None, Some(at)) => ok(format!("it last ran at {at}, and has recovered {recovered}")),
        (None, None) => ok("it has not run yet"),
    }
}

async fn redaction(session: &Session, source: &Source, key: &SecretName) -> Result<Finding> {
    if session.secrets.get(key, session.now()).await?.is_empty() {
        return problem("the key of its hashes is empty, so the source answers 503", "restore that secret's value");
    }
    let paths: Vec<_> = source.redact.0.iter().map(ToString::to_string).collect();
    ok(format!("it redacts {}", paths.join(", ")))
}

async fn answers(session: &Session, source: &Source, url: &str) -> Result<Finding> {
    let own = session.home.source_urls(source)?;
    let fix = match session.home.redeploy() {
        _ if !own.iter().any(|own| own == url) => format!("point it at {}, or register another URL", own[0]),
        _ if session.config.stack.domain.as_ref().is_some_and(|domain| url.starts_with(&(domain.origin() + "/"))) => {
            "check the domain's DNS record and its certificate; see docs/guides/domain.md".into()
        }
        redeploy if session.is_stack() => format!("{redeploy}; see docs/guides/runbooks.md#lambda-errors"),
        redeploy => redeploy,
    };
    match session.reach(source, url).await? {
        Reached::Us => ok(format!("{} answers", shown(url))),
        Reached::AnotherGateway => problem(format!("{} leads to another gateway or source", shown(url)), fix),
        Reached::Nothing(why) => problem(format!("{} {why}", shown(url)), fix),
    }
}

async fn subscription(session: &Session, source: &Source, vendor: Vendor) -> Result<Finding> {
    let Some(key) = given_key(source) else {
        return warning("not checked, for want of an API key", format!("set {}", source.api_key().variable()));
    };
    let account = ProviderAccount::open(session, source, vendor, key).await?;
    let (all, register) = (account.subscriptions().await?, session.command(&format!("register {}", source.name)));
    let ours = account.ours(&all);
    let enabled: Vec<_> = ours.iter().filter(|subscription| subscription.enabled).collect();
    match (&ours[..], &enabled[..]) {
        ([], _) => {
            let (detail, fix) = account.why_none(&all);
            problem(detail, fix)
        }
        ([first, ..], []) if first.auto_disabled => problem(
            format!("{} was disabled after repeated failures", first.describe()),
            session.command(&format!("backfill {}", source.name)),
        ),
        ([first, ..], []) => problem(format!("{} is disabled", first.describe()), register),
        (_, [first, others @ ..]) if !others.iter().any(|it| account.is_redundant(it, &first.settings.events)) => {
            sole_subscription(&account, vendor, first, register).await
        }
        _ => problem(format!("{} send here, so every event comes more than once", enabled.len()), register),
    }
}

async fn sole_subscription(
    account: &ProviderAccount<'_>,
    vendor: Vendor,
    subscription: &Subscription,
    register: String,
) -> Result<Finding> {
    let (has, mut lacks) = (&subscription.settings.events, account.api.events(&account.remembered().events).await?);
    lacks.retain(|wanted| !has.iter().any(|filter| filter == wanted || filter == "*"));
    if !lacks.is_empty() {
        return problem(format!("{} no longer sends {}", subscription.describe(), lacks.join(", ")), register);
    }
    // A secret in doubt has its own finding.
    if vendor.issues_secrets()
        && !account.remembered().secret_in_doubt
        && !account.holds_secret_of(&subscription.id).await?
    {
        return problem(format!("the stored secret is not that of {}", subscription.describe()), register);
    }
    if vendor == Vendor::Properly
        && let Some(sign) = missed::outstanding(account, subscription).await?
    {
        return problem(
            format!("events are missing: {sign}"),
            account.session.command(&format!("backfill {}", account.source.name)),
        );
    }
    ok(format!("{} is enabled, for {}", subscription.describe(), has.join(", ")))
}

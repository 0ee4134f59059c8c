//! Registering through a management API. Running it again changes only what differs.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::choice::{choose, is_foreign};
use super::{RegisterArgs, replace_secret};
use crate::management::properly::Properly;
use crate::management::{Created, Failure, Keeper, Link, Registration, Settings, Subscription, shown};
use crate::output::{note, quoted, report};

fn has_same_events(subscription: &Subscription, settings: &Settings) -> bool {
    BTreeSet::from_iter(&subscription.settings.events) == BTreeSet::from_iter(&settings.events)
}

fn is_as_wanted(subscription: &Subscription, settings: &Settings) -> bool {
    subscription.enabled && subscription.points_at(&settings.url) && has_same_events(subscription, settings)
}

/// The command that does the same again.
fn again(args: &RegisterArgs) -> String {
    let mut again = format!("register {}", args.source);
    again.extend(args.url.as_ref().map(|url| format!(" --url {}", quoted(url))));
    again.extend((!args.events.is_empty()).then(|| format!(" --events {}", quoted(&args.events.join(",")))));
    again.extend(args.take_over.then_some(" --take-over").or(args.alongside.then_some(" --alongside")));
    again.extend(args.subscription.as_ref().map(|id| format!(" --subscription {}", quoted(id))));
    again
}

/// What is to be registered.
struct Wish<'a> {
    settings: Settings,
    patterns: Vec<String>,
    url_was_given: bool,
    existing: Option<&'a Subscription>,
    is_taken_over: bool,
    again: String,
}

impl Wish<'_> {
    /// What the table is to say once subscription `id` is as wished.
    fn fulfilled(&self, link: &Link<'_>, id: &str) -> Registration {
        let (mut saved, now) = (link.remembered().clone(), link.session.gateway.now());
        // Under a table that a new stack has adopted, the history goes on.
        if !link.is_remembered(id) {
            (saved.taken_over_at, saved.former_filters) = (self.is_taken_over.then_some(now), Vec::new());
            saved.awaits_backfill = false;
        }
        if let Some(found) = self.existing {
            let is_changed = !has_same_events(found, &self.settings);
            saved.former_filters.extend(is_changed.then(|| (now, found.settings.events.clone())));
            saved.awaits_backfill |= found.auto_disabled && saved.taken_over_at != Some(now);
        }
        Registration {
            id: Some(id.into()),
            home: link.session.home_id(),
            url: self.settings.url.clone(),
            url_was_given: self.url_was_given,
            events: self.patterns.clone(),
            key_mark: link.client.key_mark(),
            ..saved
        }
    }
}

/// Leaves one enabled subscription at `url`, whose secret we hold, and gives its id and settings.
pub async fn run(
    link: &mut Link<'_>,
    args: &RegisterArgs,
    url: String,
    url_was_given: bool,
    json: bool,
) -> Result<(String, Settings)> {
    let (session, name, provider) = (link.session, &link.source.name, link.source.provider.name);
    let patterns = [&args.events, &link.remembered().events].into_iter().find(|patterns| !patterns.is_empty());
    let patterns = patterns.cloned().unwrap_or_else(|| vec!["*".into()]);
    let settings = Settings { events: link.api.events(&patterns)?, url };
    let all = if args.take_over { link.api.subscriptions().await? } else { link.subscriptions().await? };
    let existing = choose(link, &all, &settings.url, args)?;
    let is_taken_over = existing.is_some_and(|found| is_foreign(link, found, &settings.url, args));
    let extra: Vec<_> = link.ours(&all).into_iter().filter(|own| own.enabled).collect();

    let wish = Wish { settings, patterns, url_was_given, existing, is_taken_over, again: again(args) };
    let (id, origin) = match existing {
        Some(found) => (found.id.clone(), Origin::Found { secret_is_void: is_taken_over }),
        None => create(link, &wish).await?,
    };
    let needs_update = !existing.is_some_and(|found| is_as_wanted(found, &wish.settings));
    let has_new_secret = match origin {
        Origin::Created => true,
        Origin::Found { secret_is_void } => {
            let needs_secret = secret_is_void || !link.holds_secret_of(&id).await?;
            edit(link, &wish, &id, needs_update, needs_secret).await?;
            needs_secret
        }
    };
    let settings = wish.settings;

    for other in extra.iter().filter(|other| other.id != id) {
        Properly(link.client.clone()).set_enabled(&other.id, false).await?;
        note(&format!("note: disabled {}, which would have sent every event a second time", other.describe()));
    }
    if link.remembered().awaits_backfill {
        let backfill = session.command(&format!("backfill {name}"));
        note(&format!("note: {provider} had disabled it after failures. Fetch what was missed with: {backfill}"));
    }
    let (action, verb) = match origin {
        Origin::Created => ("created", "Created"),
        _ if is_taken_over => ("taken_over", "Took over"),
        _ if needs_update || has_new_secret => ("updated", "Updated"),
        _ => ("unchanged", "Nothing to change in"),
    };
    let (url, events) = (shown(&settings.url), &settings.events);
    let mut text = format!("{verb} {id}: {provider} sends {} to {url}", events.join(", "));
    text.extend(has_new_secret.then_some("\nIts new secret is stored."));
    let row = json!({"source": name, "subscription": id, "action": action, "url": url, "events": events, "new_secret": has_new_secret});
    report(json, &row, &text)?;
    Ok((id, settings))
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Created,
    Found { secret_is_void: bool },
}

async fn create(link: &mut Link<'_>, wish: &Wish<'_>) -> Result<(String, Origin)> {
    let keeper = Keeper::prepare(link).await?;
    match link.api.create(&wish.settings).await {
        Ok(Created::New(issued, id)) => {
            let fulfilled = id.as_ref().ok().map(|id| wish.fulfilled(link, id));
            let kept = keeper.keep(link, id.as_deref().ok(), &issued, link.session.gateway.now()).await;
            // The subscription is ours even if its secret has yet to be stored by hand.
            let noted = match fulfilled {
                Some(fulfilled) => replace(link, Registration { secret_in_doubt: kept.is_err(), ..fulfilled }).await,
                None => Ok(()),
            };
            kept.and(noted)?;
            let advice = || format!("the secret is stored; to finish, run: {}", link.session.command(&wish.again));
            Ok((id.with_context(advice)?, Origin::Created))
        }
        Ok(Created::Exists { id, may_be_ours }) => {
            if !may_be_ours {
                keeper.cancel(link).await?;
            }
            Ok((id, Origin::Found { secret_is_void: may_be_ours }))
        }
        Err(error) => Err(keeper.give_up(link, error, &wish.again).await),
    }
}

/// The settings come before the secret: if they are refused, whoever receives now can go on. The few requests
/// between the two get a 401, and are retried.
async fn edit(link: &mut Link<'_>, wish: &Wish<'_>, id: &str, needs_update: bool, needs_secret: bool) -> Result<()> {
    let (before, fulfilled) = (link.remembered().clone(), wish.fulfilled(link, id));
    let fulfilled = Registration { secret_in_doubt: needs_secret, ..fulfilled };
    let keeper = if needs_secret { Some(Keeper::prepare(link).await?.certain_of_doubt()) } else { None };
    // Written ahead, but for the URL, so that a run that is cut short is finished by the next.
    replace(link, Registration { url: before.url.clone(), home: before.home.clone(), ..fulfilled.clone() }).await?;
    if needs_update && let Err(error) = link.api.update(id, &wish.settings).await {
        if Failure::is_clean(&error) {
            replace(link, before).await?;
        }
        return Err(error);
    }
    replace(link, fulfilled).await?;
    let Some(keeper) = keeper else { return Ok(()) };
    let finish = link.session.command(&wish.again);
    match replace_secret(link, keeper, (id, &wish.settings), None, &wish.again).await {
        Err(error) if Failure::is_clean(&error) => bail!("{error}. Its deliveries fail until you run: {finish}"),
        other => other.map(drop),
    }
}

async fn replace(link: &mut Link<'_>, registration: Registration) -> Result<()> {
    link.remember(|saved| saved.clone_from(&registration)).await
}

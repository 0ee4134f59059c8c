//! Registering through a management API. Running it again changes only what differs.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::{RegisterArgs, replace_secret};
use crate::management::properly::Properly;
use crate::management::{Created, Keeper, Link, Settings, Subscription, shown};
use crate::output::{note, quoted, report};

/// The subscription to edit. There is never a second of ours, which would double every event.
fn choose<'s>(
    link: &Link<'_>,
    all: &'s [Subscription],
    url: &str,
    args: &RegisterArgs,
) -> Result<Option<&'s Subscription>> {
    let provider = link.source.provider.name;
    let find = |fits: &dyn Fn(&Subscription) -> bool| all.iter().find(|subscription| fits(subscription));
    if let Some(own) = find(&|subscription| subscription.points_at(url)).or(link.ours(all).first().copied()) {
        ensure!(
            args.subscription.as_ref().is_none_or(|asked| *asked == own.id),
            "{} already sends here, and a second would double every event; unregister first",
            own.describe()
        );
        return Ok(Some(own));
    }
    if args.alongside {
        ensure!(link.api.allows_several(), "{provider} has only one subscription; leave out --alongside");
        return Ok(None);
    }
    if all.is_empty() && args.subscription.is_none() {
        return Ok(None);
    }
    let elsewhere = link.why_none(all).0;
    if !args.take_over {
        let other_way =
            if link.api.allows_several() { ", or --alongside to receive the events in both places" } else { "" };
        bail!("{elsewhere}, so nothing was changed. Add --take-over to have it send here instead{other_way}");
    }
    let chosen = match &args.subscription {
        Some(id) => find(&|subscription| subscription.id == *id),
        None => find(&|subscription| all.len() == 1 || link.is_remembered(&subscription.id)),
    };
    chosen.map(Some).with_context(|| format!("{elsewhere}; name the one to take over with --subscription ID"))
}

fn is_as_wanted(subscription: &Subscription, settings: &Settings) -> bool {
    let same_events = BTreeSet::from_iter(&subscription.settings.events) == BTreeSet::from_iter(&settings.events);
    subscription.enabled && subscription.points_at(&settings.url) && same_events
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
    let all = link.api.subscriptions().await?;
    let existing = choose(link, &all, &settings.url, args)?;
    let is_taken_over = existing.is_some_and(|found| !link.is_ours(found) && !found.points_at(&settings.url));
    // Under a table that a new stack has adopted, the history goes on.
    let is_same_history = existing.is_some_and(|found| link.is_remembered(&found.id));
    let extra: Vec<_> = link.ours(&all).into_iter().filter(|own| own.enabled).collect();

    let mut again = format!("register {name}");
    again.extend(args.url.as_ref().map(|url| format!(" --url {}", quoted(url))));
    again.extend((!args.events.is_empty()).then(|| format!(" --events {}", quoted(&args.events.join(",")))));
    again.extend(args.take_over.then_some(" --take-over").or(args.alongside.then_some(" --alongside")));
    again.extend(args.subscription.as_ref().map(|id| format!(" --subscription {}", quoted(id))));
    let (id, origin) = match existing {
        Some(found) => (found.id.clone(), Origin::Found { secret_is_void: is_taken_over }),
        None => create(link, &settings, &again).await?,
    };
    let mut has_new_secret = origin == Origin::Created;
    if let Origin::Found { secret_is_void } = origin {
        // The secret comes first, so that the first request to arrive here verifies.
        if secret_is_void || !link.holds_secret_of(&id).await? {
            replace_secret(link, &id, &settings, None, &again).await?;
            has_new_secret = true;
        }
    }
    let needs_update = origin != Origin::Created && !existing.is_some_and(|found| is_as_wanted(found, &settings));
    if needs_update {
        link.api.update(&id, &settings).await?;
    }
    let (home, now) = (session.home_id(), session.gateway.now());
    link.remember(|saved| {
        (saved.id, saved.home, saved.url) = (Some(id.clone()), home.clone(), settings.url.clone());
        (saved.url_was_given, saved.events) = (url_was_given, patterns.clone());
        if !is_same_history {
            saved.taken_over_at = is_taken_over.then_some(now);
        }
    })
    .await?;

    for other in extra.iter().filter(|other| other.id != id) {
        Properly(link.client.clone()).set_enabled(&other.id, false).await?;
        note(&format!("note: disabled {}, which would have sent every event a second time", other.describe()));
    }
    if existing.is_some_and(|found| found.auto_disabled) {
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

async fn create(link: &mut Link<'_>, settings: &Settings, again: &str) -> Result<(String, Origin)> {
    let keeper = Keeper::prepare(link).await?;
    match link.api.create(settings).await {
        Ok(Created::New(issued, id)) => {
            let now = link.session.gateway.now();
            let kept = keeper.keep(link, id.as_deref().ok(), &issued, now).await;
            // The subscription is ours even if its secret has yet to be stored by hand.
            let home = link.session.home_id();
            let noted = link.remember(|saved| (saved.home, saved.url) = (home.clone(), settings.url.clone())).await;
            kept.and(noted)?;
            let advice = || format!("the secret is stored; to finish, run: {}", link.session.command(again));
            Ok((id.with_context(advice)?, Origin::Created))
        }
        Ok(Created::Exists { id, may_be_ours }) => {
            if !may_be_ours {
                keeper.cancel(link).await?;
            }
            Ok((id, Origin::Found { secret_is_void: may_be_ours }))
        }
        Err(error) => Err(keeper.give_up(link, error, again).await),
    }
}

//! The events that Properly did not deliver, from its feed.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_core::Time;
use landfall_gateway::ops::Backfilled;
use landfall_gateway::twins::SETTLED;
use landfall_providers::Request;
use tokio::time::{Instant, sleep_until};

use super::missed::{CLOCK_STEP, MissedFilter, Run, Verdict};
use super::outcome::{Backfill, OnStep, Step, Tally};
use super::scan::{AT_ONCE, count_in};
use crate::Notice;
use crate::error::require;
use crate::vendors::properly::{FeedEvent, Properly};
use crate::vendors::{ProviderAccount, Subscription};
use landfall_core::printable::inline;

/// The time now on Properly's clock, of which an answer gives only the second.
fn provider_time(date: Option<Time>, now: Time) -> Time {
    date.map_or(now, |date| now.clamp(date, date + CLOCK_STEP))
}

/// Re-enables the subscription if need be, and gives the time from which its events come as webhooks.
async fn begin(account: &ProviderAccount<'_>, subscription: &Subscription, dry_run: bool) -> Result<Time> {
    let (properly, id) = (Properly(account.client.clone()), &subscription.id);
    let date = if subscription.enabled || dry_run {
        properly.date().await?
    } else {
        let reply = properly.set_enabled(id, true).await?;
        account.session.tell(Notice::Progress(format!("Re-enabled {}.", inline(id))));
        reply.date
    };
    Ok(provider_time(date, account.session.now()))
}

/// Gives the time from which it has taken events.
pub async fn run(
    account: &mut ProviderAccount<'_>,
    asked: &Backfill,
    tally: &mut Tally,
    on_step: OnStep<'_>,
) -> Result<Time> {
    let (session, name) = (account.session, &account.source.name);
    let subscription = account.subscription().await?;
    require!(
        subscription.enabled || subscription.auto_disabled || asked.dry_run,
        "somebody disabled {} on purpose. To enable it, run this first: {}",
        subscription.describe(),
        session.command(&format!("register {name}"))
    );

    let is_afresh = asked.restart || asked.dry_run || asked.since.is_some() || asked.delivered || !subscription.enabled;
    let mut unfinished =
        Run::read(account).await?.value.filter(|run| run.subscription == subscription.id && !is_afresh);
    let passes = async {
        loop {
            let is_resumed = unfinished.is_some();
            let run = match unfinished.take() {
                Some(run) => {
                    session.tell(Notice::Progress(format!("Going on with the backfill up to {}.", run.cutoff)));
                    run
                }
                None => Run {
                    subscription: subscription.id.clone(),
                    cutoff: begin(account, &subscription, asked.dry_run).await?,
                    since: asked.since,
                    delivered: asked.delivered,
                    cursor: None,
                    refused: 0,
                },
            };
            let missed = pass(account, &subscription, run, asked, tally, &mut *on_step).await?;
            // What has failed since the first try is past its cutoff.
            if !(is_resumed && missed.has_later_failures) {
                return anyhow::Ok(missed.since);
            }
        }
    };
    let since = passes.await?;
    account.remember(|saved| saved.awaits_backfill &= asked.dry_run).await?;
    Ok(since)
}

/// Goes through the feed from `run`'s cursor, and keeps its place after each page.
async fn pass(
    account: &ProviderAccount<'_>,
    subscription: &Subscription,
    run: Run,
    asked: &Backfill,
    tally: &mut Tally,
    on_step: OnStep<'_>,
) -> Result<MissedFilter> {
    let (mut saved, dry_run) = (Run::read(account).await?, asked.dry_run);
    let mut save = async |run: Option<&Run>| match dry_run {
        true => Ok(()),
        false => account.session.store.revise(&mut saved, |saved| *saved = run.cloned()).await,
    };
    save(Some(&run)).await?;
    *tally = Tally { stored: tally.stored, refused: run.refused, ..Tally::default() };
    let began = Instant::now();

    let (mut missed, mut cursors) = (MissedFilter::read(account, subscription, run).await?, BTreeSet::new());
    missed.since = missed.since.max(asked.not_before.filter(|_| missed.run.since.is_none()).unwrap_or(Time::EPOCH));
    loop {
        let page = Properly(account.client.clone()).feed(missed.run.cursor.as_deref()).await?;
        take_page(account, &missed, began, &page.items, dry_run, tally, on_step).await?;
        on_step(Step::Read(page.items.len()));
        let Some(next) = page.next else { return save(None).await.map(|()| missed) };
        ensure!(cursors.insert(next.clone()), "the pages of GET /v1/events go round in a circle");
        (missed.run.cursor, missed.run.refused) = (Some(next), tally.refused);
        save(Some(&missed.run)).await?;
    }
}

/// The cutoff had passed by the time that the pass `began`.
async fn take_page(
    account: &ProviderAccount<'_>,
    missed: &MissedFilter,
    began: Instant,
    events: &[FeedEvent],
    dry_run: bool,
    tally: &mut Tally,
    on_step: OnStep<'_>,
) -> Result<()> {
    let (session, source, mut taken) = (account.session, account.source, Vec::new());
    for event in events {
        match missed.judge(event) {
            Verdict::Take(id) => taken.push((event, id)),
            Verdict::TooOld => tally.too_old += 1,
            Verdict::Undecided => tally.undecided += 1,
            Verdict::Leave => {}
        }
    }
    taken.sort_by_key(|(event, _)| event.created_at);
    let store = async |(event, id): (&FeedEvent, &str)| {
        let mut request = Request::post(event.body.clone(), session.now().timestamp());
        request.headers.insert("webhook-id", id.parse().with_context(|| format!("{id:?} cannot be an id"))?);
        // The log may be behind, so an event that it lacks may have a webhook all the same.
        if id == event.id {
            if !dry_run {
                let wait = (Time::from(event.created_at) + SETTLED).since(missed.run.cutoff);
                sleep_until(began + wait).await;
            }
            if session.ops.prompt_webhooks(source, &event.body).await?.iter().any(|id| !missed.has_delivery(id)) {
                return Ok(Backfilled::Known);
            }
        }
        let twin = if dry_run { None } else { session.ops.under_first_id(source, &request).await? };
        session.ops.backfill(source, &twin.unwrap_or(request), dry_run).await
    };
    let results: Vec<_> = stream::iter(taken.iter().copied()).map(store).buffered(AT_ONCE).try_collect().await?;
    for ((event, _), result) in taken.into_iter().zip(results) {
        count_in(account, (&event.id, &event.event_name), result, dry_run, tally, on_step);
    }
    Ok(())
}

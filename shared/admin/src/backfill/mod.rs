//! The events that Properly did not deliver, from its feed.

pub(crate) mod missed;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_config::Source;
use landfall_core::Time;
use landfall_core::printable::{count, inline};
use landfall_gateway::ingest::SETTLED;
use landfall_gateway::ops::Backfilled;
use landfall_providers::Request;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use crate::Notice;
use crate::error::require;
use crate::vendors::properly::{FeedEvent, Properly};
use crate::vendors::{ProviderAccount, Subscription, Vendor};
use crate::views::Rfc3339;
use missed::{CLOCK_STEP, MissedFilter, Run, Verdict};

const AT_ONCE: usize = 10;

/// The options of `landfall backfill`.
#[derive(Clone, Debug)]
pub struct Backfill {
    /// The earliest events to take, if not those since the subscription became ours.
    pub since: Option<Time>,
    /// Whether to take those too that Properly has delivered and the table lacks.
    pub delivered: bool,
    /// Whether to start from the first page, and not where an unfinished run stopped.
    pub restart: bool,
    /// Whether only to say what would be stored.
    pub dry_run: bool,
}

/// An event that `backfill` has stored.
#[derive(Serialize, JsonSchema)]
pub struct Fetched {
    /// The source's name.
    pub source: String,
    /// The id that it is stored under.
    pub id: String,
    /// The provider's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// Whether it was only shown, and not stored.
    pub dry_run: bool,
}

/// What became of a feed's events.
#[derive(Default, Serialize, JsonSchema)]
pub struct Tally {
    /// Those that were missing.
    pub stored: usize,
    /// Those that were here already.
    pub known: usize,
    /// Those that the source's schema refuses.
    pub refused: usize,
    /// Those from before `since`.
    pub too_old: usize,
    /// Those whose webhook may still come.
    pub undecided: usize,
}

/// The last row of `backfill`.
#[derive(Serialize, JsonSchema)]
pub struct Summary {
    /// The counts.
    #[serde(rename = "summary")]
    pub tally: Tally,
    /// Earlier events were left.
    pub since: Rfc3339,
    /// When `unregister` deleted the subscription before this one.
    #[serde(skip)]
    pub unregistered_at: Option<Time>,
}

/// What a backfill has just done.
pub enum Step {
    /// It has stored this event.
    Stored(Fetched),
    /// It has been through a page of the feed, with this many events.
    Read(usize),
}

/// Takes each step as it is done.
pub type OnStep<'a> = &'a mut dyn FnMut(Step);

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

/// Fails unless `source`'s provider has a feed.
pub fn vendor(source: &Source) -> crate::Result<Vendor> {
    require!(
        Vendor::of(source) == Some(Vendor::Properly),
        "Landfall knows no feed of {}'s events; have the provider send them again, which stores none twice",
        source.provider.name
    );
    Ok(Vendor::Properly)
}

/// Stores the events that were missed, and gives each to `on_step`. One that is cut short goes on next time.
pub async fn run(account: &mut ProviderAccount<'_>, asked: &Backfill, on_step: OnStep<'_>) -> crate::Result<Summary> {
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
    let mut tally = Tally::default();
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
            let missed = pass(account, &subscription, run, asked.dry_run, &mut tally, &mut *on_step).await?;
            // What has failed since the first try is past its cutoff.
            if !(is_resumed && missed.has_later_failures) {
                return anyhow::Ok(missed.since);
            }
        }
    };
    let since = passes.await;
    let stored = count(tally.stored, "event", "events");
    let since =
        since.with_context(|| format!("stopped with {stored} stored; run this again to go on, or with --restart"))?;
    account.remember(|saved| saved.awaits_backfill &= asked.dry_run).await?;
    let unregistered_at = account.remembered().unregistered_at;
    Ok(Summary { tally, since: Rfc3339(since), unregistered_at })
}

/// Goes through the feed from `run`'s cursor, and keeps its place after each page.
async fn pass(
    account: &ProviderAccount<'_>,
    subscription: &Subscription,
    run: Run,
    dry_run: bool,
    tally: &mut Tally,
    on_step: OnStep<'_>,
) -> Result<MissedFilter> {
    let mut saved = Run::read(account).await?;
    let mut save = async |run: Option<&Run>| match dry_run {
        true => Ok(()),
        false => account.session.store.revise(&mut saved, |saved| *saved = run.cloned()).await,
    };
    save(Some(&run)).await?;
    *tally = Tally { stored: tally.stored, refused: run.refused, ..Tally::default() };
    let began = Instant::now();

    let (mut missed, mut cursors) = (MissedFilter::read(account, subscription, run).await?, BTreeSet::new());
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
        match result {
            Backfilled::New(id) => {
                tally.stored += 1;
                on_step(Step::Stored(Fetched {
                    source: source.name.clone(),
                    id,
                    event_type: event.event_name.clone(),
                    dry_run,
                }));
            }
            Backfilled::Known => tally.known += 1,
            Backfilled::Refused(reason) => {
                tally.refused += 1;
                session.tell(Notice::Progress(inline(&format!("refused {}: {reason}", event.id))));
            }
        }
    }
    Ok(())
}

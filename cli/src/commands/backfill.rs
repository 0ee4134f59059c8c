//! `landfall backfill`: the events that Properly did not deliver, from its feed.
//!
//! A delivery is known by its `whd_` id and an event of the feed by its `evt_` id. An event must never be stored under
//! the second if a webhook has come, or can still come, under the first.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_config::Pattern;
use landfall_gateway::Time;
use landfall_gateway::ingest::{Backfilled, Request};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::events::time;
use crate::management::properly::{FeedEvent, Logged, Properly};
use crate::management::{Client, Link, Subscription, Vendor};
use crate::output::{Table, count, inline, note, report};
use crate::session::{Options, Session};

/// How long an event is given to show in the delivery log. The contract's example takes one second.
const SETTLING: Duration = Duration::from_secs(5);
/// The log is kept for 90 days. In its last day, an event may outlive the row that says it was delivered.
const LOG_LIFE: Duration = Duration::from_secs(89 * 24 * 60 * 60);
const SECOND: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The source's name
    source: String,
    /// Take events since then, even ones that may have been processed before: 2h, 2026-05-26 or 2026-05-26T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Time>,
    /// Also take events that Properly has delivered and the table lacks, as after a restore
    #[arg(long)]
    delivered: bool,
    /// Start from the first page, and not where an unfinished run stopped
    #[arg(long)]
    restart: bool,
    /// Only show what would be stored, and leave the subscription as it is
    #[arg(long)]
    dry_run: bool,
}

/// An unfinished run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Run {
    subscription: String,
    /// Later events come as webhooks.
    cutoff: Time,
    since: Option<Time>,
    delivered: bool,
    /// The first page that is not stored yet.
    cursor: Option<String>,
}

/// What the delivery log says of an event.
enum Row {
    Delivered(String),
    Missed(String),
    Test,
}

#[derive(Default, Serialize)]
struct Tally {
    stored: usize,
    known: usize,
    refused: usize,
    too_old: usize,
    undecided: usize,
}

enum Verdict<'a> {
    Take(&'a str),
    Leave,
    TooOld,
    /// It is from the instant of the cutoff and has no delivery yet, so it may be on either side.
    Undecided,
}

struct Sieve {
    run: Run,
    log: HashMap<String, Row>,
    filters: Vec<Pattern>,
    since: Time,
}

impl Sieve {
    async fn read(link: &Link<'_>, subscription: &Subscription, run: Run) -> Result<Self> {
        let (mut log, mut began) = (HashMap::new(), subscription.created_at.unwrap_or(Time::EPOCH));
        let add = |logged: Logged| {
            began = logged.created_at.map_or(began, |at| began.min(at.into()));
            let row = match logged.is_delivered() {
                _ if logged.test => Row::Test,
                true => Row::Delivered(logged.id),
                false => Row::Missed(logged.id),
            };
            log.extend(logged.event_id.map(|event| (event, row)));
            true
        };
        Properly(link.client.clone()).read_log(&subscription.id, add).await?;
        // Before these times an event was another receiver's, or we may have had it and forgotten.
        let taken_over = link.remembered().taken_over_at.filter(|_| link.is_remembered(&subscription.id));
        let remembered_from = link.session.gateway.now() - link.source.retention.min(LOG_LIFE);
        let since = run.since.unwrap_or(taken_over.unwrap_or(began).max(remembered_from));
        let filters = subscription.settings.events.iter().map(|filter| filter.parse().map_err(anyhow::Error::msg));
        Ok(Self { filters: filters.collect::<Result<_>>()?, run, log, since })
    }

    fn judge<'a>(&'a self, event: &'a FeedEvent) -> Verdict<'a> {
        let (row, at) = (self.log.get(&event.id), Time::from(event.created_at));
        let id = match row {
            Some(Row::Missed(id)) => id,
            Some(Row::Delivered(id)) if self.run.delivered => id,
            None if self.filters.iter().any(|filter| filter.matches(&event.event_name)) => &event.id,
            _ => return Verdict::Leave,
        };
        match at {
            _ if at < self.since => Verdict::TooOld,
            _ if at <= self.run.cutoff => Verdict::Take(id),
            _ if at <= self.run.cutoff + SECOND && row.is_none() => Verdict::Undecided,
            _ => Verdict::Leave,
        }
    }
}

/// The time now on Properly's clock, of which an answer gives only the second.
fn provider_time(date: Option<Time>, now: Time) -> Time {
    date.map_or(now, |date| now.clamp(date, date + SECOND))
}

/// Re-enables the subscription if need be, and gives the time from which its events come as webhooks.
async fn begin(link: &Link<'_>, subscription: &Subscription, dry_run: bool) -> Result<Time> {
    let (properly, id) = (Properly(link.client.clone()), &subscription.id);
    let date = if subscription.enabled || dry_run {
        properly.date().await?
    } else {
        let reply = properly.set_enabled(id, true).await?;
        note(&format!("Re-enabled {}.", inline(id)));
        reply.date
    };
    Ok(provider_time(date, link.session.gateway.now()))
}

pub async fn run(options: &Options, args: Args) -> Result<()> {
    let session = Session::open(options).await?;
    let (source, store) = (session.source(&args.source)?, &session.gateway.store);
    let (name, provider) = (&source.name, source.provider.name);
    ensure!(
        Vendor::of(source) == Some(Vendor::Properly),
        "Landfall knows no feed of {provider}'s events; have the provider send them again, which stores none twice"
    );
    let link = Link::open(&session, source, Vendor::Properly, Client::key(source)?).await?;
    let subscription = link.subscription().await?;
    ensure!(
        subscription.enabled || subscription.auto_disabled || args.dry_run,
        "somebody disabled {} on purpose. To enable it, run this first: {}",
        subscription.describe(),
        session.command(&format!("register {name}"))
    );

    let mut saved = store.document::<Option<Run>>(&format!("backfill#{name}")).await?;
    let is_afresh = args.restart || args.dry_run || args.since.is_some() || args.delivered || !subscription.enabled;
    let run = match saved.value.clone().filter(|run| run.subscription == subscription.id && !is_afresh) {
        Some(run) => {
            note(&format!("Going on with the backfill up to {}.", run.cutoff));
            run
        }
        None => {
            let cutoff = begin(&link, &subscription, args.dry_run).await?;
            Run {
                subscription: subscription.id.clone(),
                cutoff,
                since: args.since,
                delivered: args.delivered,
                cursor: None,
            }
        }
    };
    let mut save = async |run: Option<&Run>| match args.dry_run {
        true => Ok(()),
        false => store.revise(&mut saved, |saved| *saved = run.cloned()).await,
    };
    save(Some(&run)).await?;
    tokio::time::sleep(SETTLING).await;

    let (mut tally, mut table) = (Tally::default(), Table::new(options.json, ["SOURCE", "TYPE", "ID"]));
    let walked = async {
        let (mut sieve, mut cursors) = (Sieve::read(&link, &subscription, run).await?, BTreeSet::new());
        loop {
            let page = Properly(link.client.clone()).feed(sieve.run.cursor.as_deref()).await?;
            take_page(&link, &sieve, &page.items, args.dry_run, &mut tally, &mut table).await?;
            let Some(next) = page.next else { return save(None).await.map(|()| sieve.since) };
            ensure!(cursors.insert(next.clone()), "the pages of GET /v1/events go round in a circle");
            sieve.run.cursor = Some(next);
            save(Some(&sieve.run)).await?;
        }
    };
    let walked = walked.await;
    _ = table.flush();
    let since = walked.with_context(|| {
        format!(
            "stopped with {} stored; run this again to go on, or with --restart",
            count(tally.stored, "event", "events")
        )
    })?;
    conclude(&session, &args, &tally, since, options.json)
}

async fn take_page(
    link: &Link<'_>,
    sieve: &Sieve,
    events: &[FeedEvent],
    dry_run: bool,
    tally: &mut Tally,
    table: &mut Table<3>,
) -> Result<()> {
    let (gateway, source, mut taken) = (&link.session.gateway, link.source, Vec::new());
    for event in events {
        match sieve.judge(event) {
            Verdict::Take(id) => taken.push((event, id)),
            Verdict::TooOld => tally.too_old += 1,
            Verdict::Undecided => tally.undecided += 1,
            Verdict::Leave => {}
        }
    }
    taken.sort_by_key(|(event, _)| event.created_at);
    let store = async |(event, id): (&FeedEvent, &str)| {
        let mut request = Request::post(event.body.clone(), gateway.now().timestamp());
        request.headers.insert("webhook-id", id.parse().with_context(|| format!("{id:?} cannot be an id"))?);
        gateway.backfill(source, &request, dry_run).await
    };
    let results: Vec<_> = stream::iter(taken.iter().copied()).map(store).buffered(AT_ONCE).try_collect().await?;
    for ((event, _), result) in taken.into_iter().zip(results) {
        match result {
            Backfilled::New(id) => {
                tally.stored += 1;
                let row = json!({"source": source.name, "id": id, "type": event.event_name, "dry_run": dry_run});
                // A reader that goes away must not cut a backfill short.
                _ = table.row(&row, [&source.name, &event.event_name, &id]);
            }
            Backfilled::Known => tally.known += 1,
            Backfilled::Refused(reason) => {
                tally.refused += 1;
                note(&inline(&format!("refused {}: {reason}", event.id)));
            }
        }
    }
    Ok(())
}

fn conclude(session: &Session, args: &Args, tally: &Tally, since: Time, json: bool) -> Result<()> {
    let events = |number| count(number, "event", "events");
    let verb = if args.dry_run { "Would store" } else { "Stored" };
    let text = format!("{verb} {}; {} already here.", events(tally.stored), tally.known);
    report(json, &json!({"summary": tally, "since": since.to_string()}), &text)?;
    if tally.too_old > 0 && args.since.is_none() {
        let left = events(tally.too_old);
        note(&format!("Left {left} from before {since}, which may have been processed. --since takes them."));
    }
    if tally.undecided > 0 {
        note(&format!("Left {} from the last second, which may still come. Run this again.", events(tally.undecided)));
    }
    if tally.stored > 0 && !args.dry_run {
        session.note_if_idle()?;
    }
    ensure!(
        tally.refused == 0,
        "the source's schema refused {}; correct it, and run this again",
        events(tally.refused)
    );
    Ok(())
}

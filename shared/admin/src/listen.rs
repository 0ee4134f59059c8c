//! Copies of a stack's events, for a program on this machine. It only reads the stack.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use landfall_core::event::Event;
use landfall_core::record::Record;
use landfall_core::{EventKey, Time, address};
use landfall_gateway::http_client::client_builder;
use landfall_gateway::ops::{Direction, Filter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::network::cause;
use crate::signatures::forwarded;
use crate::{Notice, Session, events};

const PAUSE: Duration = Duration::from_secs(1);

/// An event can show in the index this long after a later one.
const OVERLAP: Duration = Duration::from_secs(60);

/// AWS refuses our calls if this machine's clock is further out.
const CLOCK_SKEW: Duration = Duration::from_secs(5 * 60);

/// Time to look around at a breakpoint.
const ANSWER_TIME: Duration = Duration::from_secs(300);

/// A program that is restarting drops a request, and one that the event crashes drops them all.
const DROPPED_TRIES: u32 = 3;

/// How far the listening has come.
#[derive(Serialize, Deserialize)]
pub struct Bookmark {
    /// Every event that was received before this has been dealt with.
    pub since: Time,
    /// The later ones that have been, and when they were received.
    seen: BTreeMap<EventKey, Time>,
}

impl Bookmark {
    /// One that starts with the events received at `since`.
    pub fn at(since: Time) -> Self {
        Self { since, seen: BTreeMap::new() }
    }
}

/// An event that `listen` has sent.
#[derive(Serialize, JsonSchema)]
pub struct Copied {
    /// The source's name.
    pub source: String,
    /// The provider's id for it.
    pub id: String,
    /// The provider's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// What the program answered.
    pub status: Option<u16>,
    /// Why it did not.
    pub error: Option<String>,
    /// When the event was stored.
    #[serde(skip)]
    pub received_at: Time,
}

/// Is told how far a listener has come.
pub trait Progress {
    /// An event has been sent.
    fn copied(&mut self, copied: Copied) -> Result<()>;
    /// A later listener can go on from here.
    fn save(&mut self, bookmark: &Bookmark) -> Result<()>;
}

/// Follows the events that match a filter.
pub struct Listener<'a> {
    /// Whose events.
    pub session: &'a Session,
    /// Whose secret signs the copies.
    pub signer: &'a Session,
    /// Which events.
    pub filter: Filter,
    /// Where the copies go.
    pub url: Url,
    /// Where it starts.
    pub bookmark: Bookmark,
}

impl Listener<'_> {
    /// Sends each event as it comes, and outlasts the stack's outages. It ends only if `progress` or this machine fails.
    pub async fn listen(&mut self, progress: &mut dyn Progress) -> crate::Result<Infallible> {
        let http = client_builder().timeout(ANSWER_TIME).build().map_err(anyhow::Error::new)?;
        let mut is_cut_off = false;
        loop {
            match self.poll(&http, progress).await? {
                Err(error) if !is_cut_off => {
                    is_cut_off = true;
                    self.session.tell(Notice::Progress(format!(
                        "Cannot read the events, and will catch up when it can: {error:#}"
                    )));
                }
                Ok(()) if is_cut_off => {
                    is_cut_off = false;
                    self.session.tell(Notice::Progress("Caught up.".into()));
                }
                _ => {}
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// The inner error is the stack's, and may pass. The outer one is this machine's.
    async fn poll(&mut self, http: &reqwest::Client, progress: &mut dyn Progress) -> Result<Result<()>> {
        let (session, Bookmark { since, seen }) = (self.session, &self.bookmark);
        let (started, filter) = (session.now(), Filter { since: Some(*since), ..self.filter.clone() });
        let mut listing = session.ops.list(filter, Direction::OldestFirst).except(seen.keys().cloned().collect());
        loop {
            let next = async {
                let Some(record) = listing.next().await? else { return Ok(None) };
                Ok(Some((events::body(session, &record).await?, record)))
            };
            let (body, record) = match next.await {
                Ok(Some(event)) => event,
                Ok(None) => break,
                Err(error) => return Ok(Err(error)),
            };
            if let Some(body) = body.ok().filter(|_| !record.event.test) {
                progress.copied(self.forward(http, &record, body).await?)?;
            }
            self.bookmark.seen.insert(record.key, record.event.received_at);
            self.advance(record.event.received_at);
            progress.save(&self.bookmark)?;
        }
        self.advance(started - CLOCK_SKEW);
        Ok(Ok(()))
    }

    fn advance(&mut self, reached: Time) {
        let Bookmark { since, seen } = &mut self.bookmark;
        *since = (reached - OVERLAP).max(*since);
        seen.retain(|_, received| received >= since);
    }

    /// Waits for as long as the program is not running. Its answer is shown, and any will do.
    async fn forward(&self, http: &reqwest::Client, record: &Record, body: Bytes) -> Result<Copied> {
        let (mut is_waiting, mut dropped) = (false, 0);
        let answer = loop {
            let post = forwarded(self.signer, record, &body, &self.url).await?;
            match http.post(post.url).headers(post.headers).body(post.body).send().await {
                Ok(response) => break Ok(response.status().as_u16()),
                Err(error) if error.is_connect() => {
                    if !std::mem::replace(&mut is_waiting, true) {
                        self.session.tell(Notice::Progress(format!(
                            "Waiting for {}: {}",
                            address::redact(&self.url),
                            cause(error)
                        )));
                    }
                }
                Err(error) if error.is_timeout() || dropped + 1 == DROPPED_TRIES => break Err(cause(error)),
                Err(_) => dropped += 1,
            }
            tokio::time::sleep(PAUSE).await;
        };
        let Event { source, id, event_type, received_at, .. } = record.event.clone();
        let (status, error) = (answer.as_ref().ok().copied(), answer.err());
        Ok(Copied { source, id, event_type, status, error, received_at })
    }
}

//! What the pages and the API share, and what each request has of its own.

use std::sync::Arc;

use anyhow::Context;
use axum::extract::FromRequestParts;
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use landfall_admin::activity::Range;
use landfall_admin::jobs::{self, Bulk};
use landfall_admin::samples::{Recipient, Sample, Sending};
use landfall_admin::sources::{RefusalRow, refusal_rows};
use landfall_admin::{Actor, Error, Result, Session};
use landfall_core::EventKey;
use landfall_gateway::ingest::Ingest;
use landfall_gateway::jobs::Job;

use crate::recent::Recent;
use crate::refusals::Refusals;

pub struct Site {
    /// It has every right, so a request uses only what [`Console`] makes of it.
    session: Arc<Session>,
    /// This machine's secrets sign what a page hands out. The team console has none.
    signer: Option<Arc<Session>>,
    pub gateway: Option<RunningGateway>,
    pub recent: tokio::sync::Mutex<Recent>,
}

/// What only `dev` has, since it sees the requests.
pub struct RunningGateway {
    pub ingest: Arc<Ingest>,
    pub refusals: Arc<Refusals>,
}

impl Site {
    pub fn new(session: Arc<Session>, signer: Option<Arc<Session>>, gateway: Option<RunningGateway>) -> Self {
        Self { session, signer, gateway, recent: Default::default() }
    }
}

/// The console, as one request has it.
pub struct Console {
    /// Acts for whoever has made the request.
    pub session: Arc<Session>,
    pub site: Arc<Site>,
    pub headers: HeaderMap,
}

impl FromRequestParts<Arc<Site>> for Console {
    type Rejection = StatusCode;

    /// A route that no guard stands before lets nobody in.
    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, StatusCode> {
        let actor = parts.extensions.get::<Actor>().ok_or(StatusCode::UNAUTHORIZED)?;
        Ok(Self {
            session: site.session.acting_for(actor.clone()).into(),
            site: site.clone(),
            headers: parts.headers.clone(),
        })
    }
}

impl Console {
    /// What follows the news that work is due.
    pub fn if_idle(&self) -> Result<String> {
        let dev = self.session.command("dev");
        Ok(if self.session.home.is_idle()? { format!(" Nothing goes out until {dev} runs.") } else { String::new() })
    }

    pub fn signer(&self) -> Result<&Session> {
        let none = || Error::NotFound("The team console has no secret to sign with. Use landfall console.".into());
        self.site.signer.as_deref().ok_or_else(none)
    }

    pub fn gateway(&self) -> Result<&RunningGateway> {
        self.site.gateway.as_ref().ok_or(Error::NotFound("Only the console of landfall dev has this.".into()))
    }

    /// Starts `bulk`, and carries it on in this process if no other is sure to.
    pub async fn start(&self, bulk: Bulk, counted: Option<usize>) -> Result<Job> {
        let job = bulk.start(&self.session, counted).await?;
        if !self.session.is_stack() && self.site.gateway.is_none() {
            let (session, id) = (self.session.clone(), job.id.clone());
            tokio::spawn(async move {
                if let Err(error) = jobs::finish(&session, &id).await {
                    tracing::warn!(job = id, error = error.to_string(), "it goes on once landfall dev runs");
                }
            });
        }
        Ok(job)
    }

    /// The requests of `range` that were refused: by a stack, or among the latest that `dev` has.
    pub async fn refusals(&self, range: Range) -> Result<Vec<RefusalRow>> {
        let since = self.session.now() - range.span();
        let Some(gateway) = &self.site.gateway else {
            return Ok(refusal_rows(&self.session.home.refusals(since).await?));
        };
        let latest = gateway.refusals.latest();
        let codes = latest.iter().filter(|it| it.at >= since).filter_map(|it| Some((it.problem["code"].as_str()?, 1)));
        Ok(refusal_rows(&codes.collect::<Vec<_>>()))
    }

    /// Has `dev` receive a sample, and gives the key of its first event, if it has one.
    pub async fn send_sample(&self, source: &str, event_type: Option<String>) -> Result<Option<EventKey>> {
        let (session, ingest) = (&self.session, &self.gateway()?.ingest);
        let sample = Sample { event_type, ..Sample::default() };
        let sending = Sending::prepare(session, session.source(source)?, &sample, &Recipient::Source).await;
        let sent = async { sending?.hand_to(ingest).await }.await.context("the sample was not accepted");
        sent.map_err(|error| Error::Refused(format!("{error:#}")))
    }
}

//! The steps that follow an event from a source's URL to the drill's destination.

use std::time::Duration;

use landfall_core::printable::count;
use landfall_core::record::{Body, FIRST_GRACE};
use landfall_gateway::drill::Kind;

use super::events::{Options, Sent};
use super::{Drill, Miss, Proof};
use crate::Notice;

/// Less than the sweeper leaves a new event alone for, so that only its own message can have brought it.
const PROMPT: Duration = FIRST_GRACE.saturating_sub(Duration::from_secs(5));
/// That, and two runs of the sweeper.
const SWEPT: Duration = FIRST_GRACE.saturating_add(Duration::from_secs(130));
/// Few, since a new account runs only 10 functions at once.
const COPIES: usize = 4;
const LARGE: usize = 100_000;

fn timed(what: &str, time: Duration) -> Result<Proof, Miss> {
    let shown = match time.as_millis() {
        short @ ..10_000 => format!("{short} ms"),
        _ => format!("{} s", time.as_secs()),
    };
    Ok((format!("{what} {shown}"), Some(time)))
}

impl Drill<'_> {
    /// Sends an event to each of the source's URLs, and then one more to a warm function.
    pub(super) async fn accepted(&self) -> Result<(Vec<Sent>, Proof), Miss> {
        let (urls, mut all) = (self.session.home.source_urls(self.source)?, Vec::new());
        for url in urls.iter().chain(urls.first()) {
            all.push(self.send_with(Kind::Plain, Options { url: Some(url.clone()), ..Options::default() }).await?);
        }
        let (first, last) = (all[0].took.as_millis(), all[all.len() - 1].took);
        let what = format!("at {}; the first answer took {first} ms, and the last", count(urls.len(), "URL", "URLs"));
        Ok((all, timed(&what, last)?))
    }

    pub(super) async fn delivered(&self, all: &[Sent]) -> Result<Proof, Miss> {
        let mut times = Vec::new();
        for sent in all {
            times.push(self.delivery(sent, PROMPT).await?.took);
        }
        let warm = self.delivery(&self.send(Kind::Plain).await?, PROMPT).await?.took;
        timed(&format!("from receipt, the first took {} ms, and the last", times[0].as_millis()), warm)
    }

    pub(super) async fn deduplicated(&self) -> Result<Proof, Miss> {
        let sent = self.send_with(Kind::Plain, Options { more_copies: COPIES - 1, ..Options::default() }).await?;
        let attempts = self.delivery(&sent, PROMPT).await?.attempts.len();
        let accepted = sent.statuses.iter().filter(|status| *status == "accepted").count();
        let seen = format!("of {COPIES} copies at once, {accepted} accepted and {attempts} delivered");
        match (accepted, attempts) {
            (1, 1) => timed(&format!("{seen}; all were answered in"), sent.took),
            _ => Err(self.with_logs(seen, &[self.ingest()]).await),
        }
    }

    pub(super) async fn large(&self) -> Result<Proof, Miss> {
        if self.source.max_body < LARGE {
            return Err(Miss::Skipped(format!("the source's max_body is under {LARGE} bytes")));
        }
        let sent = self.send_with(Kind::Plain, Options { size: LARGE, ..Options::default() }).await?;
        match self.delivery(&sent, PROMPT).await?.record.body {
            Body::Object(_) => timed("100 KB went to the bucket and came out the same; the answer took", sent.took),
            _ => Err(Miss::broken("100 KB did not go to the bucket")),
        }
    }

    pub(super) async fn ordered(&self) -> Result<Proof, Miss> {
        let mut marks = Vec::new();
        for position in [2, 1, 3] {
            let delivered = self.delivery(&self.send(Kind::Ordered(position)).await?, PROMPT).await?;
            marks.push(delivered.attempts.iter().any(|attempt| attempt.stale));
        }
        match marks[..] {
            [false, true, false] => Ok(("of the positions 2, 1 and 3, only 1 was marked stale".into(), None)),
            _ => Err(Miss::broken(&format!("whether the positions 2, 1 and 3 were marked stale is {marks:?}"))),
        }
    }

    pub(super) async fn retried(&self) -> Result<Proof, Miss> {
        let delivered = self.delivery(&self.send(Kind::FailsOnce).await?, PROMPT).await?;
        match delivered.attempts.len() {
            2 => timed("a slow attempt failed, and its retry came through the slow queue after", delivered.took),
            other => Err(Miss::broken(&format!("an event that fails once took {other} attempts"))),
        }
    }

    pub(super) async fn spilled(&self) -> Result<Proof, Miss> {
        if !self.session.config.stack.spill {
            return Err(Miss::Skipped("the stack has spill = false".into()));
        }
        let delivered = self.delivery(&self.send(Kind::Spills).await?, PROMPT).await?;
        timed("an event was left in the bucket, as in an outage of the table, and delivered after", delivered.took)
    }

    pub(super) async fn swept(&self, lost: &Sent) -> Result<Proof, Miss> {
        self.session.tell(Notice::Progress("Waiting up to 90 seconds for the sweeper.".into()));
        timed("an event whose message was lost was delivered after", self.delivery(lost, SWEPT).await?.took)
    }
}

//! A stack's dead letters. Each only names an event, so nothing here can lose one.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_gateway::ports::{DeadLetter, DeadLetterQueue};
use landfall_gateway::store::Unreadable;
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::Rfc3339;
use crate::{Notice, Result, Session};

/// A walk hides what it has read until it ends, so it has to end soon.
const MOST_HELD: usize = 1000;

/// A dead letter, as `dlq list` gives it.
#[derive(Serialize, JsonSchema)]
pub struct DeadLetterRow {
    /// The queue's id for it.
    pub message_id: String,
    /// When it was first sent.
    pub sent_at: Option<Rfc3339>,
    /// Its event's source.
    pub source: Option<String>,
    /// Its event's id.
    pub id: Option<String>,
    /// Its event's state, or `expired` or `unreadable`. With no event, it is `job`, `drain`, or `foreign` if it is not Landfall's.
    pub state: &'static str,
    /// What it says.
    pub message: String,
}

/// The messages, oldest first. They stay in the queue.
pub async fn list(session: &Session, queue: &dyn DeadLetterQueue) -> Result<Vec<DeadLetterRow>> {
    let ((mut letters, _), mut rows) = (walk(session, queue, async |_| Ok(false)).await?, Vec::new());
    letters.sort_by_key(|letter| letter.sent_at);
    for letter in letters {
        let (record, missing) = match letter.message() {
            Some(message) if message.job().is_some() => (None, "job"),
            Some(message) if message.drain().is_some() => (None, "drain"),
            Some(message) => match session.store.load(&message.event).await {
                Err(error) if error.is::<Unreadable>() => (None, "unreadable"),
                record => (record?, "expired"),
            },
            None => (None, "foreign"),
        };
        let state = record.as_ref().map_or(missing, |record| record.state().name());
        let (source, id) = record.map(|record| (record.event.source, record.event.id)).unzip();
        let sent_at = letter.sent_at.map(Rfc3339);
        rows.push(DeadLetterRow { message_id: letter.id, sent_at, source, id, state, message: letter.text });
    }
    Ok(rows)
}

/// Puts the messages back on their queues, and counts them.
pub async fn redrive(session: &Session, queue: &dyn DeadLetterQueue) -> Result<usize> {
    crate::audit::record(session, "redrive", "the dead letters").await?;
    Ok(walk(session, queue, async |letter| queue.redrive(letter).await.map(|()| true)).await?.1)
}

/// Deletes the messages that are not Landfall's, and counts them.
pub async fn discard(session: &Session, queue: &dyn DeadLetterQueue) -> Result<usize> {
    let discard = async |letter: &DeadLetter| match letter.message() {
        None => queue.remove(letter).await.map(|()| true),
        Some(_) => Ok(false),
    };
    crate::audit::record(session, "discard", "the dead letters that are not Landfall's").await?;
    Ok(walk(session, queue, discard).await?.1)
}

/// Gives each message to `settle`, which says whether it is gone. Gives those that are left, and counts the others.
async fn walk(
    session: &Session,
    queue: &dyn DeadLetterQueue,
    settle: impl AsyncFn(&DeadLetter) -> anyhow::Result<bool>,
) -> Result<(Vec<DeadLetter>, usize)> {
    let (mut kept, mut gone) = (BTreeMap::new(), 0);
    let walk = async {
        while kept.len() < MOST_HELD {
            let letters = queue.take().await?;
            if letters.is_empty() {
                break;
            }
            let are_gone = try_join_all(letters.iter().map(|letter| settle(letter))).await?;
            for (letter, is_gone) in letters.into_iter().zip(are_gone) {
                gone += usize::from(is_gone);
                kept.extend((!is_gone).then(|| (letter.id.clone(), letter)));
            }
        }
        anyhow::Ok(())
    };
    let walked = walk.await;
    let kept: Vec<_> = kept.into_values().collect();
    stream::iter(&kept).map(|letter| queue.put_back(letter)).buffer_unordered(10).try_collect::<()>().await?;
    walked?;
    if kept.len() >= MOST_HELD {
        session.tell(Notice::Progress(format!("Stopped after reading {}; there may be more.", kept.len())));
    }
    Ok((kept, gone))
}

//! Deleting the large bodies that no record needs any more.

use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use landfall_core::Time;
use landfall_core::record::{Body, Record};
use serde::{Deserialize, Serialize};

use crate::bodies::{day, read_object_key};
use crate::ports::BlobStore;
use crate::store::{DocumentKey, Store, Unreadable};

/// S3 takes 3,500 writes a second for each of these.
const PREFIXES: u8 = 16;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How far today's walk through the objects has come.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Walk {
    day: String,
    prefix: u8,
    after: String,
}

/// Goes on with the daily walk that deletes objects past their retention which no record needs.
pub(super) async fn collect(store: &Store, blobs: &dyn BlobStore, deadline: Time) -> Result<()> {
    let (today, yesterday) = (day(store.now()), day(store.now() - DAY));
    let mut saved = store.document::<Walk>(DocumentKey::BodyWalk).await?;
    let mut walk = saved.value.clone();
    if walk.day != today && (walk.prefix == PREFIXES || walk.day.is_empty()) {
        walk = Walk { day: today, ..Walk::default() };
    }
    while walk.prefix < PREFIXES && store.now() < deadline {
        let keys = blobs.list(&format!("bodies/{:x}/", walk.prefix), &walk.after).await?;
        let is_old = |key: &String| read_object_key(key).is_none_or(|(day, _)| *day < *yesterday);
        let old: Vec<_> = keys.into_iter().take_while(is_old).collect();
        match old.last() {
            Some(last) => walk.after.clone_from(last),
            None => (walk.prefix, walk.after) = (walk.prefix + 1, String::new()),
        }
        stream::iter(old).map(|key| collect_body(store, blobs, key)).buffer_unordered(32).try_collect::<()>().await?;
    }
    store.revise(&mut saved, |saved| saved.clone_from(&walk)).await
}

async fn collect_body(store: &Store, blobs: &dyn BlobStore, key: String) -> Result<()> {
    let Some((_, event)) = read_object_key(&key) else { return Ok(()) };
    match store.load_or_purge(&event).await {
        Ok(Some(Record { body: Body::Object(needed), .. })) if needed == key => Ok(()),
        Ok(_) => blobs.delete(&key).await,
        // It may need this object, and must not stop the walk.
        Err(error) if error.is::<Unreadable>() => Ok(()),
        Err(error) => Err(error),
    }
}

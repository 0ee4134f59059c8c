//! Jobs, the entries by which the unfinished ones are found, and the pages that list what each has taken.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::items::{self, key, read_text, text};
use super::port::{AnyOf, Item, ItemWrite, Key, Test};
use super::table::{Swap, at_revision};
use super::unknown::Unknown;
use super::{MAX_ROUNDS, Store, keys};

/// How long after its last change a job is kept.
const RETENTION: Duration = Duration::from_hours(30 * 24);
const MOST_OPEN: usize = 100;

/// A job as it was last read or written.
pub(crate) struct Saved<T> {
    pub value: T,
    id: String,
    revision: String,
    unknown: Unknown,
}

fn decode<T: Serialize + DeserializeOwned>(item: &Item) -> Result<Saved<T>> {
    let (value, unknown) = items::read_contents(item)?;
    Ok(Saved { value, id: read_text(item, "sk")?.into(), revision: read_text(item, "rev")?.into(), unknown })
}

impl Store {
    fn job_item(&self, key: Key, revision: &str, value: &impl Serialize, unknown: &Unknown) -> Result<Item> {
        let mut item = items::with_contents("", revision, value, unknown)?;
        item.extend(key.into_item().into_iter().chain([items::expiry(self.now() + RETENTION)]));
        Ok(item)
    }

    pub(crate) async fn create_job(&self, id: &str, job: &impl Serialize) -> Result<()> {
        let job = self.job_item(key(keys::JOB_PARTITION, id), id, job, &Unknown::default())?;
        let open = items::versioned(keys::OPEN_JOB_PARTITION, id, id);
        let writes = [ItemWrite::Put(job, at_revision(None)), ItemWrite::Put(open, AnyOf::default())];
        for round in 0..MAX_ROUNDS {
            let is_done = self.swap_all(writes.to_vec(), 1).await.context("cannot store the job")? == Swap::Done;
            if is_done || self.get_at(key(keys::JOB_PARTITION, id)).await?.is_some() {
                return Ok(());
            }
            self.back_off(round).await;
        }
        bail!("cannot store the job: the table is throttled")
    }

    pub(crate) async fn job<T: Serialize + DeserializeOwned>(&self, id: &str) -> Result<Option<Saved<T>>> {
        let item = self.get_at(key(keys::JOB_PARTITION, id)).await?;
        item.filter(|item| !items::has_expired(item, self.now())).as_ref().map(decode).transpose()
    }

    /// Applies `edit` to the latest state of `job` and stores the result, unless `edit` declines. Says whether it did.
    pub(crate) async fn change_job<T>(&self, job: &mut Saved<T>, mut edit: impl FnMut(&mut T) -> bool) -> Result<bool>
    where
        T: Serialize + DeserializeOwned + Clone,
    {
        for round in 0..MAX_ROUNDS {
            let (mut value, revision) = (job.value.clone(), self.rng.token());
            if !edit(&mut value) {
                return Ok(false);
            }
            let item = self.job_item(key(keys::JOB_PARTITION, &job.id), &revision, &value, &job.unknown)?;
            if self.swap(item, at_revision(Some(&job.revision))).await? == Swap::Done {
                (job.value, job.revision) = (value, revision);
                return Ok(true);
            }
            self.back_off(round).await;
            *job = self.job(&job.id).await?.context("the job is gone")?;
            if job.revision == revision {
                return Ok(true);
            }
        }
        bail!("too many writers are changing the job {}", job.id)
    }

    /// The newest `most` jobs that are older than the one with the id `before`.
    pub(crate) async fn jobs<T: Serialize + DeserializeOwned>(&self, before: &str, most: usize) -> Result<Vec<T>> {
        let found = self.latest_items(keys::JOB_PARTITION, "0", before, most).await?;
        found.iter().map(|item| Ok(decode(item)?.value)).collect()
    }

    /// The ids of the oldest jobs that may be unfinished.
    pub(crate) async fn open_jobs(&self) -> Result<Vec<String>> {
        let entries = self.items_after(keys::OPEN_JOB_PARTITION, "#", MOST_OPEN).await?;
        entries.iter().map(|item| Ok(read_text(item, "sk")?.into())).collect()
    }

    pub(crate) async fn close_job(&self, id: &str) -> Result<()> {
        self.delete(key(keys::OPEN_JOB_PARTITION, id)).await
    }

    /// A write that comes late leaves the page of a later `turn` alone, since that may list other events.
    pub(crate) async fn put_job_page(&self, id: &str, number: u32, turn: u32, rows: &impl Serialize) -> Result<()> {
        let revision = format!("{turn:010}");
        let item = self.job_item(keys::job_page(id, number), &revision, rows, &Unknown::default())?;
        let is_no_later = AnyOf(vec![Test::Lacks("rev"), Test::AtMost("rev", text(&revision))]);
        ensure!(self.swap(item, is_no_later).await? == Swap::Done, "a later turn has written the job's page");
        Ok(())
    }

    /// It is empty once it has expired.
    pub(crate) async fn job_page<T: Serialize + DeserializeOwned>(&self, id: &str, number: u32) -> Result<Vec<T>> {
        let item = self.get_at(keys::job_page(id, number)).await?;
        item.map_or(Ok(Vec::new()), |item| Ok(items::read_contents(&item)?.0))
    }
}

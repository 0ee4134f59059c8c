//! Small items beside the records: a destination's health, an entity's watermark, the sweeper's heartbeat.

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::port::ItemWrite;
use super::table::{Swap, at_revision};
use super::unknown::Unknown;
use super::{DocumentKey, MAX_ROUNDS, Store, items};

/// A value as it was last read or written. One that was never written has its default.
#[derive(Clone)]
pub struct Document<T> {
    /// The value.
    pub value: T,
    /// Whether what is stored cannot be read, so that the value is the default. The next write mends it.
    pub(crate) is_damaged: bool,
    key: String,
    revision: Option<String>,
    unknown: Unknown,
}

impl Store {
    /// Reads the document at `key`.
    pub async fn document<T: Serialize + DeserializeOwned + Default>(
        &self,
        key: DocumentKey<'_>,
    ) -> Result<Document<T>> {
        self.document_at(&key.partition()).await
    }

    async fn document_at<T: Serialize + DeserializeOwned + Default>(&self, key: &str) -> Result<Document<T>> {
        let (value, unknown) = Default::default();
        let mut document = Document { value, is_damaged: false, key: key.into(), revision: None, unknown };
        let Some(item) = self.get(key).await? else { return Ok(document) };
        document.revision = items::read_text(&item, "rev").ok().map(Into::into);
        match items::read_contents(&item) {
            Ok(contents) => (document.value, document.unknown) = contents,
            Err(error) if items::is_later(&item) => return Err(error),
            Err(error) => {
                tracing::error!(key, error = format!("{error:#}"), "a damaged item starts anew");
                document.is_damaged = true;
            }
        }
        Ok(document)
    }

    /// Applies `edit` to the latest value, and writes only if that changed it.
    pub async fn revise<T>(&self, document: &mut Document<T>, mut edit: impl FnMut(&mut T)) -> Result<()>
    where
        T: Serialize + DeserializeOwned + Default + Clone + PartialEq,
    {
        for round in 0..MAX_ROUNDS {
            let mut value = document.value.clone();
            edit(&mut value);
            if value == document.value && !document.is_damaged {
                return Ok(());
            }
            let revision = self.rng.token();
            if self.swap_all(vec![document.replacement(&value, &revision)?], 1).await? == Swap::Done {
                (document.value, document.revision, document.is_damaged) = (value, Some(revision), false);
                return Ok(());
            }
            self.back_off(round).await;
            *document = self.document_at(&document.key).await?;
            if document.revision == Some(revision) {
                return Ok(());
            }
        }
        bail!("too many writers are changing {}", document.key)
    }

    /// A write of `value` for a transaction, which fails if the document has changed.
    pub(crate) fn replacement<T: Serialize>(&self, document: &Document<T>, value: &T) -> Result<ItemWrite> {
        document.replacement(value, &self.rng.token())
    }
}

impl<T: Serialize> Document<T> {
    fn replacement(&self, value: &T, revision: &str) -> Result<ItemWrite> {
        let item = items::with_contents(&self.key, revision, value, &self.unknown)?;
        Ok(ItemWrite::Put(item, at_revision(self.revision.as_deref())))
    }
}

//! Reads requests' bodies within a bound on memory. A large one waits on disk until it is whole, so that a
//! sender who stalls holds no share of that bound.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use landfall_gateway::ingest::Problem;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::throttle::Throttle;

/// Each connection may hold this much, so an ordinary webhook never waits for large ones.
const SMALL: usize = 64 * 1024;
/// For all larger bodies together.
const MOST_BYTES: usize = 32 * 1024 * 1024;

pub struct Uploads {
    folder: PathBuf,
    memory: Arc<Semaphore>,
    when_full: Throttle,
}

/// A body's share of the memory, to be kept until its request is done with.
pub type Share = Option<OwnedSemaphorePermit>;

impl Uploads {
    /// Spools to files with no name in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, memory: Arc::new(Semaphore::new(MOST_BYTES)), when_full: Throttle::default() }
    }

    /// All of `body`, unless it has more than `most` bytes.
    pub async fn read(&self, body: &mut Body, most: usize) -> Result<(Bytes, Share), Problem> {
        if body.size_hint().lower() > most as u64 {
            return Err(Problem::TooLarge(most));
        }
        let ours =
            |error: io::Error| Problem::StoreUnavailable(anyhow::Error::new(error).context("cannot spool a body"));
        let (mut spool, mut length) = (tempfile::spooled_tempfile_in(SMALL, &self.folder), 0);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Problem::Unreadable("the body did not arrive whole".into()))?;
            let data = frame.into_data().unwrap_or_default();
            length += data.len();
            if length > most {
                return Err(Problem::TooLarge(most));
            }
            spool.write_all(&data).map_err(ours)?;
        }
        let share = if length > SMALL { self.share(length).await } else { None };
        let mut whole = Vec::with_capacity(length);
        spool.rewind().and_then(|()| spool.read_to_end(&mut whole)).map_err(ours)?;
        Ok((whole.into(), share))
    }

    async fn share(&self, length: usize) -> Share {
        let wanted = length.min(MOST_BYTES);
        if self.memory.available_permits() < wanted && self.when_full.is_due() {
            tracing::warn!(limit = MOST_BYTES, "too many bytes of requests in memory; large ones wait their turn");
        }
        self.memory.clone().acquire_many_owned(wanted as u32).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn large_bodies_wait_for_memory_and_small_ones_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let uploads = Uploads::new(folder.path().into());
        let read = async |length| uploads.read(&mut Body::from(vec![7; length]), MOST_BYTES).await.unwrap();
        let first = read(MOST_BYTES).await;
        assert_eq!(read(SMALL).now_or_never().unwrap().0.len(), SMALL);

        let mut second = std::pin::pin!(read(SMALL + 1));
        assert!((&mut second).now_or_never().is_none());
        drop(first);
        assert_eq!(second.await.0, vec![7; SMALL + 1]);
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    }
}

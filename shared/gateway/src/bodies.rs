//! Where bodies go: in their records if they are small, and otherwise in objects.

use std::cell::RefCell;
use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use flate2::bufread::DeflateDecoder;
use landfall_core::event::Absence;
use landfall_core::record::{Body, MAX_INLINE, MAX_INLINE_INFLATED, Record};
use landfall_core::{EventKey, Time};
use miniz_oxide::DataFormat;
use miniz_oxide::deflate::CompressionLevel;
use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, TDEFLStatus, compress};
use sha2::{Digest, Sha256};

use crate::ports::BlobStore;

/// Longer than any request takes.
const REQUEST_TIME: Duration = Duration::from_secs(15 * 60);

/// An event's body is not to be had.
#[derive(Debug, thiserror::Error)]
pub enum BodyLost {
    /// It is gone from where it was stored, or damaged there.
    #[error("the body is lost: {0}")]
    Damaged(String),
    /// It was removed, or is hidden, on purpose.
    #[error("{0}")]
    Absent(Absence),
}

thread_local! {
    /// Kept, since the heap would otherwise grow and shrink by its 300 KB for every event.
    static DEFLATER: RefCell<Box<CompressorOxide>> =
        RefCell::new(CompressorOxide::with_format_and_level(DataFormat::Raw, CompressionLevel::DefaultLevel).into());
}

/// Has the system map the deflater's memory, which the first event would otherwise wait for.
pub(crate) fn warm_up() {
    deflate_to_fit(b"{}");
}

/// `body` deflated, if that fits in a record.
fn deflate_to_fit(body: &[u8]) -> Option<Vec<u8>> {
    if body.len() > MAX_INLINE_INFLATED {
        return None;
    }
    let mut deflated = vec![0; MAX_INLINE];
    let (status, _, length) = DEFLATER.with_borrow_mut(|deflater| {
        deflater.reset();
        compress(deflater, body, &mut deflated, TDEFLFlush::Finish)
    });
    deflated.truncate(length);
    (status == TDEFLStatus::Done).then_some(deflated)
}

/// By zlib-rs, which takes a quarter less time for it than miniz.
fn inflate(deflated: &[u8]) -> io::Result<Bytes> {
    let mut body = Vec::with_capacity(3 * deflated.len());
    DeflateDecoder::new(deflated).read_to_end(&mut body)?;
    Ok(body.into())
}

pub(crate) fn day(time: Time) -> String {
    time.timestamp().strftime("%F").to_string()
}

/// The last day of retention and the record's key, from the key of an object.
pub(crate) fn read_object_key(key: &str) -> Option<(&str, EventKey)> {
    let ["bodies", _, day, source, hash, _] = key.split('/').collect::<Vec<_>>()[..] else { return None };
    Some((day, EventKey::from_parts(source, hash)?))
}

/// What the keys of an event's objects start with, for the requests whose retention ends on the day of `keep_until`.
pub(crate) fn object_prefix(event: &EventKey, keep_until: Time) -> String {
    format!("bodies/{}/{}/{}/{}/", &event.hash()[..1], day(keep_until), event.source(), event.hash())
}

/// Whether no record needs `object`, or can come to, which is under the key of `holder`.
pub(crate) fn is_spare(object: &str, holder: &Record, now: Time) -> bool {
    // Were `holder` to expire meanwhile, a request could be stored in its place, with this object.
    holder.keep_until > now + REQUEST_TIME && !matches!(&holder.body, Body::Object(needed) if needed == object)
}

/// Stores `body` if it is too large for its record, which must then be written after it.
pub(crate) async fn store_body(
    blobs: &dyn BlobStore,
    event: &EventKey,
    body: &Bytes,
    keep_until: Time,
) -> Result<Body> {
    if let Some(deflated) = deflate_to_fit(body) {
        return Ok(Body::Inline(deflated));
    }
    // The hash keeps a retry's different bytes apart, and the day keeps a new event's object
    // out of reach of the walk that deletes an expired event's.
    let key = object_prefix(event, keep_until) + &hex::encode(Sha256::digest(body));
    blobs.put(&key, body.clone()).await.context("cannot store the body")?;
    Ok(Body::Object(key))
}

/// The bytes that the provider sent. An error that is [`BodyLost`] will not pass.
pub(crate) async fn load_body(blobs: &dyn BlobStore, stored: &Body) -> Result<Bytes> {
    match stored {
        Body::Absent(why) => Err(BodyLost::Absent(*why).into()),
        Body::Inline(deflated) => {
            inflate(deflated).map_err(|error| BodyLost::Damaged(format!("it is damaged: {error}")).into())
        }
        Body::Object(key) => match blobs.get(key).await {
            Ok(body) if key.ends_with(&hex::encode(Sha256::digest(&body))) => Ok(body),
            Ok(_) => Err(BodyLost::Damaged(format!("the object {key} is damaged")).into()),
            Err(error) => Err(match error.downcast_ref::<io::Error>().map(io::Error::kind) {
                Some(io::ErrorKind::NotFound) => BodyLost::Damaged(format!("there is no object {key}")).into(),
                _ => error.context("cannot read the body"),
            }),
        },
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 160,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_body_deflates_as_if_none_had_come_before_it_and_fits_only_whole(
            // Noise does not shrink, so the first of these lie on both sides of the limit.
            noise in prop_oneof![vec(any::<u8>(), MAX_INLINE - 20..MAX_INLINE), vec(any::<u8>(), 0..10 * MAX_INLINE)],
        ) {
            for body in [noise.iter().map(|byte| byte % 2).collect(), noise, Vec::new()] {
                let fresh = miniz_oxide::deflate::compress_to_vec(&body, 6);
                prop_assert_eq!(deflate_to_fit(&body), (fresh.len() <= MAX_INLINE).then_some(fresh));
            }
        }

        #[test]
        fn a_body_inflates_whole_or_not_at_all(body in vec(0..8_u8, 0..4000), cut in any::<prop::sample::Index>()) {
            let deflated = deflate_to_fit(&body).unwrap();
            prop_assert_eq!(inflate(&deflated).unwrap(), body);
            prop_assert!(inflate(&deflated[..cut.index(deflated.len())]).is_err());
        }
    }
}

//! A signature scheme as data. One description both verifies and signs.

mod joins;
mod keys;
mod message;
mod sign;
mod verify;

pub(crate) use message::BODY_HASH;
pub use sign::SignError;
pub use verify::Verified;

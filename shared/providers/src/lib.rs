//! Webhook providers as data, and the one engine that evaluates that data.
//!
//! Nothing here does I/O or reads a clock.
//!
//! ```
//! use landfall_providers::{Request, Secret, catalog};
//!
//! let cleff = catalog::find("cleff").unwrap();
//! let secrets = [Secret::new("whsec_sandbox_example")];
//! let now = "2026-05-26T12:20:33Z".parse().unwrap();
//! let mut request = Request::post(r#"{"id":"evt_1","type":"payout.disbursed"}"#, now);
//!
//! cleff.sign(&secrets, "", &mut request).unwrap();
//! assert!(cleff.verify(&secrets, &request).is_ok());
//! assert_eq!(cleff.identify(&request, &request.body).id, b"evt_1");
//! ```

pub mod catalog;
mod credentials;
mod crypto;
mod description;
mod diagnose;
mod encoding;
mod error;
mod event;
mod facts;
mod feed;
mod field;
mod fingerprint;
mod form;
mod handshake;
pub mod json;
mod key_fetch;
mod key_name;
mod key_set;
mod locator;
mod opening;
mod order;
mod predicate;
mod proof;
mod provider;
mod query;
mod redact;
mod reply;
mod request;
mod sample;
mod scheme;
mod secret;
mod selector;
mod settings;
mod spelling;
mod split;
mod step;
mod template;
mod time;
mod upgrade;
mod vouching;
mod xml;

pub use description::{
    Batch, Case, Category, Distinct, Evidence, Feed, Gzip, Handshake, ListedUrl, OneOrMore, Order, RetryAfter, Scheme,
    Ties, Volatile,
};
pub use diagnose::diagnose;
pub use error::VerifyError;
pub use event::{EventKind, Identity, OUR_HEADERS, Refusal};
pub use facts::Facts;
pub use field::{Field, Header};
pub use fingerprint::{Fingerprint, Kept, digest};
pub use handshake::HandshakeRequest;
pub use key_fetch::KeyFetch;
pub use key_name::KeyName;
pub use key_set::KeySet;
pub use locator::Locator;
pub use order::{NoPosition, Placement, Position};
pub use predicate::{Matcher, Predicate, Selected, Term};
pub use provider::{OUR_PREFIXES, Provider};
pub use redact::{REDACTED, RedactedPath, Redaction, Unstructured};
pub use reply::Reply;
pub use request::Request;
pub use sample::Draft;
pub use scheme::{SignError, Verified};
pub use secret::Secret;
pub use selector::{Selector, Stored};
pub use split::{MAX_BATCH, Split};
pub use time::read_time;
pub use vouching::Vouching;

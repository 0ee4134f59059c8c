//! Webhook providers as data, and the one engine that evaluates that data.
//!
//! Nothing here does I/O, reads a clock or draws a random number.
//!
//! ```
//! use std::time::Duration;
//! use landfall_providers::{Secret, catalog};
//!
//! let cleff = catalog::find("cleff").unwrap();
//! let secrets = [Secret::new("whsec_sandbox_example")];
//! let now = "2026-05-26T12:20:33Z".parse().unwrap();
//! let body = br#"{"id":"evt_1","type":"payout.disbursed"}"#;
//!
//! let headers = cleff.scheme.sign(&secrets, "", now, body).unwrap();
//! assert!(cleff.scheme.verify(&secrets, &headers, body, now, Duration::from_secs(300)).is_ok());
//! assert_eq!(cleff.identify(&headers, body).id, b"evt_1");
//! ```

pub mod catalog;
mod diagnose;
pub mod json;
mod order;
mod provider;
mod scheme;
mod secret;

pub use diagnose::diagnose;
pub use order::{Order, Position};
pub use provider::{Contract, Identity, Locator, Provider, Refusal, Sample, Standing};
pub use scheme::{Encoding, Piece, Scheme, SignError, Stamp, Syntax, VerifyError};
pub use secret::{KeyRule, Secret};

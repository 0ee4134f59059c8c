//! `landfall.toml`, and the SAM template that deploys it.
//!
//! ```
//! let project = landfall_config::Project::parse("[sources.payouts]\nprovider = \"cleff\"").unwrap();
//! let config = project.environment(None).unwrap();
//! assert_eq!(config.sources["payouts"].provider.name, "cleff");
//! ```

mod destination;
mod error;
mod filter;
mod fingerprints;
pub mod metrics;
mod project;
mod provider;
mod source;
mod stack;
pub mod template;
pub mod url_rules;
mod values;

pub use destination::{Destination, Stale, Target};
pub use error::{ConfigError, unknown};
pub use filter::{BodyFilter, Pattern};
pub use fingerprints::Fingerprints;
pub use metrics::Metric;
pub use project::{Config, DEFAULT_ENVIRONMENT, Files, Project};
pub use source::{Schema, Source};
pub use stack::{Adopted, Stack, Vpc};
pub use values::{Rate, SecretName, check_name, parse_duration};

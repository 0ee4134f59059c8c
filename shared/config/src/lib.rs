//! `landfall.toml`, and the plan of the stack that it asks for.
//!
//! ```
//! let project = landfall_config::Project::parse("[sources.payouts]\nprovider = \"cleff\"").unwrap();
//! let config = project.environment(None).unwrap();
//! assert_eq!(config.sources["payouts"].provider.name, "cleff");
//! ```

mod account;
mod allow_from;
mod artifact;
mod config;
mod console;
pub mod cost;
mod destination;
mod domain;
mod environment;
mod error;
pub mod filter;
mod fingerprints;
mod keys;
mod order;
mod project;
mod provider;
mod redact;
mod retention;
mod route_order;
mod routing;
mod script;
mod shape;
pub mod sink;
mod source;
mod stack;
mod to_plan;
mod values;
mod warnings;

pub use account::Account;
pub use allow_from::Senders;
pub use artifact::RELEASE_FILE;
pub use config::{Config, Disabled};
pub use console::{Member, TeamConsole};
pub use destination::{DRILL, Destination, FORWARD, Stale};
pub use error::{ConfigError, unknown};
pub use fingerprints::{Fingerprints, differences};
pub use keys::Keys;
pub use order::OrderChoice;
pub use project::{CONFIG_FILE, DEFAULT_ENVIRONMENT, Files, MAX_DESTINATIONS, MAX_SOURCES, Project};
pub use provider::unknown_provider;
pub use script::{Expression, MAX_FILTER, MAX_TRANSFORM, Script, ScriptError};
pub use source::{Schema, Source};
pub use to_plan::{FUNCTION_MEMORY, PROCESSOR_BINARY, PlanError, SWEEPER};
pub use values::{MAX_NAME, Rate, SecretName, bare_name, check_name, parse_duration};
pub use warnings::Warning;
